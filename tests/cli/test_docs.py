"""The commands in the manual, run by a real shell."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from agent.cli import main
from tests.support.provider import call, calls, repeat_results

DOCS = Path(__file__).parents[2] / "docs"
SHOWN = {
    "cli.md": ["Result: 3000", '"decision": "rejected"', "┌ Waiting for you", "no access any more"],
    "demo.md": ["sequenceDiagram", "is intact", "head sha256:"],
}


def multiplying(request):
    asked = request["messages"][-1]["role"] == "user"
    return calls(call("multiply", a=3, b=1000)) if asked else repeat_results(request)


@pytest.mark.parametrize("page", SHOWN)
def test_the_examples_run(page, shell_env, provider):
    provider.default = multiplying
    blocks = re.findall(r"```sh\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    command = f'sayso() {{ {shlex.quote(sys.executable)} -m agent.cli "$@"; }}\n'
    done = subprocess.run(
        ["sh", "-ec", command + "".join(blocks)], env=shell_env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert [words for words in SHOWN[page] if words not in done.stdout] == []


def test_every_command_and_option_is_in_the_manual():
    manual = "".join((DOCS / page).read_text("utf-8") for page in SHOWN)
    for name, command in [("sayso", main), *main.commands.items()]:
        options = [each.opts for each in command.params if each.opts[0].startswith("-")]
        assert name in manual
        assert name == "eval" or all(any(o in manual for o in each) for each in options), name
