"""Checking a call's arguments against the schema that the model saw."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from json import loads
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

from agent.core.errors import InvalidArguments, SaysoError
from agent.core.jsontext import Json, parse_value, to_text

NUMERAL = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d{1,15})?", re.ASCII)
OPENERS = ("additionalProperties", "patternProperties", "unevaluatedProperties")
COMBINERS = ("allOf", "anyOf", "oneOf", "$ref", "then", "else", "dependentSchemas")


def check_schema(schema: Json) -> None:
    try:
        validators.validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        raise SaysoError(f"its schema is not valid at {error.json_path}: {error.message}") from None


def conform(schema: Json, given: Json) -> Json:
    """The arguments with numerals read as numbers. Anything else that does not fit is refused."""
    arguments: Json = _read_numerals(schema, given)
    try:
        errors = list(islice(_validator(to_text(schema)).iter_errors(arguments), 5))
    except Unresolvable as error:
        raise InvalidArguments(
            f"The tool's schema refers to {error.ref}, which it lacks."
        ) from None
    if errors:
        raise InvalidArguments(
            " ".join(_describe(best_match([error]) or error) for error in errors)
        )
    return arguments


def with_defaults(schema: Json, arguments: Json) -> Json:
    """Spell out what the tool would assume, so that the card shows it."""
    defaults = {
        name: child["default"]
        for name, child in schema.get("properties", {}).items()
        if name not in arguments and isinstance(child, dict) and child.get("default") is not None
    }
    return arguments | defaults


def branches(schema: Any) -> Iterator[Json]:
    """A schema, and each alternative that it offers."""
    if isinstance(schema, dict):
        yield schema
        for option in schema.get("anyOf") or schema.get("oneOf") or []:
            yield from branches(option)


def types_of(schema: Any) -> set[str]:
    named = [branch.get("type", []) for branch in branches(schema)]
    return {kind for each in named for kind in ([each] if isinstance(each, str) else each)}


def _read_numerals(schema: Any, value: Any) -> Any:
    if isinstance(value, dict):
        known = {k: v for each in branches(schema) for k, v in each.get("properties", {}).items()}
        return {key: _read_numerals(known.get(key), child) for key, child in value.items()}
    if isinstance(value, list):
        items = next((each["items"] for each in branches(schema) if "items" in each), None)
        return [_read_numerals(items, child) for child in value]
    kinds = types_of(schema)
    numeric = kinds & {"number", "integer"}
    if isinstance(value, str) and numeric and "string" not in kinds and NUMERAL.fullmatch(value):
        value = float(value) if "number" in kinds else parse_value(value)
    if isinstance(value, float) and numeric == {"integer"} and value.is_integer():
        return int(value) if abs(value) < 2**53 else value
    return value


@lru_cache(maxsize=1024)
def _validator(schema_text: str) -> Any:
    schema = {"properties": {}, **loads(schema_text)}
    _refuse_unknown_keys(schema, root=True)
    # An empty registry keeps a $ref from being fetched over the network.
    return validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())


def _refuse_unknown_keys(schema: Any, root: bool = False, partial: bool = False) -> None:
    """JSON Schema lets a misspelt key pass unless told otherwise. Tell it, in place."""
    if not isinstance(schema, dict):
        return
    combined = any(word in schema for word in COMBINERS)
    listed = schema.get("properties") or (root and "properties" in schema) or "allOf" in schema
    if listed and not partial and not any(word in schema for word in OPENERS):
        schema["unevaluatedProperties" if combined else "additionalProperties"] = False
    for word in ("properties", "$defs", "definitions"):
        for child in schema.get(word, {}).values():
            _refuse_unknown_keys(child)
    for word in ("items", "additionalProperties"):
        _refuse_unknown_keys(schema.get(word))
    for word in ("allOf", "anyOf", "oneOf", "prefixItems"):
        for option in schema.get(word, []):
            _refuse_unknown_keys(option, partial=word == "allOf" or "properties" in schema)


def _describe(error: ValidationError) -> str:
    where = ".".join(map(str, error.absolute_path))
    message = error.message if len(error.message) < 300 else f"…{error.message[-300:]}"
    if error.validator == "additionalProperties" and isinstance(error.schema, dict):
        message += f". Known keys: {', '.join(error.schema.get('properties', {})) or 'none'}"
    return f"{where}: {message}." if where else f"{message}."
