"""Anything that `bind_tools` takes, as a tool that the gate can hold."""

import asyncio
import inspect
from collections.abc import Callable, Coroutine
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any, get_args, get_type_hints

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, InjectedToolArg, InjectedToolCallId, StructuredTool
from langchain_core.tools import Tool as SingleInputTool
from langchain_core.tools.base import create_schema_from_function, get_all_basemodel_annotations
from langchain_core.utils.function_calling import convert_to_openai_function
from pydantic import BaseModel, TypeAdapter, ValidationError, create_model
from pydantic_core import to_json, to_jsonable_python

from agent.core.errors import InvalidArguments, SaysoError
from agent.core.jsontext import Json, to_text
from agent.core.values import TOOL_NAME, Injection, ToolSpec
from agent.tools.arguments import check_schema
from agent.tools.hidden import FromResult, FromSecret
from agent.tools.tool import Invocation, Output, Tool, ToolError

CANCEL_POLL_SECONDS = 0.05


def adapt(thing: Any, source: str, revision: str = "") -> Tool:
    if inspect.isfunction(thing):
        thing = _from_function(thing)
    if isinstance(thing, StructuredTool):
        thing = _with_args_restored(thing)
    described = thing.get("function", thing) if isinstance(thing, dict) else thing
    function = convert_to_openai_function(described)
    if not TOOL_NAME.fullmatch(function["name"]):
        raise SaysoError("a tool's name may have up to 64 letters, digits, _ and -")
    parameters = to_jsonable_python(function.get("parameters")) or {"type": "object"}
    check_schema(parameters)
    runnable = isinstance(thing, BaseTool)
    shown = frozenset(parameters.get("properties", ()))
    python = _PythonTool(thing if runnable else None, _input_model(thing), shown)
    spec = ToolSpec(
        name=function["name"],
        description=function.get("description", ""),
        parameters=parameters,
        source=source,
        revision=revision,
        injected=python.injections(),
        runnable=runnable,
    )
    metadata = (thing.metadata or {}) if runnable else {}
    return Tool(
        spec,
        run=python.run if runnable else None,
        finalise=python.finalise if python.model else None,
        preview=metadata.get("preview"),
        timeout=metadata.get("timeout"),
    )


def _from_function(function: Callable[..., Any]) -> StructuredTool:
    """With the descriptions that `bind_tools` would read from its docstring."""
    schema = create_schema_from_function(function.__name__, function, parse_docstring=True)
    body: Json = {"coroutine" if inspect.iscoroutinefunction(function) else "func": function}
    description = convert_to_openai_function(function).get("description") or function.__name__
    return StructuredTool(
        name=function.__name__, description=description, args_schema=schema, **body
    )


def _with_args_restored(tool: StructuredTool) -> StructuredTool:
    """LangChain loses a parameter that is called `args`, and offers `v__args` in its place."""
    model, function = _input_model(tool), tool.func or tool.coroutine
    if not (model and function and "v__args" in model.model_fields):
        return tool
    default = inspect.signature(function).parameters["args"].default
    annotation = get_type_hints(function, include_extras=True).get("args", Any)
    fields: Json = {n: (f.annotation, f) for n, f in model.model_fields.items() if n != "v__args"}
    fields["args"] = (annotation, ... if default is inspect.Parameter.empty else default)
    return tool.model_copy(update={"args_schema": create_model(model.__name__, **fields)})


def _input_model(thing: Any) -> type[BaseModel] | None:
    if isinstance(thing, BaseTool):
        single = isinstance(thing, SingleInputTool) and not thing.args_schema
        thing = None if single or isinstance(thing.args_schema, dict) else thing.get_input_schema()
    return thing if isinstance(thing, type) and issubclass(thing, BaseModel) else None


@dataclass(frozen=True)
class _PythonTool:
    tool: BaseTool | None
    model: type[BaseModel] | None
    shown: frozenset[str]
    """The arguments' names in the schema, which for some forms of tool are their aliases."""

    @cached_property
    def _markers(self) -> dict[str, Any]:
        """Each hidden argument's annotation, preferring one that names a source."""
        annotations = get_all_basemodel_annotations(self.model) if self.model else {}
        found: dict[str, Any] = {}
        for name, annotation in annotations.items():
            for extra in get_args(annotation)[1:]:
                kind = extra if isinstance(extra, type) else type(extra)
                if issubclass(kind, InjectedToolArg) and (
                    name not in found or kind is not InjectedToolArg
                ):
                    found[name] = extra if kind in (FromResult, FromSecret) else kind
        return found

    @cached_property
    def _supplied_at_run(self) -> set[str]:
        return {
            name
            for name, marker in self._markers.items()
            if isinstance(marker, FromSecret) or marker is InjectedToolCallId
        }

    @cached_property
    def _plain_types(self) -> dict[str, tuple[str, TypeAdapter[Any]]]:
        """By public name: each field's Python name, and its type without the field's validators."""
        fields = self.model.model_fields if self.model else {}
        return {
            field.alias if field.alias in self.shown else name: (
                name,
                TypeAdapter(field.annotation or Any),
            )
            for name, field in fields.items()
            if name not in self._supplied_at_run
        }

    def injections(self) -> tuple[Injection, ...]:
        def describe(name: str, marker: Any) -> Injection:
            if isinstance(marker, FromResult):
                assert self.model
                as_text = self.model.model_fields[name].annotation in (str, str | None)
                return Injection(argument=name, as_text=as_text, **asdict(marker))
            secret = marker.variable if isinstance(marker, FromSecret) else None
            return Injection(argument=name, secret=secret)

        return tuple(describe(name, marker) for name, marker in self._markers.items())

    def finalise(self, arguments: Json) -> Json:
        assert self.model
        try:
            parsed = self.model.model_validate(
                arguments | dict.fromkeys(self._supplied_at_run, ""), by_name=True
            )
        except ValidationError as error:
            raise InvalidArguments(" ".join(map(self._describe, error.errors()[:5]))) from None
        values = {public: getattr(parsed, name) for public, (name, _) in self._plain_types.items()}
        # LangChain invents these two fields for a function's *args and **kwargs.
        values = {k: v for k, v in values.items() if v is not None or k not in ("args", "kwargs")}
        final: Json = to_jsonable_python(values | (parsed.model_extra or {}))
        return final

    def _describe(self, error: Any) -> str:
        where = ".".join(map(str, error["loc"]))
        if error["type"] == "missing" and where in self._markers:
            return f"{where} is hidden, and the tool's author gave it no FromResult or FromSecret."
        return f"{where}: {error['msg']}." if where else f"{error['msg']}."

    def run(self, invocation: Invocation) -> Output:
        assert self.tool
        arguments = self._as_python(invocation.arguments) | dict(invocation.secrets)
        arguments |= {
            n: invocation.call_id for n, m in self._markers.items() if m is InjectedToolCallId
        }
        call = {"type": "tool_call", "name": self.tool.name, "id": invocation.call_id}
        tool = self.tool
        if isinstance(tool, StructuredTool) and "config" in arguments:  # LangChain would take it
            body = "func" if tool.func else "coroutine"
            given = partial(getattr(tool, body), config=arguments.pop("config"))
            tool = tool.model_copy(update={body: given})
        if self.model:  # a dict schema switches off LangChain's second round of validation
            tool = tool.model_copy(
                update={"args_schema": {"properties": {key: {} for key in arguments}}}
            )
        if getattr(tool, "coroutine", None) and not getattr(tool, "func", None):
            message = asyncio.run(
                _cancellable(tool.ainvoke({**call, "args": arguments}), invocation)
            )
        else:
            message = tool.invoke({**call, "args": arguments})
        if not isinstance(message, ToolMessage):
            return Output(str(message))
        content = message.content
        text = content if isinstance(content, str) else to_json(content, fallback=str).decode()
        return Output(text, ok=message.status == "success")

    def _as_python(self, approved: Json) -> Json:
        """Give the approved JSON values their Python types, and make sure that none has moved."""
        arguments: Json = {}
        for public, value in approved.items():
            name, kind = self._plain_types.get(public, (public, None))
            arguments[name] = (
                None if value is None else kind.validate_python(value) if kind else value
            )
            if to_jsonable_python(arguments[name]) != value:
                raise ToolError(
                    f"Nothing ran: a validator would change {public} from the approved "
                    f"{to_text(value)}. Make that validator give the same value when run twice."
                )
        return arguments


async def _cancellable(work: Coroutine[Any, Any, Any], invocation: Invocation) -> Any:
    task = asyncio.ensure_future(work)
    while not task.done() and not invocation.cancelled.is_set():
        await asyncio.wait([task], timeout=CANCEL_POLL_SECONDS)
    task.cancel()
    return await task
