"""The dialogs that add a rule or a route to the draft."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import streamlit as st

from agent.core.errors import SaysoError
from agent.core.jsontext import Json
from agent.core.rules import COMPARISONS, Condition, Effect, Route, Rule, Test
from agent.core.values import ToolSpec
from agent.service import Sayso
from agent.service.rules_editing import with_entry
from agent.tools.arguments import choices_of, fields_of, resolved, types_of
from agent.ui.rules.draft import Draft
from agent.ui.rules.words import TESTS
from agent.ui.session import explained

DEEPEST = 3
MEANINGS: dict[Effect, str] = {
    "allow": "It runs without asking",
    "ask": "It waits for a person",
    "deny": "It never runs",
}


class Field(NamedTuple):
    """An argument, or a part of one, that a condition can test."""

    path: tuple[str, ...]
    numeric: bool
    choices: list[Any]


@st.dialog("Add a rule", width="medium")
def new_rule(sayso: Sayso, draft: Draft) -> None:
    with explained():
        specs = sayso.tools.specs()
        tool = st.selectbox("Tool", list(specs), None, placeholder="Choose a tool")
        if tool is None:
            return
        effect = st.radio(
            "Effect",
            list(MEANINGS),
            format_func=str.capitalize,
            captions=list(MEANINGS.values()),
            horizontal=True,
        )
        tests = list(_tests(specs[tool]))
        options = _asking_options(sayso) if effect == "ask" else {}
        name = st.text_input("Name", placeholder="Optional. The timeline shows it.").strip()
        if st.button("Add to the draft", type="primary"):
            when = tuple(_condition(*each) for each in tests)
            if len({(each.path, each.test) for each in when}) < len(when):
                raise SaysoError("Two conditions make the same test. Clear one of them.")
            _add(sayso, draft, Rule(tool=tool, effect=effect, when=when, name=name, **options))


@st.dialog("Add a route")
def new_route(sayso: Sayso, draft: Draft) -> None:
    with explained():
        typed = st.text_input("Words, separated by commas", placeholder="weather, forecast")
        choice = st.selectbox("Tool choice", [*sayso.tools.specs(), "any", "none", "auto"])
        if st.button("Add to the draft", type="primary"):
            words = tuple(filter(None, map(str.strip, re.split("[,，、]", typed))))
            if not words:
                raise SaysoError("A route needs a word to look for. Type one.")
            _add(sayso, draft, Route(words=words, tool_choice=choice))


def _add(sayso: Sayso, draft: Draft, entry: Rule | Route) -> None:
    text = with_entry(draft.text, entry)
    sayso.rules.check(text)
    draft.text = text
    st.rerun()


def _tests(spec: ToolSpec) -> Iterator[tuple[Field, Test, Any]]:
    """A row for each condition so far, and an empty one for the next."""
    fields = {".".join(f.path): f for f in _fields(spec.parameters, spec.parameters, ())}
    for row in range(2 * len(fields)):
        left, middle, right = st.columns(3)
        name = left.selectbox(
            "And when" if row else "When",
            list(fields),
            None,
            key=f"field-{spec.name}-{row}",
            placeholder="Nothing more" if row else "Always",
        )
        if name is None:
            return
        field, key = fields[name], f"{spec.name}-{row}-{name}"
        offered = [t for t in TESTS if (t != "one_of" if field.numeric else t not in COMPARISONS)]
        test = middle.selectbox("Test", offered, format_func=TESTS.__getitem__, key=f"test-{key}")
        with right:
            yield field, test, _value(field, test, f"value-{key}")


def _value(field: Field, test: Test, key: str) -> Any:
    if field.numeric:
        number = st.number_input("Value", value=None, step=1.0, format="%.15g", key=key)
        return int(number) if number is not None and number.is_integer() else number
    if test == "one_of":
        free = not field.choices
        return st.multiselect("Values", field.choices, accept_new_options=free, key=f"many-{key}")
    if field.choices:
        return st.selectbox("Value", field.choices, key=key)
    return st.text_input("Value", key=key)


def _condition(field: Field, test: Test, value: Any) -> Condition:
    if value in (None, "", []):
        raise SaysoError(f"The condition on {'.'.join(field.path)} has no value. Give it one.")
    return Condition(argument=field.path[0], inside=field.path[1:], test=test, value=value)


def _asking_options(sayso: Sayso) -> Json:
    minutes = st.number_input(
        "Minutes until the call expires", 1, 10**6, None, placeholder="It waits for ever"
    )
    other = not sayso.alone and st.checkbox("Someone other than the asker must approve")
    return {"expires_after": minutes and minutes * 60.0, "other_approver": other}


def _fields(schema: Any, root: Json, above: tuple[str, ...]) -> Iterator[Field]:
    for name, child in fields_of(schema, root).items():
        path, whole = (*above, name), resolved(child, root)
        kinds = types_of(whole)
        if kinds & {"number", "integer", "string", "boolean"}:
            choices = [True, False] if kinds - {"null"} == {"boolean"} else choices_of(whole)
            yield Field(path, bool(kinds & {"number", "integer"}), choices)
        if len(path) < DEEPEST:
            yield from _fields(child, root, path)
