"""The history that a model is sent, rebuilt from the log."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from agent.core.jsontext import Json, digest, to_text
from agent.core.request import ModelRequest
from agent.core.state import Call, Round, State, Turn
from agent.core.values import TOOL_NAME, Settings, ToolSpec
from agent.views.tool_message import tool_message

# Mistral refuses a user message straight after a tool message; others, two user messages running.
NO_ANSWER: Json = {"role": "assistant", "content": "(This turn ended without an answer.)"}


class Passage(NamedTuple):
    messages: list[Json]
    size: int
    fingerprint: bytes


class Built(NamedTuple):
    request: ModelRequest
    first_turn: int
    size: int
    digest: str


_finished: WeakKeyDictionary[Turn, tuple[str, Passage]] = WeakKeyDictionary()


def next_request(state: State, model: str, tool_choice: str, budget: int) -> Built:
    """The request for the current turn, with as many whole earlier turns as fit the budget."""
    assert state.turn
    current = _passage(list(turn_messages(state.turn, model)))
    room = min(budget, state.budgets.get(model, budget)) - current.size
    earlier: list[Passage] = []
    for turn in reversed(state.past):
        passage = _finished_turn(turn, model)
        room -= passage.size
        if room < 0:
            break
        earlier.append(passage)
    passages = [*reversed(earlier), current]
    return _build(state.turn, passages, state.settings, state.bound, tool_choice)


def past_request(state: State, turn: Turn, round_: Round) -> Built:
    """A request that was made. Its digest equals the recorded one."""
    assert round_.request
    asked = round_.request.event
    so_far = replace(turn, rounds=turn.rounds[: turn.rounds.index(round_)])
    earlier = state.turns[asked.first_turn : turn.number - 1]
    passages = [_finished_turn(each, asked.model) for each in earlier]
    passages.append(_passage(list(turn_messages(so_far, asked.model))))
    return _build(so_far, passages, round_.settings, round_.tools, asked.tool_choice)


def turn_messages(turn: Turn, model: str = "") -> Iterator[Json]:
    yield {"role": "user", "content": turn.opener.event.text}
    for round_ in turn.rounds:
        if round_.calls or (round_.reply and round_.reply.event.text):
            yield assistant_message(round_, model)
        for call in round_.calls:
            if (text := tool_message(call)) is not None:
                yield {"role": "tool", "tool_call_id": call.id, "content": text}


def assistant_message(round_: Round, model: str = "") -> Json:
    """Signatures and reasoning go back only to the model that made them."""
    reply = round_.reply.event if round_.reply else None
    own = bool(round_.request and round_.request.event.model == model)
    message: Json = {"role": "assistant", "content": (reply.text if reply else "") or None}
    if round_.calls:
        message["tool_calls"] = [_wire_call(call, own) for call in round_.calls]
    return message | reply.extras if reply and own else message


def system_messages(settings: Settings) -> list[Json]:
    prompt = settings.system_prompt
    return [{"role": "system", "content": prompt}] if prompt.strip() else []


def _wire_call(call: Call, with_extras: bool) -> Json:
    name = call.name if TOOL_NAME.fullmatch(call.name) else "invalid_tool_name"
    function = {"name": name, "arguments": to_text(call.proposed_arguments)}
    wire = {"id": call.id, "type": "function", "function": function}
    return wire | call.proposal.extras if with_extras else wire


def _finished_turn(turn: Turn, model: str) -> Passage:
    cached = _finished.get(turn)
    if cached is None or cached[0] != model:
        messages = list(turn_messages(turn, model))
        if messages[-1]["role"] != "assistant":
            messages.append(NO_ANSWER)
        cached = _finished[turn] = (model, _passage(messages))
    return cached[1]


def _passage(messages: list[Json]) -> Passage:
    text = to_text(messages).encode()
    return Passage(messages, len(text), hashlib.sha256(text).digest())


def _build(
    turn: Turn,
    passages: list[Passage],
    settings: Settings,
    tools: Sequence[ToolSpec],
    tool_choice: str,
) -> Built:
    messages = system_messages(settings)
    for passage in passages:
        messages += passage.messages
    without_result = frozenset(call.id for call in turn.calls if not call.succeeded)
    history = hashlib.sha256(b"".join(passage.fingerprint for passage in passages)).hexdigest()
    options = settings.model_dump(mode="json", exclude_defaults=True)
    return Built(
        ModelRequest(messages, tools, tool_choice, settings, without_result),
        first_turn=turn.number - len(passages),
        size=sum(passage.size for passage in passages),
        digest=digest([history, [tool.digest for tool in tools], tool_choice, options]),
    )
