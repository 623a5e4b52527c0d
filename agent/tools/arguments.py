"""Checking a call's arguments against the schema that the model saw."""

import re
from collections.abc import Iterator
from fractions import Fraction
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
CLOSER = "unevaluatedProperties"
OPENERS = ("additionalProperties", "patternProperties", CLOSER)
COMBINERS = ("allOf", "anyOf", "oneOf", "$ref", "then", "else", "dependentSchemas")


def check_schema(schema: Json) -> None:
    try:
        validators.validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        raise SaysoError(f"its schema is not valid at {error.json_path}: {error.message}") from None
    if schema.get("type", "object") != "object":
        raise SaysoError('its schema must have "type": "object".')


def conform(schema: Json, given: Json) -> Json:
    """The arguments with numerals read as numbers. Anything else that does not fit is refused."""
    try:
        arguments: Json = _read_numerals(schema, given, schema)
        errors = list(islice(_validator(to_text(schema)).iter_errors(arguments), 5))
    except Unresolvable as error:
        raise InvalidArguments(
            f"The tool's schema refers to {error.ref}, which it lacks."
        ) from None
    except RecursionError:
        raise InvalidArguments("The tool's schema refers to itself without end.") from None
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


def choices_of(schema: Any) -> list[Any]:
    """The only values that it takes besides null, or none if it is not limited to a list."""
    typed = [
        each for each in branches(schema) if "enum" in each or each.get("type", "null") != "null"
    ]
    if not all("enum" in each for each in typed):
        return []
    choices = [choice for each in typed for choice in each["enum"] if choice is not None]
    return [choice for place, choice in enumerate(choices) if choice not in choices[:place]]


def fields_of(schema: Any, root: Json) -> Json:
    """The properties of an object, however its schema is put together."""
    return {k: v for part in _parts(schema, root) for k, v in part.get("properties", {}).items()}


def resolved(schema: Any, root: Json) -> Json:
    """A schema whose `branches` include those behind its references."""
    return {"anyOf": list(_parts(schema, root))}


def _parts(schema: Any, root: Json, seen: tuple[str, ...] = ()) -> Iterator[Json]:
    for branch in branches(schema):
        yield branch
        for part in branch.get("allOf", []):
            yield from _parts(part, root, seen)
        if (ref := branch.get("$ref")) and ref not in seen:
            yield from _parts(_definitions(root).get(ref), root, (*seen, ref))


def _definitions(root: Json) -> Json:
    words = ("$defs", "definitions")
    return {f"#/{w}/{name}": each for w in words for name, each in root.get(w, {}).items()}


def _read_numerals(schema: Any, value: Any, root: Json) -> Any:
    if isinstance(value, dict):
        known = fields_of(schema, root)
        return {key: _read_numerals(known.get(key), child, root) for key, child in value.items()}
    if isinstance(value, list):
        items = next((each["items"] for each in _parts(schema, root) if "items" in each), None)
        return [_read_numerals(items, child, root) for child in value]
    kinds = types_of(resolved(schema, root))
    numeric = kinds & {"number", "integer"}
    if isinstance(value, str) and numeric and "string" not in kinds and NUMERAL.fullmatch(value):
        value = float(value) if "number" in kinds else parse_value(value)
    if isinstance(value, float) and numeric == {"integer"} and value.is_integer():
        return int(value) if abs(value) < 2**53 else value
    return value


@lru_cache(maxsize=1024)
def _validator(schema_text: str) -> Any:
    schema = {"properties": {}, **loads(schema_text)}
    _refuse_unknown_keys(schema, schema)
    for definition in _definitions(schema).values():
        _refuse_unknown_keys(definition, schema, partial=True)
    kind = validators.validator_for(schema, Draft202012Validator)
    # Older drafts have no word for "no keys but those of all the parts together".
    more = {"multipleOf": _multiple_of, CLOSER: Draft202012Validator.VALIDATORS[CLOSER]}
    # An empty registry keeps a $ref from being fetched over the network.
    return validators.extend(kind, more)(schema, registry=Registry())  # type: ignore[no-untyped-call]


def _multiple_of(checker: Any, step: float, value: Any, _: Json) -> Iterator[ValidationError]:
    """In decimals: as binary fractions, 19.99 is no multiple of 0.01."""
    if checker.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value} is not a multiple of {step}")


def _refuse_unknown_keys(schema: Any, root: Json, partial: bool = False) -> None:
    """JSON Schema lets a misspelt key pass unless told otherwise. Tell it, in place.

    A `partial` schema lists only some of an object's keys, so its parent does the telling.
    """
    if not isinstance(schema, dict):
        return
    parts = list(_parts(schema, root))
    listed = schema is root or any(part.get("properties") for part in parts)
    own = "properties" in schema or not (schema.get("anyOf") or schema.get("oneOf"))
    opened = any(part.get(word, False) is not False for part in parts for word in OPENERS)
    if listed and own and not partial and not opened:
        combined = any(word in schema for word in COMBINERS)
        if "$ref" in schema:  # older drafts ignore whatever stands beside a $ref
            schema["allOf"] = [*schema.get("allOf", []), {"$ref": schema.pop("$ref")}]
        schema[CLOSER if combined else "additionalProperties"] = False
    items = schema.get("items")
    children = [*schema.get("properties", {}).values(), schema.get("additionalProperties")]
    children += [*schema.get("prefixItems", []), *(items if isinstance(items, list) else [items])]
    for child in children:
        _refuse_unknown_keys(child, root)
    for word in ("allOf", "anyOf", "oneOf"):
        for option in schema.get(word, []):
            _refuse_unknown_keys(option, root, partial or own)


def _describe(error: ValidationError) -> str:
    where = ".".join(map(str, error.absolute_path))
    message = error.message if len(error.message) < 300 else f"…{error.message[-300:]}"
    if error.validator == "additionalProperties" and isinstance(error.schema, dict):
        message += f". Known keys: {', '.join(error.schema.get('properties', {})) or 'none'}"
    return f"{where}: {message}." if where else f"{message}."
