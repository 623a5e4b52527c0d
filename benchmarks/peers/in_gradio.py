"""The gated chat in Gradio. The history stays on the server, and nothing is stored."""

from collections.abc import Iterator
from typing import Any

import gradio as gr
from job import bubble, earlier_messages, model, multiply
from langchain_core.messages import BaseMessage, HumanMessage


def respond(history: list[BaseMessage]) -> Iterator[tuple[Any, ...]]:
    shown, whole = list(map(bubble, history)), None
    for piece in model.stream(history):
        whole = whole + piece if whole else piece
        if piece.text:
            yield [*shown, bubble(whole)], gr.update(visible=False), gr.skip()
    history.append(whole)
    if whole.tool_calls:
        yield [*shown, bubble(whole)], gr.update(visible=True), ""


def on_message(text: str, history: list[BaseMessage]) -> Iterator[tuple[Any, ...]]:
    history.append(HumanMessage(text))
    yield from respond(history)


def on_approval(history: list[BaseMessage]) -> Iterator[tuple[Any, ...]]:
    history.extend(map(multiply.invoke, history[-1].tool_calls))
    yield from respond(history)


with gr.Blocks() as app:
    history = gr.State(earlier_messages())
    outputs = [
        gr.Chatbot(list(map(bubble, history.value))),
        approve := gr.Button("Approve", visible=False, elem_id="approve"),
        box := gr.Textbox(label="Message", elem_id="message"),
    ]
    box.submit(on_message, [box, history], outputs, show_progress="hidden")
    approve.click(on_approval, history, outputs, show_progress="hidden")

app.launch(ssr_mode=False)
