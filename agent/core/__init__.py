"""Events, state and the next step. Pure: no I/O, clock, LangChain or Streamlit."""
