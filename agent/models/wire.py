"""ChatOpenAI, changed in two ways: messages go out as given, and chunks come back as sent."""

from collections.abc import Iterator
from typing import Any

import openai
from langchain_core.messages import AIMessageChunk
from langchain_core.runnables import Runnable, RunnableBinding
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from agent.core.jsontext import Json


class WireChat(ChatOpenAI):
    def stream_wire(self, messages: list[Json], **options: Any) -> Iterator[Json]:
        """Stream a Chat Completions request.

        The usual path drops thought signatures and reasoning, and walks every message twice,
        which on a long chat costs more than all the rest of a turn.
        """
        body = {**self._get_request_payload([], **options), "messages": messages, "stream": True}
        body |= body.pop("extra_body", None) or {}
        stream: openai.Stream[Json] = self.root_client.post(
            "/chat/completions",
            body=body,
            cast_to=object,
            stream=True,
            stream_cls=openai.Stream[object],
        )
        with stream:
            yield from stream


def connect(base_url: str, key: str, model: str, timeout: float, **options: Any) -> WireChat:
    return WireChat(
        model=model,
        base_url=base_url,
        api_key=SecretStr(key or "none"),  # never left unset, or OPENAI_API_KEY would go along
        timeout=timeout,
        max_retries=0,
        **{"use_responses_api": False, **options},
    )


def bound_options(bound: Runnable[Any, Any]) -> Json:
    """What `bind_tools` adds to a request."""
    return dict(bound.kwargs) if isinstance(bound, RunnableBinding) else {}


def as_wire(chunk: AIMessageChunk) -> Json:
    """A LangChain chunk in the form that ReplyReader reads, with its argument text intact."""
    blocks = [block for block in chunk.content if isinstance(block, dict)]
    delta = {
        "content": str(chunk.text),
        "refusal": "".join(block.get("refusal", "") for block in blocks),
        "reasoning": "".join(
            part.get("text", "") for block in blocks for part in block.get("summary", [])
        ),
        "tool_calls": [
            {
                "index": piece["index"],
                "id": piece["id"],
                "function": {"name": piece["name"], "arguments": piece["args"]},
            }
            for piece in chunk.tool_call_chunks
        ],
    }
    metadata, usage = chunk.response_metadata, chunk.usage_metadata
    finish = {"completed": "stop", "incomplete": "length"}.get(metadata.get("status", ""))
    wire: Json = {
        "choices": [{"delta": delta, "finish_reason": metadata.get("finish_reason", finish)}]
    }
    if usage:
        wire["usage"] = {
            "prompt_tokens": usage["input_tokens"],
            "completion_tokens": usage["output_tokens"],
        }
    return wire
