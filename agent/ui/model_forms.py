"""The forms that add a model."""

import streamlit as st

from agent.service import Sayso
from agent.ui.model_cards import KEY_NOTE
from agent.ui.session import explained
from agent.ui.text import literal

_ADDED = "models.added"


def hosted(sayso: Sayso) -> None:
    providers = sayso.models.providers
    provider = providers[
        st.selectbox("Provider", list(providers), format_func=lambda each: providers[each].title)
    ]
    # New keys give new, empty fields: a key typed for one provider never goes to the next.
    form = f"{provider.id}-{st.session_state.get(_ADDED, 0)}"
    with st.form(form, border=False):
        base_url = st.text_input(
            "Base URL", provider.base_url, key=f"url-{form}", placeholder="https://HOST/v1"
        )
        model = st.text_input(
            "Model",
            provider.default_model,
            key=f"name-{form}",
            placeholder="Leave empty and check, to list them",
        )
        instead = f"Or set {provider.key_variable} in .env" if provider.key_variable else "Optional"
        key = st.text_input(
            "API key", key=f"key-{form}", type="password", placeholder=instead, autocomplete="off"
        )
        st.caption(KEY_NOTE)
        with st.container(horizontal=True):
            connect = st.form_submit_button("Connect", type="primary")
            check = st.form_submit_button("Check connection")
    with explained():
        if check:
            with st.spinner("Asking the model…"):
                report = sayso.models.check(provider.id, model, base_url, key)
            st.success(literal(report), icon=":material/check_circle:")
        if connect:
            sayso.models.connect(provider.id, model, base_url, key)
            _start_afresh()


def local(sayso: Sayso) -> None:
    with st.form(f"local-{st.session_state.get(_ADDED, 0)}", border=False):
        source = st.text_input("File or hub name", placeholder="OWNER/REPO/FILE.gguf")
        st.caption(
            "Any chat model in GGUF form: a file's path on the machine that runs Sayso, or its "
            "name on Hugging Face. A download that is cut off goes on where it stopped."
        )
        add = st.form_submit_button("Add and load", type="primary")
    if add and not source.strip():
        st.warning("Type a file's path or a hub name first.")
    elif add:
        with explained():
            sayso.models.add_local(source)
            _start_afresh()


def _start_afresh() -> None:
    st.session_state[_ADDED] = st.session_state.get(_ADDED, 0) + 1
    st.rerun()
