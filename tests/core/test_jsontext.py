import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core import events as ev
from agent.core import limits, log
from agent.core.errors import InvalidArguments
from agent.core.jsontext import digest, parse_arguments, storable, to_text

SCALARS = st.none() | st.booleans() | st.integers() | st.text()
VALUES = st.recursive(
    SCALARS | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(st.text(), VALUES, max_size=4)
TOKENS = [*'{}[],:"\\ ', '"a"', '"\\ud800"', "1", "1e999", "NaN", "true", "'", "\ud800"]


@given(OBJECTS, st.booleans(), st.sampled_from([None, 2]))
def test_any_object_is_read_as_written(value, ascii_only, indent):
    text = json.dumps(value, ensure_ascii=ascii_only, indent=indent)

    assert repr(parse_arguments(text)) == repr(value)


@given(OBJECTS, st.data())
def test_no_prefix_of_an_object_is_completed(value, data):
    text = to_text(value)

    with pytest.raises(InvalidArguments):
        parse_arguments(text[: data.draw(st.integers(1, len(text) - 1))])


@given(OBJECTS, VALUES)
def test_nothing_after_an_object_is_dropped(value, more):
    with pytest.raises(InvalidArguments):
        parse_arguments(to_text(value) + to_text(more))


@given(st.text(), VALUES, VALUES)
def test_a_repeated_key_is_refused_however_it_is_spelt(key, first, second):
    inner = f"{{{to_text(key)}: {to_text(first)}, {json.dumps(key)}: {to_text(second)}}}"

    with pytest.raises(InvalidArguments, match="repeated"):
        parse_arguments(f'{{"outer": [{inner}]}}')


@given(st.lists(st.sampled_from(TOKENS)).map("".join) | st.text())
def test_any_text_is_refused_or_reads_as_something_storable(noise):
    with suppress(InvalidArguments):
        value = parse_arguments(f'{{"a": {noise}}}')
        assert json.loads(to_text(value).encode()) == value


@pytest.mark.parametrize(
    "value", ["NaN", "-Infinity", "1e999", '"\\ud800"', "True", "01", "1,", '"a\nb"', "9" * 5000]
)
def test_what_json_cannot_carry_is_refused(value):
    with pytest.raises(InvalidArguments):
        parse_arguments(f'{{"a": {value}}}')


def test_the_depth_limit_is_exact():
    def nested(depth):
        return '{"a":' * depth + "1" + "}" * depth

    assert parse_arguments(nested(limits.ARGUMENT_DEPTH))
    with pytest.raises(InvalidArguments, match="deeper"):
        parse_arguments(nested(limits.ARGUMENT_DEPTH + 1))


@given(OBJECTS)
def test_a_digest_ignores_the_order_of_keys(value):
    assert digest(dict(reversed(value.items()))) == digest(value)


def test_a_digest_tells_apart_what_python_calls_equal():
    assert len({digest({"a": value}) for value in (1, 1.0, True, "1")}) == 4


@given(st.text(st.characters() | st.characters(categories=["Cs"])), st.text())
def test_storable_text_encodes_and_sound_text_is_untouched(broken, sound):
    assert storable(broken).encode().decode() == storable(broken)
    assert storable(sound) == sound


@given(OBJECTS, st.floats(0, 4e9))
def test_an_event_outlives_storage_and_export(arguments, at):
    event = ev.CallPrepared(call="c", tool="t", given=arguments, arguments=arguments, digest="d")
    row = log.seal(event, 7, at, "before")

    assert repr(log.read_event(row.body)) == repr(event)
    assert log.from_json(json.loads(json.dumps(log.as_json(row)))) == row
    assert log.is_intact(row, "before")
    assert not log.is_intact(row, "another")
    assert not log.is_intact(row._replace(body=row.body.replace('"d"}', '"e"}')), "before")
