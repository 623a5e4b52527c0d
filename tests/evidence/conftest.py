import pytest

from tests.evidence.steps import converse, settle
from tests.support.failure_cases import pay
from tests.support.provider import call, calls


@pytest.fixture
def sayso(open_sayso, bank):
    return open_sayso(**bank.env)


@pytest.fixture
def elsewhere(open_sayso, bank, tmp_path):
    """Another installation, with the same tools."""
    return open_sayso(**bank.env, SAYSO_HOME=tmp_path / "elsewhere")


@pytest.fixture
def books(sayso, provider):
    """Three turns: a payment; one edited, one rejected and one invalid; one that still waits."""
    chat = sayso.chat("books")
    converse(chat, provider, "Pay Ann.", pay(), system_prompt="Be brief.")
    provider.will(calls(pay("bob", 2000), pay("cy", 30), call("pay", "[1]")))
    chat.send("And the others.")
    bob, cy = (each.card for each in settle(chat).waiting_calls)
    chat.edit(bob.call, bob.digest, {"to": "bob", "amount": 20})
    chat.reject(cy.call, cy.digest, "Not this month")
    settle(chat, True)
    provider.will(calls(pay("di", 40)))
    chat.send("Di too.")
    settle(chat)
    return chat
