"""What surrounds every page: sign-in, navigation and the list of conversations."""

from pathlib import Path

import streamlit as st

from agent.ui import signin
from agent.ui.live import mount
from agent.ui.process import operator
from agent.ui.session import current, current_chat, explained, sit

HERE = Path(__file__).parent
ICONS = {
    "chat": "forum",
    "timeline": "timeline",
    "present": "slideshow",
    "inbox": "inbox",
    "tools": "build",
    "rules": "gavel",
    "lab": "science",
    "models": "memory",
    "team": "group",
    "compare": "compare",
}


def run(pages: Path) -> None:
    st.set_page_config("Sayso", HERE / "mark.svg", layout="wide", initial_sidebar_state=264)
    with explained():
        sit(signin.identify(operator()))
        page = st.navigation(_pages(pages), position="top")
        st.logo(HERE / "logo.svg", icon_image=HERE / "mark.svg", size="large")
        st.html(HERE / "frame.css")
        with st.sidebar, explained():
            mount("conversations", c=current_chat().id)
        with st.sidebar:
            signin.account()
        page.run()


def _pages(folder: Path) -> list[st.Page]:
    sayso = current()
    person = sayso.person
    listed = {
        "compare": False,
        "inbox": not sayso.alone and person.is_at_least("member"),
        "team": not sayso.alone and person.is_at_least("admin"),
        "lab": person.is_at_least("member"),
    }
    return [
        st.Page(
            folder / f"{name}.py",
            title=name.capitalize(),
            icon=f":material/{icon}:",
            default=name == "chat",
            visibility="visible" if listed.get(name, True) else "hidden",
        )
        for name, icon in ICONS.items()
    ]
