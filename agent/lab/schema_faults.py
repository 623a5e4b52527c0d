"""Plain faults in tool definitions that make a model choose badly, or a provider refuse."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

from agent.core.values import ToolSpec
from agent.tools.arguments import branches

ALIKE = 0.6
STRICT_DEPTH, STRICT_ENUM = 10, 1000
STRICT_REFUSES = ("allOf", "oneOf", "not", "if", "patternProperties", "dependentSchemas")
TYPED = ("type", "enum", "const", "$ref", "allOf")
FILLER = {"a", "an", "the", "of", "for", "to", "in", "and", "or", "get", "from", "with", "by"}


def schema_faults(tools: Sequence[ToolSpec]) -> list[tuple[str, str]]:
    """Pairs of a tool's name and what is wrong with it."""
    found = [(tool.name, fault) for tool in tools for fault in _faults(tool)]
    words = {tool.name: _words(tool) for tool in tools}
    for first, second in combinations(words, 2):
        either = words[first] | words[second]
        if either and len(words[first] & words[second]) / len(either) >= ALIKE:
            found.append((first, f"It reads much like {second}. Say when to use which."))
    return found


def _faults(tool: ToolSpec) -> Iterator[str]:
    if not tool.description.strip():
        yield "It has no description, so a model must guess from its name."
    for name, schema in tool.parameters.get("properties", {}).items():
        if not any(key in branch for branch in branches(schema) for key in TYPED):
            yield f"The parameter {name} has no type."
        if not isinstance(schema, dict) or not schema.get("description"):
            yield f"The parameter {name} has no description."
    if "anyOf" in tool.parameters:
        yield "Strict mode refuses it: its root offers alternatives."
    for reason in dict.fromkeys(_strict_faults(tool.parameters, "its root", 0)):
        yield f"Strict mode refuses it: {reason}."


def _strict_faults(schema: Any, where: str, depth: int) -> Iterator[str]:
    if depth > STRICT_DEPTH:
        yield f"it nests deeper than {STRICT_DEPTH} levels"
        return
    for branch in branches(schema):
        yield from (f"{where} uses {word}" for word in STRICT_REFUSES if word in branch)
        if branch.get("type") == "object" and "properties" not in branch:
            yield f"{where} is an object with free keys"
        if len(branch.get("enum", ())) > STRICT_ENUM:
            yield f"{where} lists more than {STRICT_ENUM:,} values"
        for name, child in branch.get("properties", {}).items():
            yield from _strict_faults(child, name, depth + 1)
        if "items" in branch:
            yield from _strict_faults(branch["items"], where, depth + 1)


def _words(tool: ToolSpec) -> set[str]:
    return set(re.findall(r"[^\W_]+", tool.description.casefold())) - FILLER
