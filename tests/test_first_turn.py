from tests.support.provider import call, calls


def test_a_call_waits_and_runs_once_approved(sayso, provider):
    provider.will(calls(call("multiply", a=3, b=1000)))
    chat = sayso.chat()
    chat.send("Can you multiply 3 with 1000?")
    (pending,) = chat.wait(30).waiting_calls
    assert pending.start is None

    chat.approve(pending.id, pending.card.digest)
    assert chat.wait(30).turn.answer.text == "Result: 3000"
