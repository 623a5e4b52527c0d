"""The Lab: how a model uses tools, in numbers."""

import streamlit as st

from agent.ui.lab import compare, history, suites, tune
from agent.ui.session import explained

TABS = {"Compare": compare, "Tune": tune, "Suites": suites, "Runs": history}

st.title("Lab", anchor=False)
st.caption("Measure how a model uses tools. The Lab stops at the proposal, so no tool runs here.")
tabs = st.tabs(list(TABS), key="tab", on_change="rerun", bind="query-params")
for tab, part in zip(tabs, TABS.values(), strict=True):
    if tab.open:
        with tab, explained():
            part.show()
