"""Rules, routes and reviewed tools in plain words. With a draft, they can be changed."""

import streamlit as st

from agent.core.jsontext import to_text
from agent.core.rules import Condition, Policy, Route, Rule
from agent.service import Sayso
from agent.service.rules_editing import Section, with_review, without_entry
from agent.ui.rules import forms
from agent.ui.rules.draft import Draft
from agent.ui.rules.words import EFFECTS, TESTS
from agent.ui.session import explained
from agent.ui.text import literal
from agent.views.phrases import duration


def describe(rule: Rule) -> str:
    conditions = " when " + " and ".join(map(_condition, rule.when)) if rule.when else ", always"
    notes = [
        rule.name.strip(),
        "Someone else must approve" if rule.other_approver else "",
        f"Expires after {duration(rule.expires_after)}" if rule.expires_after else "",
    ]
    note = f"  \n:gray[{literal(' · '.join(filter(None, notes)))}]" if any(notes) else ""
    return f"{EFFECTS[rule.effect]} **{literal(rule.tool)}**{conditions}{note}"


def rules(sayso: Sayso, policy: Policy, draft: Draft | None) -> None:
    if not policy.rules:
        st.write(
            "There are no rules, so every call waits for a person. A rule can let small refunds "
            "through, say, and turn large ones down."
        )
    for index, rule in enumerate(policy.rules):
        _row(describe(rule), draft, "rule", index)
    if draft and st.button("Add a rule", icon=":material/add:"):
        forms.new_rule(sayso, draft)


def routes(sayso: Sayso, policy: Policy, draft: Draft | None) -> None:
    st.write(
        "In a chat whose tool choice is **by rule**, words in the message pick the mode for that "
        "turn. The first route that matches wins, and with none it is auto."
    )
    for index, route in enumerate(policy.routes):
        _row(_route(route), draft, "route", index)
    if draft and st.button("Add a route", icon=":material/add:"):
        forms.new_route(sayso, draft)


def review(sayso: Sayso, policy: Policy, draft: Draft | None) -> None:
    st.write(
        "A person sees each result of these tools before the model does, and can pass it on, "
        "redact it or withhold it."
    )
    if draft is None:
        st.text(", ".join(policy.review) or "No tool's results are reviewed.")
        return

    def take() -> None:
        with explained():
            draft.text = with_review(draft.text, st.session_state[key])

    key, reviewed = draft.key("reviewed"), list(dict.fromkeys(policy.review))
    tools = list(dict.fromkeys([*sayso.tools.specs(), *policy.review]))
    st.multiselect("Review the results of", tools, reviewed, key=key, on_change=take)


def _row(text: str, draft: Draft | None, section: Section, index: int) -> None:
    def remove(draft: Draft, shown: str) -> None:
        with explained():
            if draft.text == shown:  # after a double click, another entry has this place
                draft.text = without_entry(shown, section, index)

    with st.container(border=True, horizontal=True, wrap=False, vertical_alignment="center"):
        st.markdown(text, width="stretch")
        if draft:
            st.button(
                "Remove",
                draft.key(f"remove-{section}-{index}"),
                on_click=remove,
                args=(draft, draft.text),
                type="tertiary",
                icon=":material/delete:",
            )


def _condition(condition: Condition) -> str:
    values = ", ".join(map(to_text, condition.values))
    return f"**{literal('.'.join(condition.path))}** {TESTS[condition.test]} **{literal(values)}**"


def _route(route: Route) -> str:
    words = " or ".join(f"“{literal(word)}”" for word in route.words)
    return f"{words} :material/arrow_forward: **{literal(route.tool_choice)}**"
