"""A form made from a tool's schema, and the arguments that a filled one stands for."""

from dataclasses import dataclass
from typing import Any

from agent.core.errors import InvalidArguments
from agent.core.jsontext import Json, parse_value, to_text
from agent.tools.arguments import branches, fields_of, resolved, types_of

PREFIX = "argument:"


@dataclass(frozen=True)
class Field:
    argument: str
    name: str
    """Its name in the form: a position, since an argument may be called anything."""
    text: str
    is_text: bool
    """Whether what is typed is the value itself, and not JSON."""
    required: bool
    hint: str
    options: tuple[str, ...]


def fields_for(schema: Json, given: Json) -> list[Field]:
    properties = {name: resolved(each, schema) for name, each in fields_of(schema, schema).items()}
    properties |= {name: {} for name in given if name not in properties}
    return [
        _field(name, f"{PREFIX}{position}", child, given, name in schema.get("required", ()))
        for position, (name, child) in enumerate(properties.items())
    ]


def read_form(schema: Json, given: Json, typed: dict[str, str]) -> Json:
    arguments: Json = {}
    for field in fields_for(schema, given):
        text = typed.get(field.name, field.text)
        # A browser rewrites line endings, which is no edit.
        if field.argument in given and text == _as_browsers_keep(field.text):
            arguments[field.argument] = given[field.argument]
        elif field.is_text and (text or field.required):
            arguments[field.argument] = text
        elif text.strip():
            arguments[field.argument] = _value(field, text)
    return arguments


def _field(argument: str, name: str, schema: Json, given: Json, required: bool) -> Field:
    described = {key: value for each in [*branches(schema)][::-1] for key, value in each.items()}
    kinds = types_of(schema) - {"null"}
    is_text = kinds == {"string"}
    choices = [value for each in branches(schema) for value in each.get("enum", ())]

    def shown(value: Any) -> str:
        if is_text and (value is None or isinstance(value, str)):
            return value or ""
        return to_text(value)

    hints = [str(described.get("description", ""))]
    if not kinds or kinds & {"array", "object"} or (len(kinds) > 1 and "string" in kinds):
        hints.append("Write it as JSON.")
    if described.get("default") not in (None, ""):
        hints.append(f"Default: {shown(described['default'])}.")
    options = [shown(value) for value in ([True, False] if kinds == {"boolean"} else choices)]
    text = shown(given[argument]) if argument in given else ""
    listed = dict.fromkeys([*([] if required else [""]), text, *options] if options else [])
    return Field(argument, name, text, is_text, required, " ".join(hints).strip(), tuple(listed))


def _as_browsers_keep(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")


def _value(field: Field, text: str) -> Any:
    try:
        return parse_value(text)
    except InvalidArguments:
        raise InvalidArguments(
            f"{field.argument} cannot be read. Write a number like 1250.5, and anything else "
            'as JSON, like ["a", "b"].'
        ) from None
