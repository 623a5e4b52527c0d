"""The job that is timed: a question, a proposal, its approval, and an answer."""

import itertools
from typing import Any

from agent.service import Chat
from tests.support.provider import Reply, call, calls

_ids = itertools.count()


def question(number: int) -> str:
    return f"Multiply 3 with 1000, for question {number}"


def answer_ending(number: int | str) -> str:
    return f"settles question {number}."


def instant_reply(request: dict[str, Any]) -> Reply:
    messages = request["messages"]
    if messages[-1]["role"] != "tool":
        return calls(call("multiply", id=f"call_{next(_ids)}", a=3, b=1000))
    return Reply(f"That makes **3000**, and {answer_ending(messages[-3]['content'].split()[-1])}")


def propose(chat: Chat, text: str, **settings: Any) -> None:
    chat.send(text, **settings)
    assert chat.wait(60).waiting_calls


def approve(chat: Chat) -> None:
    [waiting] = chat.state().waiting_calls
    chat.approve(waiting.id, waiting.card.digest)
    turn = chat.wait(60).turn
    assert "3000" in turn.answer.text and turn.calls[0].output == "3000"


def grow(chat: Chat, turns: int) -> None:
    """Take a conversation through gated turns until it has so many."""
    for number in range(len(chat.state().turns), turns):
        propose(chat, question(number))
        approve(chat)
