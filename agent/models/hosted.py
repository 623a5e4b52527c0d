"""A model behind an OpenAI-compatible address."""

import copy
from collections.abc import Sequence
from typing import Any

import tenacity
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, convert_to_messages
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.utils.function_calling import convert_to_openai_tool

from agent.core.events import ModelReplied
from agent.core.jsontext import Json
from agent.core.modes import is_forcing
from agent.core.request import ModelRequest
from agent.core.values import ToolSpec
from agent.models import failures
from agent.models.providers import Provider
from agent.models.reply import Draft, ReplyReader
from agent.models.wire import as_wire, bound_options, connect

ATTEMPTS = 3
CANNOT_FORCE = "This model refuses forced calls, so it was asked with tool_choice auto."


class HostedModel:
    def __init__(
        self, provider: Provider, base_url: str, key: str, name: str, timeout: float
    ) -> None:
        self._provider, self._address = provider, base_url
        self._forces = not provider.refuses_to_force(name)
        self._responses = provider.needs_responses(name)
        # Reasoning travels in the log, encrypted, so that the provider need store nothing.
        stateless = {"store": False, "include": ["reasoning.encrypted_content"]}
        options = {"use_responses_api": True, **stateless} if self._responses else {}
        self._chat = connect(base_url, key, name, timeout, **options)

    def reply(self, request: ModelRequest, draft: Draft) -> ModelReplied:
        def wait(attempt: tenacity.RetryCallState) -> float:
            asked = failures.retry_after((attempt.outcome and attempt.outcome.exception()) or None)
            seconds = 0.25 * 2.0**attempt.attempt_number if asked is None else asked
            draft.report(f"The provider is busy. Trying again in {seconds:g} s")
            return seconds

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(failures.is_passing),
            stop=tenacity.stop_after_attempt(ATTEMPTS)
            | tenacity.stop_when_event_set(draft.stopped),
            wait=wait,
            sleep=tenacity.sleep_using_event(draft.stopped),
            reraise=True,
        )
        try:
            return retrying(self._ask, request, draft)
        except Exception as error:
            raise failures.explain(error, self._address) from error

    def model_names(self) -> list[str]:
        try:
            return sorted(model.id for model in self._chat.root_client.models.list())
        except Exception as error:
            raise failures.explain(error, self._address) from error

    def _ask(self, request: ModelRequest, draft: Draft) -> ModelReplied:
        forcing = is_forcing(request.tool_choice)
        try:
            return self._stream(request, draft, force=forcing and self._forces)
        except Exception as error:
            if not (forcing and self._forces and failures.refuses_forcing(error)):
                raise
        return self._stream(request, draft, force=False)

    def _stream(self, request: ModelRequest, draft: Draft, force: bool) -> ModelReplied:
        offered, options = self._options(request, force)
        reader = ReplyReader(draft, self._provider.sends_back)
        reader.feed({})  # a Stop during the wait for a retry ends it here
        sent = {key: value for key, value in options.items() if key != "tools"}
        sent = {"model": self._chat.model_name, **sent.pop("extra_body", {}), **sent}
        if len(offered) != len(request.tools):
            sent["tools"] = [tool.name for tool in offered]
        fields: Json = {"sent": sent}
        if is_forcing(request.tool_choice) and not force:
            fields["notes"] = (CANNOT_FORCE,)
        if self._responses:
            fields["extras"] = self._stream_responses(request, options, reader)
        else:
            messages = signed(request.messages, self._provider)
            for chunk in self._chat.stream_wire(messages, **options):
                reader.feed(chunk)
        return reader.finish(**fields)

    def _options(self, request: ModelRequest, force: bool) -> tuple[Sequence[ToolSpec], Json]:
        settings, provider = request.settings, self._provider
        tools, choice = request.tools, request.tool_choice
        if choice == "none" and not provider.honours_none:
            tools = ()
        elif is_forcing(choice):
            if choice != "any" and not (force and provider.names_tools):
                tools, choice = [tool for tool in tools if tool.name == choice], "any"
            choice = choice if force else "auto"
        options: Json = {}
        if tools:  # tool_choice or parallel_tool_calls without tools is a 400
            bound = self._chat.bind_tools(
                definitions(tools, settings.strict),
                tool_choice=choice,
                parallel_tool_calls=None if settings.parallel else False,
            )
            options = bound_options(bound)
        if settings.temperature is not None:
            options["temperature"] = settings.temperature
        if settings.max_tokens:
            field = "max_output_tokens" if self._responses else provider.token_limit_field
            options["extra_body"] = {field: settings.max_tokens}
        if provider.asks_for_usage and not self._responses:
            options["stream_options"] = {"include_usage": True}
        return tools, options

    def _stream_responses(self, request: ModelRequest, options: Json, reader: ReplyReader) -> Json:
        chunks: list[AIMessageChunk] = []
        for chunk in self._chat.stream(list(map(_for_responses, request.messages)), **options):
            reader.feed(as_wire(chunk))
            chunks.append(chunk)
        blocks: Any = add_ai_message_chunks(*chunks).content if chunks else []
        items = [b for b in blocks if isinstance(b, dict) and b.get("type") == "reasoning"]
        return {"reasoning_items": items} if items else {}


def definitions(tools: Sequence[ToolSpec], strict: bool) -> list[Json]:
    if not strict:
        return [tool.definition for tool in tools]
    # bind_tools leaves a ready definition as it is, and makes a bare function strict in place.
    functions = [copy.deepcopy(tool.definition["function"]) for tool in tools]
    return [convert_to_openai_tool(function, strict=True) for function in functions]


def signed(messages: Sequence[Json], provider: Provider) -> list[Json]:
    """Give a stand-in signature to calls that another model or a person proposed."""
    if not provider.signature_stand_in:
        return list(messages)
    stand_in = {"extra_content": {"google": {"thought_signature": provider.signature_stand_in}}}
    return [
        {**message, "tool_calls": [stand_in | calls[0], *calls[1:]]}
        if (calls := message.get("tool_calls"))
        else message
        for message in messages
    ]


def _for_responses(wire: Json) -> BaseMessage:
    plain = {key: value for key, value in wire.items() if key != "reasoning_items"}
    [message] = convert_to_messages([plain])
    if isinstance(message, AIMessage) and (items := wire.get("reasoning_items")):
        text = [{"type": "text", "text": wire["content"]}] if wire["content"] else []
        return AIMessage([*copy.deepcopy(items), *text], tool_calls=message.tool_calls)
    return message
