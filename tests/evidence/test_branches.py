import pytest

from agent.core.errors import Forbidden, SaysoError
from agent.service.inspection import sent_request
from agent.views.bundle import read_bundle
from tests.evidence.steps import converse, settle, statuses
from tests.support.failure_cases import ANN, pay
from tests.support.provider import call, calls, error


def labels(sayso, conversation):
    return [header.branch for header in sayso.branches(conversation).family()]


def said(request):
    return [message["content"] for message in request["messages"] if message["role"] == "user"]


def test_editing_a_message_leaves_the_parent_as_it_was(sayso, books, provider):
    head = books.state().head
    branch = sayso.branches("books").resend(2, "Only Bob.")
    assert settle(branch).turn.answer and books.state().head == head
    assert said(provider.requests[-1]) == ["Pay Ann.", "Only Bob."]
    assert labels(sayso, branch.id) == labels(sayso, "books") == ["", "Turn 2: changed message"]
    assert read_bundle(sayso.files.export(branch.id, "json"), "f")


def test_regenerating_sends_the_same_request(sayso, provider):
    chat = sayso.chat()
    converse(chat, provider, "One", tools=["pay", "ping"], temperature=0.5)
    converse(chat, provider, "Two", tools=["ping"], temperature=1)
    settle(sayso.branches(chat.id).resend(1, "One", tools=["pay", "ping"]))
    assert provider.requests[-1] == provider.requests[0]
    settle(sayso.branches(chat.id).resend(1, tool_choice="none"))
    assert provider.requests[-1] == provider.requests[0] | {"tool_choice": "none"}
    assert labels(sayso, chat.id) == ["", "Turn 1: changed tool_choice", "Turn 1: regenerated"]


def test_regenerating_a_failed_turn_uses_the_mended_settings(sayso, provider):
    chat = sayso.chat()
    provider.will(error(400, "No such temperature"))
    assert converse(chat, provider, "One", temperature=2).turn.failure
    chat.configure(temperature=1)
    settle(sayso.branches(chat.id).resend(1))
    assert provider.requests[-1]["temperature"] == 1


@pytest.mark.parametrize("standing", ["", "rule", "allowance"])
def test_nothing_runs_again_without_a_new_approval(sayso, provider, bank, standing):
    chat = sayso.chat()
    if standing == "rule":
        sayso.rules.save('[[rule]]\ntool = "pay"\neffect = "allow"')
    provider.will(calls(pay()))
    chat.send("Pay.")
    for waiting in settle(chat).waiting_calls:
        assert not waiting.card.ran_before
        chat.approve(waiting.id, waiting.card.digest, from_now_on=standing == "allowance")
    settle(chat)
    converse(chat, provider, "Thanks.")
    for turn in (2, 1, 1):  # a child, a grandchild whose own log lacks the run, and its child
        provider.will(calls(pay()))
        chat = sayso.branches(chat.id).resend(turn)
        [again] = settle(chat).waiting_calls
        assert again.card.ran_before and bank.ran == [ANN]


def test_what_if_i_had_rejected_this(sayso, books, provider, bank):
    asked, paid = len(provider.requests), books.state().turns[0].calls[0]
    state = settle(sayso.branches("books").what_if_rejected(paid.id))
    assert statuses(state) == ["rejected"] and len(state.turns) == 1
    assert "Rejected by the person" in state.turn.answer.text
    assert len(provider.requests) == asked + 1 and len(bank.ran) == 2
    assert all(sent_request(state, state.turn, each).verified for each in state.turn.rounds)


def test_the_calls_beside_it_ask_again(sayso, provider, bank):
    chat = sayso.chat()
    ann, _ = converse(chat, provider, "Pay both.", pay(), pay("bob")).turn.calls
    state = settle(sayso.branches(chat.id).what_if_rejected(ann.id))
    assert statuses(state) == ["rejected", "pending"] and len(bank.ran) == 2
    assert state.waiting_calls[0].card.ran_before
    assert [item.call.id for item in sayso.inbox()] == [state.waiting_calls[0].id]


def test_what_if_among_calls_that_feed_each_other(sayso, provider):
    chat = sayso.chat()
    fee, charge = converse(
        chat, provider, "Go.", call("get_fee"), call("charge", to="ann")
    ).turn.calls
    branches = sayso.branches(chat.id)
    assert statuses(settle(branches.what_if_rejected(fee.id))) == ["rejected", "skipped"]
    fee, charge = settle(branches.what_if_rejected(charge.id)).turn.calls
    assert (fee.status, charge.card.injected) == ("pending", {"fee": fee.id})


def test_a_branch_of_an_import_is_still_marked_as_one(sayso, books, elsewhere):
    elsewhere.files.import_text(sayso.files.export("books", "json"), "f")
    state = settle(elsewhere.branches("books").resend(3))
    assert state.imported and state.turn.answer


def test_a_branch_outlives_its_parent(sayso, books, provider):
    branch = sayso.branches("books").resend(2)
    settle(branch)
    books.delete()
    assert len(converse(branch, provider, "Still here?").turns) == 3
    assert labels(sayso, branch.id) == ["Turn 2: regenerated"]


def test_a_refused_branch_leaves_nothing_behind(sayso, books):
    branches, invalid = sayso.branches("books"), books.state().turns[1].calls[2]
    attempts = {
        "Turn 0": lambda: branches.resend(0),
        "Turn 4": lambda: branches.resend(4),
        "empty": lambda: branches.resend(1, " "),
        "no tool called": lambda: branches.resend(1, tools=["wire"]),
        "not connected": lambda: branches.resend(1, model="other"),
        "got a card": lambda: branches.what_if_rejected(invalid.id),
        "no call": lambda: branches.what_if_rejected("nothing"),
        "live already": branches.go_live,
    }
    for words, attempt in attempts.items():
        with pytest.raises(SaysoError, match=words):
            attempt()
    with pytest.raises(Forbidden):
        sayso.for_link(sayso.team.invite("eve", "approver")).branches("books").resend(1)
    assert [header.id for header in sayso.conversations()] == ["books"]


@pytest.mark.parametrize(
    ("typed", "hinted"),
    [
        ("Do it.", {"order_id", "amount"}),
        ("Refund order 1,007.", {"amount"}),
        ("1007, $899", set()),
    ],
)
def test_a_card_hints_at_values_that_only_a_result_held(sayso, provider, typed, hinted):
    chat = sayso.chat()
    [look_up] = converse(chat, provider, "Max?", call("query_user_db", user="Max")).turn.calls
    provider.will(calls(call("refund_order", order_id=1007, amount=899)))
    chat.send(typed)
    card = settle(chat).waiting_calls[0].card
    assert card.echoes == dict.fromkeys(hinted, look_up.id)
    edited = chat.edit(card.call, card.digest, {"order_id": 1007, "amount": 20})
    assert "amount" not in edited.waiting_calls[0].card.echoes
