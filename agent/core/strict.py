"""Tool schemas in the form that a provider's strict mode takes."""

from collections.abc import Sequence
from typing import Any

from agent.core.jsontext import Json
from agent.core.values import ToolSpec

MOST_LEVELS = 10
MOST_CHOICES = 1000
UNSUPPORTED = {"allOf", "oneOf", "not", "if", "patternProperties", "prefixItems", "uniqueItems"}


class _Unfit(Exception):
    """Strict mode would refuse this schema, or change what it means."""


def definitions(tools: Sequence[ToolSpec], strict: bool) -> list[Json]:
    """A tool that cannot be strict goes as it is. The gate checks its arguments all the same."""
    return [(strict and _strict_definition(tool)) or tool.definition for tool in tools]


def _strict_definition(tool: ToolSpec) -> Json | None:
    if "anyOf" in tool.parameters:
        return None
    try:
        parameters = _closed({"type": "object", **tool.parameters}, 0)
    except _Unfit:
        return None
    function = {**tool.definition["function"], "parameters": parameters, "strict": True}
    return {"type": "function", "function": function}


def _closed(schema: Any, level: int) -> Json:
    if not isinstance(schema, dict) or not schema.keys() & {"type", "anyOf", "$ref"}:
        raise _Unfit
    if schema.keys() & UNSUPPORTED or len(schema.get("enum", ())) > MOST_CHOICES:
        raise _Unfit
    closed = dict(schema)
    if "anyOf" in schema:
        closed["anyOf"] = [_closed(option, level) for option in schema["anyOf"]]
    if _allows(schema, "array"):
        closed["items"] = _closed(schema.get("items"), level)
    for word in schema.keys() & {"$defs", "definitions"}:
        closed[word] = {name: _closed(child, level + 1) for name, child in schema[word].items()}
    if _allows(schema, "object"):
        properties = schema.get("properties", {})
        if level >= MOST_LEVELS or schema.get("additionalProperties", level and not properties):
            raise _Unfit
        closed["properties"] = {name: _closed(each, level + 1) for name, each in properties.items()}
        optional = properties.keys() - set(schema.get("required", ()))
        if not all(_can_be_left_unsaid(properties[name]) for name in optional):
            raise _Unfit
        closed |= {"required": list(properties), "additionalProperties": False}
    return closed


def _can_be_left_unsaid(schema: Json) -> bool:
    """Strict mode requires every property, so the model needs a value that means "nothing"."""
    nullable = any(_allows(option, "null") for option in [schema, *schema.get("anyOf", ())])
    return nullable or schema.get("default") is not None


def _allows(schema: Json, kind: str) -> bool:
    named = schema.get("type", [])
    return kind == named or (isinstance(named, list) and kind in named)
