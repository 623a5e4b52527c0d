import pytest

from tests.support.postgres import postgres, postgres_url  # noqa: F401
from tests.support.provider import call, calls


@pytest.fixture
def join(sayso):
    """Invites a person, and gives Sayso as they see it."""
    return lambda name, role: sayso.for_link(sayso.team.invite(name, role))


@pytest.fixture
def propose(provider):
    """Starts a conversation in which one call waits. Gives the chat and the call."""

    def proposing(person, text="Multiply, please.", tool="multiply", **arguments):
        provider.will(calls(call(tool, arguments or {"a": 3, "b": 1000})))
        chat = person.chat()
        chat.send(text)
        [waiting] = chat.wait(30).waiting_calls
        return chat, waiting

    return proposing
