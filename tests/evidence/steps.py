"""Short ways to take a conversation somewhere, or to forge one."""

import json

from agent.core.log import link
from tests.support.gated import PATIENCE
from tests.support.provider import calls


def settle(chat, *decisions):
    """Give each card in turn its decision, True to approve. Returns the state after the last."""
    for approve in decisions:
        card = chat.wait(PATIENCE).waiting_calls[0].card
        (chat.approve if approve else chat.reject)(card.call, card.digest)
    return chat.wait(PATIENCE)


def converse(chat, provider, text, *proposed, **settings):
    """One turn, in which the model proposes these calls and each is approved."""
    provider.will(*([calls(*proposed)] if proposed else []))
    chat.send(text, **settings)
    return settle(chat, *[True] * len(proposed))


def statuses(state):
    return [call.status for call in state.turn.calls]


def resealed(document):
    """As a forger would leave it: with every number and hash made to fit."""
    previous = ""
    for seq, event in enumerate(document["conversations"][0]["events"], 1):
        body = {key: value for key, value in event.items() if key not in ("seq", "at", "hash")}
        previous = link(previous, seq, event.get("at"), body)
        event.update(seq=seq, hash=previous)
    document["conversations"][0]["head"] = previous
    return json.dumps(document)
