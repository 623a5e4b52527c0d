import re
import subprocess
import sys

import pytest

from tests.support.app import ROOT, inherited_environment
from tests.support.provider import call, calls

DOCS = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("doc", DOCS, ids=lambda doc: doc.name)
def test_the_files_that_a_doc_names_exist(doc):
    text = doc.read_text("utf-8")
    links = [doc.parent / link for link in re.findall(r"\]\((?!http|#)([^)#\s]+)", text)]
    named = re.findall(r"`((?:agent|tests|benchmarks|examples|scripts)/[\w./-]+)`", text)
    modules = re.findall(r"python -m ((?:benchmarks|scripts)\.\w+)", text)
    named += [f"{module.replace('.', '/')}.py" for module in modules]
    assert [path for path in [*links, *map(ROOT.joinpath, named)] if not path.exists()] == []


def test_the_readme_lists_every_doc():
    readme = DOCS[0].read_text("utf-8")
    assert [doc.name for doc in DOCS[2:] if f"docs/{doc.name}" not in readme] == []


def test_the_python_example_runs(env, provider, tmp_path):
    provider.will(calls(call("multiply", a=3, b=1000)))
    text = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    example = re.search(r"```python\n(.*?)```", text, re.DOTALL)[1]
    environment = {**inherited_environment(), **env, "PYTHONPATH": str(ROOT)}
    printed = subprocess.check_output(
        [sys.executable, "-c", example], env=environment, cwd=tmp_path, text=True
    )
    assert printed == "Result: 3000\n"
