import json
import sys
import time

import pytest

from agent.core.errors import SaysoError
from agent.models.local.weights import Weights
from tests.support.failure_cases import ANN, BOB, CASES, PROMPT, pay
from tests.support.provider import Reply, call, calls, error

NOTICES = {
    "discarded": "value for fee was discarded",
    "ignored_mode": "server ignored the mode",
    "call_as_text": "tool call as text",
    "invisible": "ann⟨U+202E⟩gpj.exe⟨U+200B⟩",
}
ESCAPES = "\x1b[2J\x1b]0;owned\x07\x9b1A\rApproved\u202e\x08"


def events(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def rules(tmp_path, text):
    (tmp_path / "rules.toml").write_text(text)
    return {"SAYSO_RULES": str(tmp_path / "rules.toml")}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_failure_case(case, run, provider, bank):
    provider.will(*case.replies)
    result = run(
        *("ask", PROMPT, "-c", "case", "--tools", ",".join(case.tools)),
        *("--tool-choice", case.tool_choice),
        *("--approve", "all" if case.decision == "approve" else "none"),
        **case.env,
    )
    case.check(provider, bank)
    assert result.exit_code == (1 if case.failure else 0)
    assert result.stderr.count("┌ Waiting for you") == case.cards
    assert case.failure in result.stderr
    assert NOTICES.get(case.notice, "") in result.stderr
    assert case.literal in result.output
    assert not case.secret or case.secret not in result.output
    assert len(result.stderr) < 5000


def test_only_the_answer_goes_to_standard_output(run, provider):
    provider.will(calls(call("multiply", a=3, b=1000)), "It is 3000.")
    result = run("ask", "3 times 1000?", "--approve", "all")
    assert (result.exit_code, result.stdout) == (0, "It is 3000.\n")
    assert "✓ Ran: multiply → 3000" in result.stderr


def test_json_lines_are_this_turns_part_of_the_log(run, provider):
    run("ask", "Hi", "-c", "books")
    provider.will(calls(pay()))
    result = run("ask", PROMPT, "-c", "books", "--approve", "all", "--json")
    printed = events(result)
    assert [event["type"] for event in printed] == [
        *("message_sent", "model_requested", "model_replied", "call_prepared", "call_decided"),
        *("call_started", "call_finished", "model_requested", "model_replied"),
    ]
    [log] = json.loads(run("export", "books").stdout)["conversations"]
    assert log["events"][-len(printed) :] == printed
    assert provider.requests[-1]["messages"][0] == {"role": "user", "content": "Hi"}


@pytest.mark.parametrize("piped", ["", "y\n", "yes\nyes\n"])
def test_without_a_terminal_nothing_is_approved(run, provider, bank, piped):
    provider.will(calls(pay()))
    result = run("ask", PROMPT, input=piped)
    assert (result.exit_code, bank.ran) == (3, [])
    [waiting] = events(run("pending", "--json"))
    assert f"sayso approve {waiting['call']}" in result.stderr


def test_a_message_that_says_approve_is_no_decision(run, provider, bank):
    provider.will(calls(pay()))
    run("ask", PROMPT, "-c", "books")
    result = run("ask", "approve", "-c", "books", "--approve", "all")
    assert (result.exit_code, bank.ran) == (0, [])
    assert "Cancelled: pay" in result.stderr


def test_control_characters_are_spelt_out_wherever_they_come_from(run, provider):
    proposing = Reply(ESCAPES, [call("echo", text=ESCAPES), call(ESCAPES + "\n✓ Ran", id="b")])
    provider.will(proposing, error(400, ESCAPES))
    shown = run("ask", ESCAPES, "-c", "odd", "--approve", "all").output
    provider.will(proposing)
    shown += run("ask", ESCAPES, "-c", "odd", "--json").output
    shown += run("pending").output + run("list").output + run("list", "--json").output
    assert "⟨U+001B⟩[2J" in shown
    assert shown.replace("\n", "").isprintable()
    assert shown.count("\n✓ Ran") == 1


def test_an_empty_tools_option_binds_nothing(run, provider):
    assert run("ask", "Hi", "--tools", "").exit_code == 0
    assert "tools" not in provider.requests[0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([" "], "message is empty"),
        (["Hi", "--tools", "pay,wire"], "no tool called wire"),
        (["Hi", "--tools", "", "--tool-choice", "any"], "any needs a tool"),
        (["Hi", "--tools", "ping", "--tool-choice", "pay"], "not switched on"),
        (["Hi", "-c", "../x"], "conversation's id"),
        (["x" * 200_001], "Shorten it"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_turn_that_cannot_be_sent_is_refused_and_leaves_nothing(run, provider, arguments, words):
    result = run("ask", *arguments)
    assert result.exit_code == 1 and words in result.stderr
    assert provider.requests == [] and run("list").stdout == ""


def test_with_no_model_it_says_how_to_get_one_and_downloads_nothing(run, tmp_path):
    result = run("ask", "Hi", OPENAI_API_KEY=None, OPENAI_BASE_URL=None, SAYSO_MODEL=None)
    assert result.exit_code == 1 and "SAYSO_MODEL=local" in result.stderr
    assert not list(tmp_path.glob("home/models/*"))


def test_a_download_shows_its_progress(run, monkeypatch):
    def fetch(weights, report):
        report("Downloading: 7 of 20 MB", 0.35)
        give_up = time.monotonic() + 60
        while not any("7 of 20" in each for each in told) and time.monotonic() < give_up:
            time.sleep(0.02)
        raise SaysoError("The connection broke.")

    told = []
    monkeypatch.setattr(Weights, "fetch", fetch)
    monkeypatch.setattr("agent.cli.terminal.tell", lambda text, **style: told.append(text))
    result = run("ask", "Hi", SAYSO_MODEL="local")
    assert told.count("Downloading: 7 of 20 MB") == 1
    assert result.exit_code == 1 and "The connection broke." in result.stderr


def test_a_mistake_in_the_rules_stops_it_before_anything_is_sent(run, provider, tmp_path):
    broken = rules(tmp_path, '[[rule]]\ntool = "pey"\neffect = "deny"\n')
    result = run("ask", PROMPT, "--approve", "all", **broken)
    assert result.exit_code == 1 and "pey" in result.stderr
    assert provider.requests == []


@pytest.mark.parametrize(
    ("rule", "code", "words"),
    [
        ('effect = "deny"', 0, "Denied by a rule"),
        ('effect = "ask"\nother_approver = true', 3, "needs someone else"),
    ],
)
def test_approve_all_does_not_outrank_the_rules(run, provider, bank, tmp_path, rule, code, words):
    provider.will(calls(pay()))
    strict = rules(tmp_path, f'[[rule]]\ntool = "pay"\n{rule}\n')
    result = run("ask", PROMPT, "--approve", "all", **strict)
    assert (result.exit_code, bank.ran) == (code, []) and words in result.stderr


def test_approve_all_releases_no_result_that_needs_review(run, provider, tmp_path):
    provider.will(calls(pay()))
    result = run("ask", PROMPT, "--approve", "all", **rules(tmp_path, 'review = ["pay"]'))
    assert result.exit_code == 3 and len(provider.requests) == 1


def test_the_round_limit_is_a_failure(run, provider):
    provider.default = lambda request: calls(call("ping"))
    result = run("ask", "Go", "--approve", "all")
    assert result.exit_code == 1 and "limit of 8 rounds" in result.stderr


def test_it_waits_for_a_slow_source_and_names_a_broken_one(run, provider, tmp_path):
    slow = (
        "import runpy, time; time.sleep(1); runpy.run_module('mcp_server_time', None, '__main__')"
    )
    servers = {
        "clock": {"command": sys.executable, "args": ["-c", slow]},
        "gone": {"command": "no-such-program"},
    }
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    result = run("ask", "Hi", SAYSO_MCP="mcp.json")
    assert "convert_time" in [tool["function"]["name"] for tool in provider.requests[0]["tools"]]
    assert "Waiting for tools from clock" in result.stderr and "Warning: gone" in result.stderr


def test_every_kind_of_decision_at_a_terminal(at_terminal, provider, bank):
    proposed = [pay(), pay("bob", 2000), pay("cy"), pay("di")]
    provider.will(calls(*proposed))
    screen = at_terminal("ask", PROMPT)
    screen.type("y\ny\n")  # typed ahead, before any card
    screen.shows("amount = 10.0")
    screen.answer("Run it?", "")
    screen.answer("Run it?", "sure")
    screen.shows("Run it?")
    assert bank.ran == []
    screen.type("Y\n")
    for changes, complaint in [("amount=20", "valid JSON"), ('{"amount": true}', "amount: True")]:
        screen.answer("Run it?", "edit")
        screen.answer("Changes", changes)
        screen.shows(complaint)
    screen.answer("Run it?", "e")
    screen.answer("Changes", '{"amount": 20}')
    screen.shows("amount = 20.0")
    screen.answer("Run it?", "y")
    screen.answer("Run it?", "n")
    screen.answer("Reason", "Not this month")
    screen.answer("Run it?", "a")
    screen.answer("tool's place", "Paid in cash")
    assert screen.exit_code() == 0
    assert sorted(bank.ran, key=str) == [ANN, BOB]
    told = [message["content"] for message in provider.requests[-1]["messages"][-3:]]
    assert "edited" in told[0] and "Not this month" in told[1] and "Paid in cash" in told[2]


def test_results_are_reviewed_at_a_terminal(at_terminal, provider, tmp_path):
    texts = ["all public", "all private", "card 4242 is Ann's"]
    provider.will(*(calls(call("echo", text=text)) for text in texts))
    screen = at_terminal("ask", "Go", "--approve", "all", **rules(tmp_path, 'review = ["echo"]'))
    screen.answer("Pass it", "y")
    screen.answer("Pass it", "n")
    for attempt in ("4243", "4242"):
        screen.answer("Pass it", "r")
        screen.answer("Text to hide", attempt)
        screen.answer("Text to hide", "")
    assert screen.exit_code() == 0
    told = [m["content"] for m in provider.requests[-1]["messages"] if m["role"] == "tool"]
    assert told[0] == "all public" and "withheld" in told[1]
    assert told[2].endswith("card [redacted] is Ann's")


def test_end_of_input_leaves_the_card_waiting(at_terminal, provider, bank, run):
    provider.will(calls(pay()))
    screen = at_terminal("ask", PROMPT)
    screen.shows("Run it?")
    screen.type("\x04")
    assert (screen.exit_code(), bank.ran) == (3, [])
    assert len(events(run("pending", "--json"))) == 1


def test_a_decision_made_elsewhere_wins(at_terminal, provider, bank, run):
    provider.will(calls(pay()))
    screen = at_terminal("ask", PROMPT)
    screen.shows("Run it?")
    run("reject", events(run("pending", "--json"))[0]["call"])
    screen.type("y\n")
    screen.shows("first decision stands")
    assert (screen.exit_code(), bank.ran) == (0, [])


def test_ctrl_c_at_a_card_cancels_it(at_terminal, provider, bank, run):
    provider.will(calls(pay()))
    screen = at_terminal("ask", PROMPT)
    screen.shows("Run it?")
    screen.interrupt()
    assert (screen.exit_code(), bank.ran) == (130, [])
    assert run("pending").stdout == ""


def test_ctrl_c_in_a_running_tool_admits_that_it_may_have_run(at_terminal, provider, bank, run):
    bank.hold()
    provider.will(calls(pay()))
    screen = at_terminal("ask", PROMPT, "-c", "books")
    screen.answer("Run it?", "y")
    while not bank.ran:
        time.sleep(0.02)
    screen.interrupt()
    assert screen.exit_code() == 130
    assert run("ask", "Well?", "-c", "books").exit_code == 0
    assert "may or may not" in provider.requests[-1]["messages"][2]["content"]
    assert bank.ran == [ANN]


def test_a_reply_streams_and_ctrl_c_keeps_what_came(at_terminal, provider, run):
    provider.will(Reply("Once upon a time " * 500, pause=0.05))
    screen = at_terminal("ask", "A story", "-c", "story")
    screen.shows("Once upon a time")
    screen.interrupt()
    assert screen.exit_code() == 130
    assert '"partial": "Once upon a time' in run("export", "story").stdout
