"""The pages on settings and sharing keep up with the code."""

import re
import sqlite3
from contextlib import closing

from tests.support.app import ROOT

VARIABLE = r"\b(?:(?:SAYSO|OTEL|OPENAI)_[A-Z_]+|[A-Z_]+_API_KEY)\b"


def variables(*files, pattern=VARIABLE):
    found = {name for file in files for name in re.findall(pattern, file.read_text())}
    # Each OpenAPI service has variables of its own.
    return {re.sub(r"^SAYSO_API.*", "SAYSO_API", name) for name in found}


def test_the_documented_variables_are_the_ones_that_the_code_reads():
    read = variables(*(ROOT / "agent").rglob("*.py"), pattern=f'"({VARIABLE})"')
    assert variables(ROOT / "docs/configuration.md") == read
    assert variables(ROOT / ".env.example") < read


def test_the_rule_in_the_sharing_guide_is_valid(sayso):
    sayso.rules.save(re.search(r"```toml(.*?)```", (ROOT / "docs/deploy.md").read_text(), re.S)[1])
    [rule] = sayso.rules.policy().rules
    assert (rule.other_approver, rule.expires_after) == (True, 3600)


def test_a_backup_taken_while_sayso_runs_restores(sayso, open_sayso, propose, tmp_path):
    chat, _ = propose(sayso)
    (tmp_path / "restored").mkdir()
    with (
        closing(sqlite3.connect(tmp_path / "home/sayso.db")) as live,
        closing(sqlite3.connect(tmp_path / "restored/sayso.db")) as backup,
    ):
        live.backup(backup)  # what the sqlite3 program's .backup calls
    restored = open_sayso(SAYSO_HOME=tmp_path / "restored")
    assert (restored.chat(chat.id).rows(), restored.inbox_count()) == (chat.rows(), 1)
