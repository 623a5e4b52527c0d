from agent.views.timeline import Span, _covered, chart
from tests.support.failure_cases import pay
from tests.support.provider import calls


def test_each_call_is_one_chain_from_its_proposal_to_the_next_request(open_sayso, provider, bank):
    provider.will(calls(pay(), pay("bob", 20)))
    chat = open_sayso(**bank.env).chat()
    chat.send("Pay both")
    ann, bob = chat.wait(60).waiting_calls
    chat.reject(bob.id, bob.card.digest)
    edited = chat.edit(ann.id, ann.card.digest, {"to": "ann", "amount": 1}).find_call(ann.id)
    chat.approve(ann.id, edited.card.digest)
    state = chat.wait(60)

    drawn = chart(state.turn, state.definitions)
    steps = {step.key: step for step in drawn.steps}

    def lanes_before(key):
        step = steps[key]
        return [*(lanes_before(step.after[0]) if step.after else []), step.lane]

    assert [lanes_before(key) for key in drawn.steps[-1].after] == [
        ["person", "model", "gate", "person", "person", "tools", "model"],
        ["person", "model", "gate", "person", "model"],
    ]
    assert (drawn.totals.tokens_in, drawn.totals.tokens_out) == (200, 20)
    assert {step.call.id for step in drawn.only("pay", "rejected").steps} == {bob.id}


def test_time_that_calls_share_counts_once():
    spans = [Span("tool", 1, 4), Span("tool", 2, 3), Span("tool", 3, 6), Span("tool", 8, 9)]
    assert _covered([*spans, Span("tool", 9, None)]) == 6
