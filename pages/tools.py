import streamlit as st

from agent.ui.session import current
from agent.ui.tools import detail, listing, overview
from agent.ui.tools.catalogue import Catalogue

catalogue = Catalogue.of(current())
overview.heading(catalogue)
with st.container():
    overview.alerts(catalogue)
left, right = st.columns([2, 3], gap="medium")
with left:
    chosen = listing.pick(catalogue)
with right:
    if chosen:
        detail.show(catalogue, chosen)
overview.follow_loading(catalogue)
