"""A hint of where an argument came from: a tool's result rather than the person."""

import re
from collections.abc import Iterator
from typing import Any

from agent.core.jsontext import Json
from agent.core.state import State

NUMBER = re.compile(r"(?<![\w.])(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?")
SHORTEST_TEXT = 3
SMALLEST_NUMBER = 10  # 0, 1 and the like stand in nearly every result
VALUES_CHECKED = 50


def numbers_in(text: str) -> set[float]:
    return {float(found.replace(",", "")) for found in NUMBER.findall(text)}


def echoes(state: State, arguments: Json) -> dict[str, str]:
    """For each argument that repeats a result and nothing typed, that result's call id."""
    found: dict[str, str] = {}
    leaves = [(name, leaf) for name, value in arguments.items() for leaf in _leaves(value)]
    if not leaves:
        return found
    typed = "\n".join(turn.opener.event.text for turn in state.turns).casefold()
    untyped = [(name, leaf) for name, leaf in leaves[:VALUES_CHECKED] if not _holds(typed, leaf)]
    for call in state.calls_newest_first() if untyped else ():
        if call.result and (output := call.output):
            output = output.casefold()
            found |= {n: call.id for n, leaf in untyped if n not in found and _holds(output, leaf)}
    return found


def _leaves(value: Any) -> Iterator[str | float]:
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _leaves(child)
    elif isinstance(value, str):
        if len(value.strip()) >= SHORTEST_TEXT:
            yield value.strip().casefold()
    elif isinstance(value, int | float) and SMALLEST_NUMBER <= abs(value) < 1e300:
        yield float(abs(value))


def _holds(text: str, leaf: str | float) -> bool:
    if isinstance(leaf, str):
        return leaf in text
    last_digits = str(int(leaf))[-3:]  # the same with or without thousands separators
    return last_digits in text and leaf in numbers_in(text)
