"""Calls that wait, across conversations, and the rules about who decides and until when."""

import sqlite3
import threading
import time

import pytest

from agent.core.errors import SaysoError
from tests.support.provider import call, calls
from tests.support.waiting import until

RULE = '[[rule]]\ntool = "multiply"\neffect = "ask"\n'


@pytest.fixture(params=["SQLite", "PostgreSQL"])
def env(env, request):
    if request.param == "SQLite":
        return env
    return {**env, "SAYSO_DATABASE_URL": request.getfixturevalue("postgres_url")}


def listed(person, **options):
    return [item.call.id for item in person.inbox(**options)]


def test_oldest_first_and_a_member_sees_only_their_own(join, propose):
    ada, bob, cy = join("Ada", "member"), join("Bob", "member"), join("Cy", "approver")
    (chat, first), (_, second), (_, third) = propose(ada), propose(bob), propose(ada)
    chat.edit(first.id, first.card.digest, {"a": 1, "b": 1})  # an edit keeps its place
    assert listed(cy) == [first.id, second.id, third.id]
    assert listed(cy, limit=2) == [first.id, second.id]
    assert listed(ada) == [first.id, third.id]
    assert (ada.inbox_count(), bob.inbox_count(), cy.inbox_count()) == (2, 1, 3)
    with pytest.raises(SaysoError, match="No call"):
        bob.waiting_call(first.id)


def test_a_batch_keeps_its_order(sayso, provider):
    provider.will(calls(*(call("multiply", id=f"c{n}", a=n, b=2) for n in range(12))))
    chat = sayso.chat()
    chat.send("Double them all.")
    chat.wait(30)
    assert [item.call.arguments["a"] for item in sayso.inbox()] == list(range(12))


def test_a_decision_names_its_maker_and_empties_the_inbox(join, propose):
    ada, cy = join("Ada", "member"), join("Cy", "approver")
    chat, _ = propose(ada)
    [item] = cy.inbox()
    assert item.state.turn.opener.event.by == "Ada"
    item.chat.approve(item.call.id, item.call.card.digest)
    turn = chat.wait(30).turn
    assert (turn.calls[0].decision.event.by, turn.answer.text) == ("Cy", "Result: 3000")
    assert (cy.inbox(), cy.inbox_count()) == ([], 0)


def test_withdrawn_deleted_and_imported_calls_are_not_listed(sayso, propose):
    (stopped, _), (deleted, _) = propose(sayso), propose(sayso)
    file = sayso.files.export(deleted.id, "json")
    stopped.stop()
    deleted.delete()
    sayso.files.import_text(file, "chat.json")
    assert (sayso.inbox(), sayso.inbox_count()) == ([], 0)


def test_a_result_under_review_is_listed(sayso, join, propose):
    sayso.rules.save('review = ["multiply"]')
    chat, waiting = propose(join("Ada", "member"))
    chat.approve(waiting.id, waiting.card.digest)
    chat.wait(30)
    [item] = join("Cy", "approver").inbox()
    assert item.call.status == "review"
    item.chat.review(item.call.id, "masked")
    assert "masked" in chat.wait(30).turn.answer.text


@pytest.mark.parametrize("role", ["member", "approver", "admin"])
def test_a_rule_can_demand_someone_other_than_the_requester(sayso, join, propose, role):
    sayso.rules.save(RULE + "other_approver = true")
    ada, cy = join("Ada", role), join("Cy", "approver")
    chat, waiting = propose(ada)
    edited = chat.edit(waiting.id, waiting.card.digest, {"a": 2, "b": 4}).waiting_calls[0]
    for approve in (
        lambda: chat.approve(edited.id, edited.card.digest),
        lambda: chat.approve(edited.id, edited.card.digest, from_now_on=True),
        lambda: chat.decide_all({edited.id: edited.card.digest}, True),
    ):
        with pytest.raises(SaysoError, match="needs someone else"):
            approve()
    cy.chat(chat.id).approve(edited.id, edited.card.digest, from_now_on=True)
    assert chat.wait(30).turn.calls[0].output == "8"
    # Neither an allowance nor proposing it oneself gets round the rule.
    [again] = chat.try_tool("multiply", {"a": 5, "b": 5}).waiting_calls
    with pytest.raises(SaysoError, match="needs someone else"):
        chat.approve(again.id, again.card.digest)


def test_a_call_that_nobody_decides_expires_as_not_run(open_sayso, provider):
    server = open_sayso(serving=True)
    server.rules.save(RULE + "expires_after = 0.3")
    provider.will(calls(call("multiply", a=3, b=1000)))
    chat = server.chat()
    chat.send("Multiply.")
    until(lambda: chat.state().turn.answer)
    turn = chat.state().turn
    [expired] = turn.calls
    assert (expired.status, expired.start) == ("expired", None)
    assert "Nobody decided in time" in turn.answer.text
    assert server.inbox_count() == 0


def test_a_late_approval_runs_nothing_even_if_no_server_noticed_the_deadline(sayso):
    sayso.rules.save(RULE + "expires_after = 0.05")
    chat = sayso.chat()
    [waiting] = chat.try_tool("multiply", {"a": 3, "b": 1000}).waiting_calls
    time.sleep(0.1)
    with pytest.raises(SaysoError, match="expired"):
        chat.approve(waiting.id, waiting.card.digest)
    assert chat.state().find_call(waiting.id).start is None


def test_a_page_in_another_process_hears_of_the_decision(open_sayso, propose):
    here, there = open_sayso(serving=True), open_sayso(serving=True)
    chat, waiting = propose(here)
    answered = threading.Event()
    with chat.watching(lambda: chat.state().turn.answer and answered.set()):
        there.chat(chat.id).approve(waiting.id, waiting.card.digest)
        assert answered.wait(30)


@pytest.mark.parametrize("odd", ["\0", "\ud800", "%", "_", "\\", "'; --", "x" * 5000])
def test_odd_text_finds_nothing_and_breaks_nothing(sayso, propose, odd):
    propose(sayso)
    assert sayso.conversations(f"a{odd}z") == []
    assert sayso.inbox(call=odd) == sayso.inbox(-1) == sayso.conversations(limit=-1) == []


@pytest.mark.parametrize("env", ["SQLite"], indirect=True)
def test_one_damaged_log_does_not_hide_the_other_calls(sayso, open_sayso, propose, tmp_path):
    (damaged, _), (_, sound) = propose(sayso), propose(sayso)
    database = sqlite3.connect(tmp_path / "home/sayso.db")
    with database:
        database.execute("UPDATE events SET body = '{}' WHERE conversation = ?", [damaged.id])
    database.close()
    assert listed(open_sayso()) == [sound.id]
