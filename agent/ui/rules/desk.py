"""The Rules page's layout: an admin's draft beside its dry run, or the rules to read."""

from pathlib import Path

import streamlit as st

from agent.core.errors import SaysoError
from agent.core.rules import Policy
from agent.service import Sayso
from agent.ui.rules import draft as drafts
from agent.ui.rules import entries, trial
from agent.ui.rules.draft import Draft
from agent.ui.session import explained
from agent.ui.text import literal, problem

ORDER = "Deny beats ask, ask beats allow, and a call that no rule covers waits for a person."
PARTS = {"Rules": entries.rules, "Routes": entries.routes, "Result review": entries.review}


def for_reading(sayso: Sayso) -> None:
    st.title("Rules", anchor=False)
    st.caption(f"{ORDER} Only an admin changes the rules.")
    _standing(sayso)
    if not sayso.rules.problem():
        for tab, draw in zip(st.tabs(list(PARTS)), PARTS.values(), strict=True):
            with tab:
                draw(sayso, sayso.rules.policy(), None)


def for_editing(sayso: Sayso) -> None:
    draft = Draft.of(sayso)
    policy, mistake = _read(sayso, draft)
    st.html(Path(__file__).with_name("rules.css"))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Rules", anchor=False)
        saving = drafts.buttons(draft)
    st.caption(ORDER)
    editor, dry_run = st.columns([3, 2], gap="large")
    # One container, so that a message that comes or goes does not reset the tabs below it.
    with editor.container():
        if saving and policy:
            drafts.save(sayso, draft)
        _standing(sayso)
        if draft.unsaved and mistake:
            problem(f"This draft cannot be saved. {mistake}")
        elif draft.unsaved:
            st.info("This is a draft. It applies once you save it.", icon=":material/edit:")
    with editor:
        _tabs(sayso, draft, policy)
    with dry_run.container(border=True, key="dry-run-panel"), explained():
        st.header("Dry run", anchor=False)
        if policy and policy.rules:
            trial.show(sayso, draft.text)
        elif policy:
            st.write("Add a rule, and this shows what it would have done to past calls.")
        else:
            st.write("Mend the rules to see what they would have done.")


def _read(sayso: Sayso, draft: Draft) -> tuple[Policy | None, str]:
    try:
        return sayso.rules.check(draft.text), ""
    except SaysoError as error:
        return None, str(error)


def _standing(sayso: Sayso) -> None:
    if mistake := sayso.rules.problem():
        st.error(
            f"**No call can be approved until the rules are mended.**  \n{literal(mistake)}",
            icon=":material/error:",
        )
    if notice := sayso.rules.notice():
        st.warning(literal(notice), icon=":material/warning:")


def _tabs(sayso: Sayso, draft: Draft, policy: Policy | None) -> None:
    if not policy:
        st.session_state["rules-tab"] = "As text"
    *parts, text = st.tabs([*PARTS, "As text"], key="rules-tab", on_change="rerun")
    for tab, draw in zip(parts, PARTS.values(), strict=True):
        if policy:
            with tab:
                draw(sayso, policy, draft)
    with text:
        drafts.text_box(sayso, draft)
