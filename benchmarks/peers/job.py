"""The model, the tool and the earlier turns that both peers are given."""

import os

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI


@tool
def multiply(a: float, b: float) -> float:
    """Multiply two numbers."""
    return a * b


model = ChatOpenAI(model="stand-in").bind_tools([multiply])


def earlier_messages() -> list[BaseMessage]:
    proposal = {"name": "multiply", "args": {"a": 3, "b": 1000}}
    return [
        message
        for n in range(int(os.environ["EARLIER_TURNS"]))
        for message in (
            HumanMessage(f"Multiply 3 with 1000, for question {n}"),
            AIMessage("", tool_calls=[{**proposal, "id": f"earlier_{n}"}]),
            ToolMessage("3000", tool_call_id=f"earlier_{n}"),
            AIMessage(f"That makes **3000**, and settles question {n}."),
        )
    ]


def bubble(message: BaseMessage) -> dict[str, str]:
    proposed = [f"`{c['name']}` with `{c['args']}`" for c in getattr(message, "tool_calls", [])]
    role = "user" if isinstance(message, HumanMessage) else "assistant"
    return {"role": role, "content": " ".join(proposed) or message.text}
