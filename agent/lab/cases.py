"""A test case: a prompt or a history, and the calls that are expected of it."""

from typing import Any

from agent.core.jsontext import Json
from agent.core.state import Round, State, Turn
from agent.core.values import ToolSpec, Value
from agent.views.messages import past_request

ANY_OF = "any_of"
OPTIONAL = "optional"


class ExpectedCall(Value):
    name: str
    arguments: Json | None = None
    """None accepts any. A value may be `{"any_of": [...], "optional": true}`."""


class Case(Value):
    id: str
    messages: tuple[Json, ...]
    expected: tuple[ExpectedCall, ...] | None = None
    """Exactly these calls, in any order. Empty means no call; None, that any calls will do."""
    alternatives: tuple[tuple[ExpectedCall, ...], ...] = ()
    """Other sets of calls that are just as right."""
    forbidden: tuple[ExpectedCall, ...] = ()
    among_others: bool = False
    """Whether further calls may come beside the expected ones."""
    tools: tuple[ToolSpec, ...] | None = None
    """The case's own tools, in place of those of the run."""
    loose_text: bool = False
    """Compare text as the Berkeley leaderboard does: without spaces and punctuation."""

    @classmethod
    def of_prompt(cls, case_id: str, prompt: str, **fields: Any) -> "Case":
        return cls(id=case_id, messages=({"role": "user", "content": prompt},), **fields)

    @property
    def prompt(self) -> str:
        asked = [str(each["content"]) for each in self.messages if each["role"] == "user"]
        return asked[-1] if asked else ""

    @property
    def is_scored(self) -> bool:
        return self.expected is not None or bool(self.forbidden)


def history_at(state: State, turn: Turn, round_: Round) -> tuple[Json, ...]:
    """The messages that a past request held, without anything meant for one model alone."""
    kept = ("role", "content", "tool_calls", "tool_call_id")
    messages = past_request(state, turn, round_).request.messages
    return tuple({key: each[key] for key in kept if key in each} for each in messages)


def case_from_call(state: State, call_id: str) -> Case | None:
    """An approval expects the call, an edit the corrected one, a rejection anything but it."""
    turn, round_, call = state.locate(call_id)
    if not (round_.request and call.card and call.decision):
        return None
    decided = (ExpectedCall(name=call.name, arguments=call.card.given),)
    rejected = call.decision.event.decision == "rejected"
    return Case(
        id=call.id,
        messages=history_at(state, turn, round_),
        expected=None if rejected else decided,
        forbidden=decided if rejected else (),
        among_others=len(round_.calls) > 1,
    )
