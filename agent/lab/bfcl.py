"""Single-turn files of the Berkeley Function Calling Leaderboard, as cases."""

from typing import Any

from agent.core.jsontext import Json
from agent.core.values import ToolSpec
from agent.lab.cases import ANY_OF, OPTIONAL, Case, ExpectedCall
from agent.tools.naming import legal

TYPE_NAMES = {"dict": "object", "float": "number", "tuple": "array"}
JSON_TYPES = {"object", "number", "array", "string", "integer", "boolean", "null"}


def is_bfcl(row: Json) -> bool:
    return "question" in row and "function" in row


def to_case(row: Json, answers: dict[str, Any] | None) -> Case:
    if len(row["question"]) != 1:
        raise ValueError("it has several turns, and only single-turn cases are read")
    if "irrelevance" in row["id"]:
        truth: Any = []
    elif answers is None:
        raise ValueError("it needs its answers: give the possible_answer file with --answers")
    elif (truth := answers.get(row["id"])) is None:
        raise ValueError(f"the answers file has no {row['id']}")
    return Case(
        id=row["id"],
        messages=tuple(row["question"][0]),
        tools=tuple(to_spec(function) for function in row["function"]),
        expected=tuple(
            ExpectedCall(name=legal_name(name), arguments=_acceptable(arguments))
            for call in truth
            for name, arguments in call.items()
        ),
        loose_text=True,
    )


def legal_name(name: str) -> str:
    """Providers refuse dots, so `math.hypot` is offered as `math_hypot`."""
    return legal(name)[:64]


def to_spec(function: Json) -> ToolSpec:
    return ToolSpec(
        name=legal_name(function["name"]),
        description=function.get("description", ""),
        parameters=_json_schema(function.get("parameters", {"type": "object"})),
        source="suite",
        runnable=False,
    )


def _json_schema(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    result = {key: value for key, value in schema.items() if key != "optional"}
    if isinstance(kind := result.get("type"), str):
        result["type"] = TYPE_NAMES.get(kind, kind.lower())
        if result["type"] not in JSON_TYPES:
            del result["type"]
    if "properties" in result:
        result["properties"] = {k: _json_schema(v) for k, v in result["properties"].items()}
    if "items" in result:
        result["items"] = _json_schema(result["items"])
    return result


def _acceptable(arguments: Json) -> Json:
    """Each key lists its acceptable values, and "" among them makes it optional."""
    listed = {
        k: options if isinstance(options, list) else [options] for k, options in arguments.items()
    }
    return {
        key: {ANY_OF: [_nested(option) for option in options], OPTIONAL: "" in options}
        for key, options in listed.items()
    }


def _nested(value: Any) -> Any:
    if isinstance(value, list):
        return [_nested(child) for child in value]
    return _acceptable(value) if isinstance(value, dict) else value
