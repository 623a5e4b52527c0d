import streamlit as st

from agent.ui.live import mount
from agent.ui.session import current_chat

mount("timeline", c=current_chat().id, call=st.query_params.get("call", ""))
