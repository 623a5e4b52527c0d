"""Waiting for what happens in the background."""

import time

from tests.support.provider import calls


def until(condition, seconds=60):
    """The first true value that `condition` gives."""
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, "It did not happen in time."
        time.sleep(0.005)
    return value


def cards_for(chat, provider, *proposed, **settings):
    """Have the model propose these calls, and return the cards that then wait."""
    provider.will(calls(*proposed))
    chat.send("Go ahead.", **settings)
    return [call.card for call in chat.wait(60).waiting_calls]


def told(provider):
    """The ToolMessages in the latest request."""
    return [m["content"] for m in provider.requests[-1]["messages"] if m["role"] == "tool"]
