"""Text from a user, a model or a tool, made safe for Streamlit's Markdown."""

import re

import streamlit as st

from agent.views.visible import reveal

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")


def literal(text: str) -> str:
    """For labels, captions and alerts, which all read Markdown. `st.text` and `st.code` do not.

    Streamlit rewrites emoji codes, arrows and addresses after it has read the escapes, so a
    directive holds each mark apart from its neighbours.
    """
    marked = _PUNCTUATION.sub(_escaped, reveal(text, prose=True))
    return marked.replace("\n", "  \n")


def _escaped(found: re.Match[str]) -> str:
    mark = f"\\{found[0]}"
    return f"{mark}:color[]" if found[0] in ":-<>@" else mark


def problem(text: str) -> None:
    st.error(literal(text), icon=":material/error:")
