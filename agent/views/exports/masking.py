"""Masking data before it is quoted, escaped or cut, any of which could hide it from a search."""

from dataclasses import replace
from typing import Any

from agent.core.fold import one_line
from agent.core.jsontext import to_text
from agent.core.redaction import Redactor
from agent.core.state import State


def masked(value: Any, redactor: Redactor) -> Any:
    """A JSON value with its keys, strings and numbers masked. A masked number becomes text."""
    if isinstance(value, str):
        return redactor(value)
    if isinstance(value, dict):
        return {redactor(key): masked(child, redactor) for key, child in value.items()}
    if isinstance(value, list | tuple):
        return [masked(child, redactor) for child in value]
    if value is None or isinstance(value, bool):
        return value
    written = to_text(value)
    shown = redactor.known(written)
    return value if shown == written else shown


def with_masked_title(state: State, redactor: Redactor) -> State:
    """A title is usually the first message cut short, perhaps in the middle of a masked value."""
    first = state.turns[0].opener.event.text if state.turn else ""
    return (
        replace(state, title=one_line(redactor(first))) if state.title == one_line(first) else state
    )
