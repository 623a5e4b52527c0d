"""Outside text stays text."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.events import ModelReplied
from agent.ui.live.draft import paragraphs
from agent.ui.live.view import template
from agent.views.phrases import reply_text
from agent.views.visible import reveal

MARKS = st.lists(
    st.sampled_from(
        [*"![]()<>`*_#\\&\"' \n|-:a", "\n\n", "```", "http://x/y", "<img src=x>", "1. "]
    )
).map("".join)
HARMLESS = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s strong table tbody td th"


def prose(text):
    return str(template("parts.html").prose(text))


@given(MARKS)
def test_markdown_makes_no_tag_that_fetches_or_runs(text):
    assert set(re.findall(r"<(\w+)", prose(text))) <= {*HARMLESS.split(), "thead", "tr", "ul"}


@pytest.mark.parametrize(
    "text",
    ["__init__.py", "$HOME/$USER", ":green-badge[Approved]", "![x](http://h/p?d=1)", "a -- b"],
)
def test_text_that_only_looks_like_markup_is_shown_as_written(text):
    assert prose(text) == f"<p>{text}</p>\n"


def test_a_link_cannot_run_a_script():
    assert "<a" not in prose("[x](javascript:alert(1))")


@given(MARKS)
def test_a_draft_is_split_without_loss(text):
    assert "".join(paragraphs(text)) == text


def test_a_draft_is_not_split_within_code_or_a_list():
    text = "One\n\n```\na\n\nb\n```\n\nTwo\n\n1. a\n\n2. b"
    assert paragraphs(text) == ["One\n\n", "```\na\n\nb\n```\n\n", "Two\n\n1. a\n\n2. b"]


@given(st.text(st.characters(categories=["Cc"]) | st.sampled_from("\u202e\u2066\u200b\U000e0041")))
def test_nothing_invisible_is_left(text):
    assert reveal(text).replace("\n", "").replace("\t", "").isprintable()


def test_prose_keeps_the_joiners_that_emoji_need():
    assert reveal("👩\u200d🔬\u202e", prose=True) == "👩\u200d🔬⟨U+202E⟩"


@pytest.mark.parametrize(
    ("voice", "shown"), [("app", "a: 1 · b: x"), ("model", '{"a": 1, "b": "x"}')]
)
def test_only_saysos_own_account_of_a_result_is_reworded(voice, shown):
    reply = ModelReplied(text='Result:\n\n    {"a": 1, "b": "x"}', voice=voice)
    assert reply_text(reply) == f"Result:\n\n    {shown}"
