"""Logs written by hand, for testing the pure core."""

import json

from agent.core import events as ev
from agent.core.fold import apply
from agent.core.log import seal
from agent.core.state import State
from agent.core.values import Proposal, call_digest
from tests.support.asking import PAY

ID = "call00001"
ARGUMENTS = {"to": "ann"}
DIGEST = call_digest(PAY.digest, ARGUMENTS)

SENT = ev.MessageSent(text="Pay Ann.", by="me")
ASKED = ev.ModelRequested(model="m", tool_choice="auto", digest="", owner="us")
ANSWERED = ev.ModelReplied(text="Done.")
STOPPED = ev.TurnEnded(reason="stopped")


def bound(*tools):
    return ev.ToolsBound(digests=tuple(tool.digest for tool in tools), definitions=tools)


def proposal(id=ID, tool=PAY, arguments=ARGUMENTS):
    return Proposal(id=id, name=tool.name, arguments=json.dumps(arguments))


def life_of(id=ID, tool=PAY, arguments=ARGUMENTS, result="Paid.", **card):
    """A call's card, approval, claim and result."""
    named = {"call": id, "digest": call_digest(tool.digest, arguments)}
    return [
        ev.CallPrepared(tool=tool.digest, given=arguments, arguments=arguments, **named, **card),
        ev.CallDecided(decision="approved", by="me", **named),
        ev.CallStarted(owner="us", **named),
        ev.CallFinished(call=id, ok=True, text=result),
    ]


PROPOSED = [bound(PAY), SENT, ASKED, ev.ModelReplied(calls=(proposal(),))]
CARD, APPROVED, STARTED, FINISHED = life_of()


def after(*events, state=None):
    state = state or State()
    for event in events:
        state = apply(state, seal(event, state.seq + 1, state.seq + 1.0, state.head), event)
    return state
