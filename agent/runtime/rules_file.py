"""The rules file: TOML in, a policy out, and every mistake named by its line."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import ValidationError

from agent.core.errors import SaysoError
from agent.core.jsontext import Json
from agent.core.rules import Condition, Policy, Route, Rule, Test, kind_of
from agent.core.values import ToolSpec
from agent.tools.arguments import types_of

SECTIONS = ("rule", "route", "review")
TESTS = get_args(Test)


@dataclass(frozen=True)
class RulesFile:
    name: str
    text: str
    policy: Policy = field(default_factory=Policy)

    @classmethod
    def parse(cls, name: str, text: str) -> "RulesFile":
        file = cls(name, text)
        try:
            document = tomllib.loads(text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise SaysoError(f"{name} is not valid TOML: {error}.") from None
        for key, value in document.items():
            if key not in SECTIONS:
                raise file._mistake(f"“{key}” is no section. {_suggest(key, SECTIONS)}", key)
            wanted = str if key == "review" else dict
            if not isinstance(value, list) or not all(isinstance(each, wanted) for each in value):
                form = 'review = ["TOOL"]' if key == "review" else f"[[{key}]]"
                raise file._mistake(f"write it as {form}.", key)
        policy = Policy(
            rules=tuple(file._entries("rule", Rule, document)),
            routes=tuple(file._entries("route", Route, document)),
            review=tuple(document.get("review", ())),
        )
        return cls(name, text, policy)

    def check(self, tools: Mapping[str, ToolSpec], complete: bool) -> None:
        """Hold the rules against the tools. Unless `complete`, a missing tool may yet appear."""

        def known(tool: str, *where: Any) -> bool:
            if tool not in tools and complete:
                raise self._mistake(f"there is no tool “{tool}”. {_suggest(tool, tools)}", *where)
            return tool in tools

        for index, rule in enumerate(self.policy.rules):
            if known(rule.tool, "tool", "rule", index):
                for condition in rule.when:
                    if complaint := _misfit(condition, tools[rule.tool]):
                        raise self._mistake(complaint, condition.argument, "rule", index)
        for index, route in enumerate(self.policy.routes):
            if route.tool_choice not in ("auto", "any", "none"):
                known(route.tool_choice, "tool_choice", "route", index)
        for tool in self.policy.review:
            known(tool, "review")

    def _entries(self, section: str, kind: Any, document: Json) -> Iterator[Any]:
        for index, entry in enumerate(document.get(section, [])):
            if section == "rule" and "when" in entry:
                entry = {**entry, "when": tuple(self._conditions(entry["when"], index))}
            try:
                yield kind.model_validate(entry)
            except ValidationError as error:
                first = max(error.errors(), key=lambda each: each["type"] == "extra_forbidden")
                key = str(first["loc"][0]) if first["loc"] else ""
                raise self._mistake(_complaint(first, key, kind), key, section, index) from None

    def _conditions(self, when: Any, index: int) -> Iterator[Condition]:
        shaped = isinstance(when, dict) and all(t and isinstance(t, dict) for t in when.values())
        if not when or not shaped:
            raise self._mistake("write it as when.amount.at_most = 50.", "when", "rule", index)
        for argument, tests in when.items():
            for test, value in tests.items():
                try:
                    yield Condition(argument=argument, test=test, value=value)
                except ValidationError as error:
                    unknown = f"“{test}” is no test. {_suggest(test, TESTS)}"
                    complaint = _complaint(error.errors()[0], "", Condition)
                    raise self._mistake(
                        complaint if test in TESTS else unknown, test, "rule", index
                    ) from None

    def _mistake(self, complaint: str, key: str, section: str = "", index: int = 0) -> SaysoError:
        """tomllib keeps no positions, so look for the key below its section's heading."""
        lines = [line.partition("#")[0] for line in self.text.split("\n")]
        heading = re.compile(rf"\s*\[\[\s*{section}\s*]]")
        starts = [number for number, line in enumerate(lines) if heading.match(line)]
        start = starts[index] if index < len(starts) else 0
        later = (n for n in range(start + 1, len(lines)) if starts and "[[" in lines[n])
        word = re.compile(rf"(?<![\w-]){re.escape(key)}\"?\s*[=.\]]")
        within = range(start, next(later, len(lines)))
        line = next((number for number in within if key and word.search(lines[number])), start)
        return SaysoError(f"{self.name}, line {line + 1}: {complaint}")


def _complaint(error: Any, key: str, kind: Any) -> str:
    if error["type"] == "extra_forbidden":
        if key == "review":
            return "review belongs at the top of the file, above the first [[rule]]."
        return f"“{key}” is no setting. {_suggest(key, kind.model_fields)}"
    message = error["msg"].removeprefix("Value error, ").replace("tuple", "list")
    return f"{key}: {message}." if key else f"{message}."


def _misfit(condition: Condition, tool: ToolSpec) -> str | None:
    properties = tool.parameters.get("properties", {})
    names = [*properties, *(each.argument for each in tool.injected if each.tool)]
    if condition.argument not in names:
        return f"{tool.name} has no argument “{condition.argument}”. {_suggest(condition.argument, names)}"
    kinds = {
        kind.replace("integer", "number") for kind in types_of(properties.get(condition.argument))
    }
    if kinds and any(kind_of(value) not in kinds for value in condition.values):
        return f"{condition.argument} is a {' or '.join(sorted(kinds))}, so this could never match."
    return None


def _suggest(word: str, known: Any) -> str:
    if near := get_close_matches(word.casefold(), list(known), n=1):
        return f"Did you mean {near[0]}?"
    return f"Known: {', '.join(list(known)[:12])}."
