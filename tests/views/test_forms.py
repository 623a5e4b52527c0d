import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.errors import InvalidArguments
from agent.ui.live.forms import fields_for, read_form

SCHEMA = {
    "properties": {
        "name": {"type": "string"},
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
        "amount": {"type": "number"},
        "urgent": {"type": "boolean"},
        "unit": {"$ref": "#/$defs/Unit"},
        "tags": {"type": "array"},
    },
    "required": ["name"],
    "$defs": {"Unit": {"type": "string", "enum": ["kg", "lb"]}},
}
ARGUMENTS = st.fixed_dictionaries(
    {"name": st.text()},
    optional={
        "note": st.none() | st.text(),
        "amount": st.integers() | st.floats(allow_nan=False, allow_infinity=False),
        "urgent": st.booleans(),
        "unit": st.sampled_from(["kg", "lb"]),
        "tags": st.lists(st.text() | st.integers()),
        "undeclared": st.text(),
    },
)


def filled(given, **typed):
    fields = fields_for(SCHEMA, given)
    return read_form(SCHEMA, given, {f.name: typed.get(f.argument, f.text) for f in fields})


@given(ARGUMENTS)
def test_an_untouched_form_changes_nothing(arguments):
    assert filled(arguments) == arguments


def test_a_browsers_line_endings_are_no_edit():
    assert filled({"name": "a\r\nb"}, name="a\nb") == {"name": "a\r\nb"}


def test_text_stays_text_and_an_emptied_option_is_left_out():
    typed = filled({"name": "x", "amount": 1}, name="007", amount=" ", urgent="false", tags='["a"]')
    assert typed == {"name": "007", "urgent": False, "tags": ["a"]}


def test_choices_are_found_behind_a_reference():
    options = {field.argument: field.options for field in fields_for(SCHEMA, {})}
    assert (options["unit"], options["urgent"]) == (("", "kg", "lb"), ("", "true", "false"))


@pytest.mark.parametrize("text", ["1,000", "ten", "NaN", "1 2"])
def test_an_unclear_number_is_refused_by_name(text):
    with pytest.raises(InvalidArguments, match="amount"):
        filled({"name": "x"}, amount=text)
