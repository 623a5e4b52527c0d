import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agent.core.errors import SaysoError
from agent.core.redaction import Redactor
from agent.tools.sources.mcp_config import SETTINGS, read_servers


@pytest.fixture
def read(tmp_path):
    def read(document, encoding="utf-8", redactor=None, **env):
        text = (
            document if isinstance(document, str) else json.dumps({"mcpServers": {"s": document}})
        )
        (tmp_path / "mcp.json").write_text(text, encoding=encoding)
        return read_servers(tmp_path / "mcp.json", env, redactor or Redactor())

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_editors_save_it(read, encoding):
    text = '{\r\n// mine\r\n"servers": {"s": {"command": "café", "args": [8080,],'
    text += '"env": {"ON": true}},}}'
    (server,), problems = read(text, encoding)
    assert (server.command, server.args, server.env) == ("café", ["8080"], {"ON": "true"})
    assert problems == {}


def test_variables(read, tmp_path):
    args = ["${A}", "${env:A}/x", "${B:-else}", "${B:-}", "$A", "${workspaceFolder}"]
    (server,), _ = read({"command": "c", "args": args}, A="${B}")
    assert server.args == ["${B}", "${B}/x", "else", "", "$A", str(tmp_path)]


@pytest.mark.parametrize("switch", [{"disabled": True}, {"enabled": False}])
def test_a_server_that_is_switched_off_is_not_read(read, switch):
    assert read({"command": "${UNSET}", **switch}) == ([], {})


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ({"command": "${UNSET}"}, "${UNSET}, which is not set"),
        ({"command": "c", "env": {"K": "${input:api-key}"}}, "only an editor"),
        ({"comand": "c"}, 'either "command" or "url"'),
        ({"command": "c", "url": "http://127.0.0.1"}, 'either "command" or "url"'),
        ({"command": "c", "args": "-v"}, "args: Input should be a valid list"),
        ({"url": "localhost:80"}, "must begin with http"),
        (["c"], "as an object"),
    ],
)
def test_a_broken_entry(read, entry, complaint):
    servers, problems = read(entry)
    assert servers == []
    assert complaint in problems["s"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{\n"mcpServers": {"a" 1}}', "line 2"),
        ('{"mcpServers": {"a": {}, "a": {}}}', "Duplicate"),
        ("", "not valid JSON"),
        ("[]", 'no "mcpServers"'),
    ],
)
def test_a_broken_file(read, text, complaint):
    with pytest.raises(SaysoError, match=complaint):
        read(text)


def test_another_target_changes_the_tools_and_another_key_does_not(read):
    entry = {"command": "c", "args": ["${DB}"], "env": {"GITHUB_PAT": "${K}"}}
    redactor = Redactor()

    def revision(**env):
        return read(entry, redactor=redactor, **env)[0][0].revision

    assert revision(DB="test", K="first-key") == revision(DB="test", K="second-key")
    assert revision(DB="test", K="first-key") != revision(DB="live", K="first-key")
    assert redactor("first-key") == "[redacted]"


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text("a${}:-", max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(SETTINGS), inner),
    max_leaves=6,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.sampled_from(SETTINGS), JSON))
def test_any_entry_is_a_server_or_a_problem(read, entry):
    servers, problems = read(entry)
    assert len(servers) + len(problems) == 1
