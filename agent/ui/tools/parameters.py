"""A tool's arguments in plain words, the hidden ones too."""

from typing import Any

import streamlit as st

from agent.core.jsontext import Json, to_text
from agent.core.values import Injection, ToolSpec
from agent.tools.arguments import branches, choices_of, fields_of, resolved, types_of
from agent.ui.text import literal

KINDS = {
    "string": "text",
    "integer": "whole number",
    "boolean": "true or false",
    "array": "list",
}
MOST_CHOICES = 8
MOST_ROWS = 60


def show(spec: ToolSpec) -> None:
    rows = _rows(spec.parameters, spec.parameters, "")
    for row in rows[:MOST_ROWS]:
        st.markdown(row)
    if rows[MOST_ROWS:]:
        st.caption(f"The schema has {len(rows) - MOST_ROWS} more.")
    for need in spec.injected:
        hidden = ":violet-badge[:material/visibility_off: Hidden from the model]"
        st.markdown(f"**{literal(need.argument)}** {hidden}  \n{_origin(need)}")
    if not (rows or spec.injected):
        st.write("It takes no arguments.")


def _rows(schema: Any, root: Json, prefix: str) -> list[str]:
    """An object's fields, and theirs in turn: a request's body is one argument."""
    required = [
        name for part in branches(resolved(schema, root)) for name in part.get("required", [])
    ]
    rows = []
    for name, field in fields_of(schema, root).items():
        parts = list(branches(resolved(field, root)))
        words = next((part["description"] for part in parts if part.get("description")), "")
        facts = literal(f"{_kind(parts)} · {_need(parts, name in required)}")
        rows.append(f"**{literal(prefix + name)}** &nbsp;:gray[{facts}]  \n{literal(words)}")
        rows += [] if prefix else _rows(field, root, f"{name}.")
    return rows


def _kind(parts: list[Json]) -> str:
    choices = [to_text(each) for each in choices_of({"anyOf": parts})]
    if 0 < len(choices) <= MOST_CHOICES:
        return " or ".join(choices)
    kinds = types_of({"anyOf": parts}) - {"null"}
    kinds -= {"integer"} if "number" in kinds else set()
    return " or ".join(sorted(KINDS.get(kind, kind) for kind in kinds)) or "anything"


def _need(parts: list[Json], required: bool) -> str:
    default = next((part["default"] for part in parts if part.get("default") is not None), None)
    if required or default is None:
        return "required" if required else "optional"
    return f"{to_text(default)} if left out"


def _origin(need: Injection) -> str:
    if need.tool:
        part = f"{literal(need.field)} in " if need.field else ""
        return f"Filled from {part}the result of {literal(need.tool)}, and shown on the card."
    if need.secret:
        return f"Filled from the secret {literal(need.secret)} as the tool runs, and never shown."
    return "The call's id, if it asks for that. Otherwise its own default."
