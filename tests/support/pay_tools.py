"""Tools that count their effects in a file beside this one. `Bank` installs a copy for a test."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Annotated

from langchain_core.tools import InjectedToolCallId, tool

from agent.tools.hidden import FromResult

_HERE = Path(__file__).parent
_KEY_IN_URL = "https://api.example.com/v1/rates?api_key=hunter2hunter2hunter2"


def _record(call, tool, **arguments):
    """One unbuffered append, so that it outlives a kill in the next instant."""
    line = json.dumps({"call": call, "tool": tool, "arguments": arguments}) + "\n"
    file = os.open(_HERE / "effects.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    os.write(file, line.encode())
    os.close(file)


@tool
def pay(
    to: str, amount: float, call: Annotated[str, InjectedToolCallId], dry_run: bool = False
) -> str:
    """Pay someone."""
    _record(call, "pay", to=to, amount=amount, dry_run=dry_run)
    while (_HERE / "hold").exists():
        time.sleep(0.005)
    return f"Paid {amount} to {to}."


@tool
def ping(call: Annotated[str, InjectedToolCallId]) -> str:
    """Take no parameters."""
    _record(call, "ping")
    return "pong"


@tool
def get_fee() -> float:
    """Look up the fee."""
    return 2.5


@tool
def charge(
    to: str, fee: Annotated[float, FromResult("get_fee")], call: Annotated[str, InjectedToolCallId]
) -> str:
    """Charge someone the fee."""
    _record(call, "charge", to=to, fee=fee)
    return f"Charged {fee} to {to}."


@tool
def echo(text: str) -> str:
    """Return the text."""
    return text


@tool
def misbehave(how: str):
    """Go wrong in the given way."""
    if how == "raise":
        raise RuntimeError("the ledger is on fire")
    if how == "leak":
        raise RuntimeError(f"403 Forbidden for url: {_KEY_IN_URL}")
    if how == "exit":
        sys.exit(3)
    if how == "hang":
        time.sleep(3600)
    if how == "huge":
        return "x" * 50_000_000
    return b"\xff\x00\xfe" if how == "bytes" else "half \ud83d a pair"
