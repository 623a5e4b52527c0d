"""An OpenAPI schema as a finite JSON Schema that a model can be shown."""

from itertools import count
from typing import Any

from agent.core.jsontext import Json

DEEPEST = 6
MOST_NODES = 500  # in large APIs, everything refers to everything
FOR_DOCUMENTS = {"title", "example", "examples", "xml", "externalDocs", "discriminator", "nullable"}
ONE_SCHEMA = (
    "items",
    "additionalProperties",
    "not",
    "if",
    "then",
    "else",
    "contains",
    "propertyNames",
)
NAMED_SCHEMAS = ("patternProperties", "dependentSchemas", "$defs")
MANY_SCHEMAS = ("allOf", "anyOf", "oneOf", "prefixItems")


def json_schema(root: Any) -> Json:
    """References are written out. Past the limits, a part is left for the service to check."""
    nodes = count()

    def convert(schema: Any, depth: int) -> Any:
        if not isinstance(schema, dict):
            return schema
        if depth > DEEPEST or next(nodes) > MOST_NODES:
            return {"additionalProperties": True}
        result = {k: v for k, v in schema.items() if k not in FOR_DOCUMENTS and k[:2] != "x-"}
        result |= {key: convert(schema[key], depth + 1) for key in ONE_SCHEMA if key in schema}
        for key in (each for each in NAMED_SCHEMAS if each in schema):
            result[key] = {name: convert(each, depth + 1) for name, each in schema[key].items()}
        for key in (each for each in MANY_SCHEMAS if each in schema):
            result[key] = [convert(option, depth + 1) for option in schema[key]]
        if "oneOf" in result:  # shortened alternatives may overlap
            result["anyOf"] = result.pop("oneOf")
        if "properties" in schema:
            fields = schema["properties"]
            set_by_server = {
                n for n, f in fields.items() if isinstance(f, dict) and f.get("readOnly")
            }
            result["properties"] = {
                name: convert(field, depth + 1)
                for name, field in fields.items()
                if name not in set_by_server
            }
            result["required"] = [n for n in schema.get("required", []) if n not in set_by_server]
        return _from_version_30(result, nullable=schema.get("nullable") is True)

    converted = convert(root, 0)
    return converted if isinstance(converted, dict) else {}


def _from_version_30(schema: Json, nullable: bool) -> Json:
    if nullable and isinstance(schema.get("type"), str):
        schema["type"] = [schema["type"], "null"]
    if nullable and None not in schema.get("enum", [None]):
        schema["enum"] = [*schema["enum"], None]
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(flag), bool) and schema.pop(flag) and bound in schema:
            schema[flag] = schema.pop(bound)
    return schema
