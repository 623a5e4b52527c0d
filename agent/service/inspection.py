"""A past request, as it went out."""

from dataclasses import dataclass

from agent.core.jsontext import Json
from agent.core.state import Round, State, Turn
from agent.core.strict import definitions
from agent.views.messages import past_request


@dataclass(frozen=True)
class SentRequest:
    options: Json
    tools: list[Json]
    messages: list[Json]
    local_prompts: list[list[Json]]
    """What a local model was really asked, in place of the messages."""
    verified: bool
    """Whether the rebuilt request has the digest that was recorded when it was sent."""


def sent_request(state: State, turn: Turn, round_: Round) -> SentRequest:
    assert round_.request
    built, asked = past_request(state, turn, round_), round_.request.event
    options = dict(round_.reply.event.sent) if round_.reply else {}
    prompts, narrowed = options.pop("local_prompts", []), options.pop("tools", None)
    offered = [tool for tool in round_.tools if narrowed is None or tool.name in narrowed]
    return SentRequest(
        options or {"model": asked.model, "tool_choice": asked.tool_choice},
        definitions(offered, round_.settings.strict),
        list(built.request.messages),
        prompts,
        verified=built.digest == asked.digest,
    )
