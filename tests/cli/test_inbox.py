import json

import pytest

from tests.support.failure_cases import ANN, PROMPT, pay
from tests.support.provider import call, calls


@pytest.fixture
def waiting(run, provider):
    """Leaves calls waiting in the conversation `books`, and gives their ids."""

    def leave(*proposed, options=(), **env):
        provider.will(calls(*proposed))
        run("ask", PROMPT, "-c", "books", *options, **env)
        return [json.loads(line)["call"] for line in run("pending", "--json").stdout.splitlines()]

    return leave


def test_pending_shows_enough_to_decide(run, waiting):
    assert "No call is waiting" in run("pending").stderr
    [refund] = waiting(call("refund_order", order_id=1006, amount=5))
    shown = run("pending").stdout
    for words in (PROMPT, "amount = 5.0", "Refunded: $0.00 → $5.00", f"sayso approve {refund}"):
        assert words in shown


def test_pending_says_when_it_shows_only_some(run, waiting):
    waiting(pay(), pay("bob"), pay("cy"))
    result = run("pending", "--limit", 1)
    assert result.stdout.count("┌") == 1 and "2 more wait" in result.stderr


def test_approve_runs_the_call_once_and_finishes_the_turn(run, waiting, bank):
    [first] = waiting(pay())
    result = run("approve", first)
    assert (result.exit_code, result.stdout) == (0, "Result: Paid 10.0 to ann.\n")
    again = run("approve", first)
    assert again.exit_code == 1 and "sayso pending" in again.stderr
    assert bank.ran == [ANN]


def test_reject_tells_the_model_why(run, waiting, bank):
    first, second = waiting(pay(), pay("bob"))
    assert f"sayso approve {second}" in run("reject", first, "--reason", "Too early").stderr
    assert "Too early" in run("reject", second).stdout
    assert bank.ran == []


def test_a_card_edited_since_it_was_listed_needs_its_digest(run, waiting, bank, open_sayso):
    [first] = waiting(pay())
    chat = open_sayso(**bank.env).chat("books")
    before = chat.state().waiting_calls[0].card.digest
    chat.edit(first, before, {"to": "ann", "amount": 9000})
    for options in ([], ["--digest", before], ["--digest", "sha256:"]):
        refused = run("approve", first, *options)
        assert (refused.exit_code, bank.ran) == (1, []) and "amount = 9000.0" in refused.stderr
    assert run(*refused.stderr.rpartition("run: sayso ")[2].split()).exit_code == 0
    assert bank.ran == [{**ANN, "amount": 9000.0}]


def test_a_running_server_does_the_work(run, waiting, bank, open_sayso):
    [first] = waiting(pay())
    server = open_sayso(serving=True, **bank.env)
    result = run("approve", first)
    assert result.exit_code == 0 and "running server" in result.stderr
    ran = server.chat("books").wait(60).find_call(first)
    assert ran.start.event.owner.startswith("server-") and bank.ran == [ANN]


@pytest.mark.parametrize(("command", "told"), [("approve", "Paid 10.0"), ("reject", "withheld")])
def test_a_result_is_released_or_withheld(run, waiting, tmp_path, command, told):
    (tmp_path / "review.toml").write_text('review = ["pay"]')
    [first] = waiting(pay(), options=["--approve", "all"], SAYSO_RULES="review.toml")
    assert "Paid 10.0" in run("pending").stdout
    assert told in run(command, first).stdout


@pytest.mark.parametrize("name", ["nothing", "", "\udcff", "\x1b[2J"])
def test_an_unknown_call(run, name):
    result = run("approve", name)
    assert result.exit_code == 1 and "sayso pending" in result.stderr
    assert "\x1b" not in result.stderr
