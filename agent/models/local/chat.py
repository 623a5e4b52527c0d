"""A LangChain chat model that gives any chat GGUF tool calling, with every tool_choice enforced."""

import json
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.callbacks import CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_function

from agent.core.events import ModelReplied
from agent.core.jsontext import Json, to_text
from agent.core.request import ModelRequest, new_id
from agent.models import failures
from agent.models.local import answers, choices, prompts
from agent.models.local.prompts import Done, Exchange
from agent.models.reply import Draft, ModelFailure, ReplyReader
from agent.models.wire import WireChat, as_wire

CHOICE_TOKENS, ANSWER_TOKENS, CHAT_TOKENS = 400, 160, 512


@dataclass
class _Session:
    """The requests behind one reply, kept so that the inspector can show them."""

    server: WireChat
    options: Json
    prompts: list[list[Json]] = field(default_factory=list)
    tokens_in: int = 0
    tokens_out: int = 0
    finish: str = ""

    def generate(self, messages: list[Json], limit: int, **extra: Any) -> Iterator[str]:
        self.prompts.append(messages)
        self.finish = ""
        body = {"max_tokens": limit, "stream_options": {"include_usage": True}, **self.options}
        for chunk in self.server.stream_wire(messages, extra_body=body | extra):
            if usage := chunk.get("usage"):
                self.tokens_in += usage["prompt_tokens"]
                self.tokens_out += usage["completion_tokens"]
            for choice in chunk["choices"]:
                self.finish = choice.get("finish_reason") or self.finish
                yield choice["delta"].get("content") or ""

    def choose(
        self, prompt: list[Json], offered: Sequence[Json], at_least: int, at_most: int
    ) -> Generator[AIMessageChunk, None, list[choices.Chosen]]:
        if not offered:
            return []
        schema, listed = prompts.calls_schema(offered, at_least, at_most), ""
        shape = {"type": "json_schema", "json_schema": {"name": "calls", "schema": schema}}
        for piece in self.generate(prompt, CHOICE_TOKENS, response_format=shape):
            listed += piece
            yield AIMessageChunk(content="")  # lets a Stop through
        try:
            unique = {
                to_text(call): (call["name"], call["arguments"]) for call in json.loads(listed)
            }
        except ValueError:
            raise ModelFailure(
                "The local model ran out of room while writing its calls. Ask for less at a time."
            ) from None
        return list(unique.values())

    def closing(self, **metadata: Any) -> AIMessageChunk:
        used, made = self.tokens_in, self.tokens_out
        return AIMessageChunk(
            content="",
            response_metadata={"finish_reason": self.finish, "prompts": self.prompts, **metadata},
            usage_metadata={
                "input_tokens": used,
                "output_tokens": made,
                "total_tokens": used + made,
            },
        )


class LocalChatModel(BaseChatModel):
    server: WireChat

    @property
    def _llm_type(self) -> str:
        return "sayso-local"

    def bind_tools(
        self,
        tools: Sequence[Json | type | Callable[..., Any] | BaseTool],
        *,
        tool_choice: str | None = None,
        **kwargs: Any,
    ) -> Runnable[LanguageModelInput, AIMessage]:
        functions = [
            convert_to_openai_function(
                tool.get("function", tool) if isinstance(tool, dict) else tool
            )
            for tool in tools
        ]
        choice = "any" if tool_choice == "required" else tool_choice or "auto"
        if choice != "none" and choice != "auto" and not choices.under_mode(functions, choice):
            raise ValueError(f"tool_choice {choice!r} fits none of the bound tools.")
        return self.bind(functions=functions, tool_choice=choice, **kwargs)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        return generate_from_stream(self._stream(messages, stop, run_manager, **kwargs))

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        for chunk in self._reply(messages, **kwargs):
            yield ChatGenerationChunk(message=chunk)

    def _reply(
        self,
        messages: list[BaseMessage],
        functions: Sequence[Json] = (),
        tool_choice: str = "auto",
        parallel_tool_calls: bool | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        needs: Mapping[str, Sequence[str]] | None = None,
        **_unused: Any,
    ) -> Iterator[AIMessageChunk]:
        """`needs` maps a tool to those whose results it is handed."""
        options = {"temperature": temperature or 0} | (
            {"max_tokens": max_tokens} if max_tokens else {}
        )
        session = _Session(self.server, options)
        system, history = _read(messages)
        current, needs = history[-1], needs or {}
        offered = choices.under_mode(functions, tool_choice)
        if current.done and tool_choice == "auto":
            offered = choices.still_asked_for(offered, current, needs)
        most = 1 if parallel_tool_calls is False else prompts.MOST_CALLS
        shown = offered if current.done else functions
        prompt = prompts.choosing(system, shown, history)
        calls = yield from session.choose(prompt, offered, int(tool_choice != "auto"), most)
        if tool_choice == "auto":
            calls = choices.grounded(calls, functions, history)
        if tool_choice in ("auto", "any"):
            for producer in choices.missing_producers(calls, functions, current, needs):
                calls = [*(yield from session.choose(prompt, [producer], 1, 1)), *calls][:most]
        if calls:
            pieces = [
                tool_call_chunk(name=name, args=to_text(arguments), id=new_id(), index=index)
                for index, (name, arguments) in enumerate(calls)
            ]
            yield AIMessageChunk(content="", tool_call_chunks=pieces)
            yield session.closing(finish_reason="tool_calls")
            return
        yield from self._answer(session, system, history)

    def _answer(
        self, session: _Session, system: str, history: list[Exchange]
    ) -> Iterator[AIMessageChunk]:
        current = history[-1]
        if not current.done:
            for piece in session.generate(prompts.chatting(system, history), CHAT_TOKENS):
                yield AIMessageChunk(content=piece)
            yield session.closing()
            return
        # Shown a question that its results do not cover, a small model invents the rest.
        if all(call.result is not None for call in current.done):
            text = ""
            for piece in session.generate(prompts.answering(system, current), ANSWER_TOKENS):
                text += piece
                yield AIMessageChunk(content="")
            if session.finish == "stop" and answers.is_grounded(text, current):
                yield AIMessageChunk(content=text)
                yield session.closing()
                return
        yield AIMessageChunk(content=answers.plain_account(current.done))
        yield session.closing(finish_reason="stop", voice="app")


def ask(model: LocalChatModel, request: ModelRequest, draft: Draft) -> ModelReplied:
    settings = request.settings
    bound = model.bind_tools(
        [tool.definition for tool in request.tools],
        tool_choice=request.tool_choice,
        parallel_tool_calls=settings.parallel,
        temperature=settings.temperature,
        max_tokens=settings.max_tokens,
        needs={tool.name: [n.tool for n in tool.injected if n.tool] for tool in request.tools},
    )
    messages = convert_to_messages(request.messages)
    for message in messages:
        if isinstance(message, ToolMessage) and message.tool_call_id in request.without_result:
            message.status = "error"
    reader, metadata = ReplyReader(draft), dict[str, Any]()
    try:
        for chunk in bound.stream(messages):
            assert isinstance(chunk, AIMessageChunk)
            reader.feed(as_wire(chunk))
            metadata |= chunk.response_metadata
    except Exception as error:
        raise failures.explain(error, "the local model") from error
    sent = {"local_prompts": metadata.get("prompts", [])}
    return reader.finish(sent=sent, voice=metadata.get("voice", "model"))


def warm(model: LocalChatModel, request: ModelRequest) -> None:
    functions = [tool.definition["function"] for tool in request.tools]
    prompt = prompts.choosing(request.settings.system_prompt, functions, [Exchange("Hi", [], "")])
    try:
        list(_Session(model.server, {}).generate(prompt, 1))
    except Exception as error:
        raise failures.explain(error, "the local model") from error


def _read(messages: list[BaseMessage]) -> tuple[str, list[Exchange]]:
    system = "\n".join(message.text for message in messages if message.type == "system")
    history: list[Exchange] = []
    proposed: dict[str | None, Any] = {}
    for message in messages:
        if message.type == "human":
            history.append(Exchange(message.text, [], ""))
        elif isinstance(message, AIMessage) and history:
            proposed = {call["id"]: call for call in message.tool_calls}
            history[-1] = history[-1]._replace(answer=message.text)
        elif isinstance(message, ToolMessage) and (call := proposed.get(message.tool_call_id)):
            result = message.text if message.status == "success" else None
            history[-1].done.append(Done(call["name"], call["args"], result))
    if not history:
        raise ValueError("The local model needs a human message to reply to.")
    return system, history
