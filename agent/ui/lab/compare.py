"""One prompt, or one point of a chat, asked in several ways."""

from collections.abc import Callable

import streamlit as st

from agent.core.jsontext import Json
from agent.core.values import Wording
from agent.lab.cases import Case
from agent.lab.runs import Plan
from agent.ui.lab import launch, report
from agent.ui.session import current, explained
from agent.ui.text import literal
from agent.views.phrases import count
from agent.views.visible import reveal

TAB = "compare"
EXAMPLE = "What time is it in Tokyo?"
Ways = dict[str, Json]
"""Each variant's label, and the settings in which it differs."""


def show() -> None:
    lab = current().lab
    with st.container(border=True):
        case, settings = _point_of_chat() or _typed_prompt()
        tools = [tool.name for tool in lab.variant("", tools=settings.get("tools")).tools]
        with st.container(horizontal=True, gap="medium"):
            varied = st.segmented_control(
                "Vary",
                list(VARIED),
                default="Modes",
                required=True,
                key="compare-vary",
                persist_state="session",
            )
            with st.container():
                ways = VARIED[varied](tools)

        def plan(chosen: launch.Sampling) -> Plan:
            shared = settings | chosen.settings
            variants = [lab.variant(label, **shared | own) for label, own in ways.items()]
            return lab.plan(f"{varied}: {case.prompt}", variants, [case], chosen.samples)

        launch.controls(TAB, "Compare", plan, samples=5, pick_model=varied != "Models")
    if run_id := launch.started(TAB):
        report.show(run_id, TAB)
    else:
        st.caption(
            "Why did it not call your tool? Ask the same thing in several ways, and see which "
            "calls each way brings, how often, and at what cost."
        )


def _typed_prompt() -> tuple[Case, Json]:
    prompt = st.text_area(
        "Prompt", EXAMPLE, height=68, key="compare-prompt", persist_state="session"
    )
    return Case.of_prompt("prompt", prompt), {}


def _point_of_chat() -> tuple[Case, Json] | None:
    conversation, turn = st.query_params.get("c"), st.query_params.get("turn", "")
    if not (conversation and turn):
        return None
    with explained():
        chat, number = current().chat(conversation), int(turn[:9]) if turn.isdecimal() else 0
        case = current().lab.case_at(chat, number)
        then = chat.state().turns[number - 1].rounds[0]
        with st.container(horizontal=True, vertical_alignment="center"):
            earlier = count(len(case.messages) - 1, "earlier message")
            st.caption(f"Turn {number} of your chat, with its tools and {earlier}")
            if st.button("Type a prompt instead", type="tertiary", icon=":material/edit:"):
                del st.query_params["turn"]
                st.rerun()
        st.code(reveal(case.prompt, prose=True), language=None, wrap_lines=True)
        known = current().tools.specs()
        kept = then.settings.model_dump(include={"parallel", "strict", "temperature", "max_tokens"})
        return case, kept | {"tools": [tool.name for tool in then.tools if tool.name in known]}
    return None


def _modes(tools: list[str]) -> Ways:
    free = ["auto", "any", "none"]
    with st.container(horizontal=True, gap="medium"):
        modes = st.pills(
            "tool_choice",
            free,
            selection_mode="multi",
            default=free,
            key="compare-modes",
            help="auto: the model decides. any: it must call a tool. none: it must not.",
            persist_state="session",
        )
        named = st.multiselect(
            "And these named tools",
            tools,
            tools[:1],
            key="compare-named",
            width=340,
            max_selections=5,
            persist_state="session",
        )
    return {mode: {"tool_choice": mode} for mode in [*modes, *named]}


def _models(tools: list[str]) -> Ways:
    titles = launch.model_titles()
    ready = [model.id for model in current().models.all() if not model.download]
    picked = st.multiselect(
        "Models",
        titles,
        ready[:2],
        format_func=titles.__getitem__,
        key="compare-models",
        help="Connect more on the Models page.",
        persist_state="session",
    )
    return {name: {"model": name} for name in picked}


def _tool_sets(tools: list[str]) -> Ways:
    known = list(current().tools.specs())
    return {
        label: {
            "tools": st.multiselect(
                label, known, start, key=f"compare-{label}", persist_state="session"
            )
        }
        for label, start in (("Set A", tools), ("Set B", tools[:2]))
    }


def _wordings(tools: list[str]) -> Ways:
    name = st.selectbox("Tool", tools, key="compare-tool", persist_state="session")
    if name is None:
        return {}
    st.caption(literal(f"As it is: {current().tools.specs()[name].description}"))
    ways: Ways = {"As it is": {}}
    for column, label in zip(st.columns(2), ("Wording B", "Wording C"), strict=True):
        text = column.text_area(
            label,
            placeholder="Another description",
            key=f"compare-{name}-{label}",
            height=68,
            persist_state="session",
        )
        if text.strip():
            ways[label] = {"wording": {name: Wording(description=text)}}
    return ways


VARIED: dict[str, Callable[[list[str]], Ways]] = {
    "Modes": _modes,
    "Models": _models,
    "Tool sets": _tool_sets,
    "Wordings": _wordings,
}
