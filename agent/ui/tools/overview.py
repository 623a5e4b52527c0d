"""The top of the Tools page: the totals, and whatever needs attention."""

from pathlib import Path

import streamlit as st

from agent.service import Sayso
from agent.service.toolbox import schema_tokens
from agent.ui.session import explained
from agent.ui.text import literal
from agent.ui.tools.catalogue import Catalogue
from agent.views.phrases import count

POLL_SECONDS = 0.5
MOST_PROBLEMS = 5
HOW_TO_ADD = """\
# Python files or folders
SAYSO_TOOLS=my_tools.py
# The mcpServers file that you use elsewhere
SAYSO_MCP=mcp.json
# An OpenAPI service, and its key
SAYSO_OPENAPI=shop=openapi.yaml
SAYSO_API_SHOP_KEY=…"""


def heading(catalogue: Catalogue) -> None:
    st.html(Path(__file__).with_name("tools.css"))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Tools", anchor=False)
        if catalogue.is_admin:
            with st.popover("Add your own", icon=":material/add:"):
                st.write("Name them in `.env`, and start Sayso again.")
                st.code(HOW_TO_ADD, "ini")
            st.button("Reload", icon=":material/refresh:", on_click=_reload, args=[catalogue.sayso])
    on = [spec for name, spec in catalogue.specs.items() if name in catalogue.on]
    tools, sources = (
        count(len(catalogue.specs), "tool"),
        count(len(catalogue.sources), "source"),
    )
    st.caption(
        f"{tools} from {sources}. A new chat switches on {len(on)}, which add about "
        f"{schema_tokens(on):,} tokens to each request."
    )


def alerts(catalogue: Catalogue) -> None:
    for source in (each for each in catalogue.sources if each.problems):
        what = "is not working" if source.down else "has loaded in part"
        lines = [literal(each) for each in source.problems[:MOST_PROBLEMS]]
        if unlisted := len(source.problems[MOST_PROBLEMS:]):
            lines.append(f"And {unlisted} more.")
        (st.error if source.down else st.warning)(
            f"**{literal(source.name)} {what}.** " + "  \n".join(lines),
            icon=":material/error:" if source.down else ":material/warning:",
        )
    if changed := list(catalogue.changed):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(
                f"**{count(len(changed), 'tool')} changed.** Each is marked below, with what "
                "differs. Earlier cards and allowances do not cover a changed tool.",
                icon=":material/difference:",
            )
            if catalogue.is_admin and len(changed) > 1 and st.button("Accept all"):
                catalogue.sayso.tools.accept(*changed)
                st.rerun()


def follow_loading(catalogue: Catalogue) -> None:
    if loading := sum(source.loading for source in catalogue.sources):
        _poll(catalogue.sayso, loading)


@st.fragment(run_every=POLL_SECONDS)
def _poll(sayso: Sayso, loading: int) -> None:
    with explained():
        if sum(source.loading for source in sayso.tools.sources()) != loading:
            st.rerun()


def _reload(sayso: Sayso) -> None:
    with explained():
        sayso.tools.reload()
        st.toast("The sources are being read again.", icon=":material/refresh:")
