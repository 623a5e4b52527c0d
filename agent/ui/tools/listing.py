"""The tools by source, to search and to pick from."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from agent.core import limits
from agent.service.toolbox import schema_tokens
from agent.tools.registry import BUILT_IN, Health
from agent.ui.session import explained, open_chat
from agent.ui.text import literal
from agent.ui.tools.catalogue import Catalogue
from agent.views.phrases import count

OPEN_UP_TO = 25
LISTED = 50


def pick(catalogue: Catalogue) -> str | None:
    """Draw the list. Returns the chosen tool, which the address holds too."""
    search = st.text_input(
        "Search the tools",
        placeholder="Search names and descriptions",
        type="search",
        live=True,
        label_visibility="collapsed",
    ).strip()
    own_first = sorted(catalogue.sources, key=lambda source: source.kind == BUILT_IN)
    groups = [(source, catalogue.matching(source, search)) for source in own_first]
    found = [name for _, names in groups for name in names]
    chosen = st.query_params.get("tool")
    if chosen not in found:
        chosen = next(
            (name for name in found if name in catalogue.changed), next(iter(found), None)
        )
    with st.container(key="tool-list", gap="xsmall"):
        for place, (source, names) in enumerate(groups):
            if names or not search:
                with _group(source, names, opened=chosen in names or len(found) <= OPEN_UP_TO):
                    _contents(catalogue, source, names, chosen, f"{place}-{search}")
    if not found:
        st.caption("No tool matches. Try fewer words.")
    return chosen


def _group(source: Health, names: list[str], opened: bool) -> DeltaGenerator:
    icon, state = _state(source, len(names))
    label = f"**{literal(source.name)}** &nbsp; {state}"
    return st.expander(label, opened and bool(names), icon=f":material/{icon}:")


def _contents(
    catalogue: Catalogue, source: Health, names: list[str], chosen: str | None, key: str
) -> None:
    if not names:
        st.caption(f"{source.kind} · its tools appear here once it has loaded")
        return
    tokens = schema_tokens(catalogue.specs[name] for name in names)
    st.caption(f"{source.kind} · about {tokens:,} tokens")
    if not catalogue.on.intersection(source.tools):
        st.caption(
            f"Off in new chats, since a request carries up to {limits.BOUND_TOOLS} tools. "
            "Search for the ones that you need, and chat with those."
        )
    _choices(catalogue, source, names, chosen, f"choice-{key}")
    if catalogue.can_chat and st.button(
        "Chat with only these", f"chat-{key}", icon=":material/forum:", type="tertiary"
    ):
        with explained():
            chat = catalogue.sayso.chat()
            chat.configure(tools=names)
            open_chat(chat.id)


def _choices(
    catalogue: Catalogue, source: Health, names: list[str], chosen: str | None, key: str
) -> None:
    def label(name: str) -> str:
        return literal(name) + (" :orange-badge[Changed]" if name in catalogue.changed else "")

    def choose() -> None:
        st.query_params["tool"] = st.session_state[key]

    whole = len(names) <= LISTED or st.session_state.get(f"all-{key}")
    listed = [name for place, name in enumerate(names) if whole or place < LISTED or name == chosen]
    # One choice spans every source's group.
    st.session_state[key] = chosen if chosen in names else None
    st.radio(
        f"Tools of {literal(source.name)}",
        listed,
        None,
        label,
        key,
        on_change=choose,
        label_visibility="collapsed",
        width="stretch",
    )
    if len(names) > LISTED:
        st.toggle(f"Show all {len(names)}", key=f"all-{key}")


def _state(source: Health, found: int) -> tuple[str, str]:
    if source.loading:
        return "hourglass_top", ":shimmer[Loading]"
    if source.down:
        return "error", ":red[Not working]"
    part = f"{found} of " if found < len(source.tools) else ""
    return "warning" if source.problems else "check_circle", part + count(len(source.tools), "tool")
