"""The gated chat in Chainlit. Nothing is stored."""

import chainlit as cl
from job import bubble, earlier_messages, model, multiply
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage


@cl.on_chat_start
async def show_earlier_turns() -> None:
    cl.user_session.set("history", history := earlier_messages())
    for each in map(bubble, history):
        await cl.Message(each["content"], type=f"{each['role']}_message").send()


async def respond(history: list[BaseMessage]) -> AIMessage:
    shown, whole = cl.Message(""), None
    async for piece in model.astream(history):
        whole = whole + piece if whole else piece
        await shown.stream_token(piece.text)
    if whole.text:
        await shown.send()
    history.append(whole)
    return whole


@cl.on_message
async def on_message(message: cl.Message) -> None:
    history = cl.user_session.get("history")
    history.append(HumanMessage(message.content))
    while (reply := await respond(history)).tool_calls:
        button = cl.Action(name="approve", id="approve", label="Approve", payload={})
        if not await cl.AskActionMessage(bubble(reply)["content"], [button], timeout=600).send():
            return
        for result in map(multiply.invoke, reply.tool_calls):
            history.append(result)
            await cl.Message(result.text).send()
