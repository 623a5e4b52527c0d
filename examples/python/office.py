"""One tool in each form that `bind_tools` takes.

SAYSO_TOOLS=examples/python/office.py sayso
"""

import asyncio
import hashlib
import hmac
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from langchain_core.tools import ArgsSchema, BaseTool, tool
from pydantic import BaseModel, Field

from agent.core.values import Change, Preview
from agent.tools.hidden import FromResult, FromSecret

NOTES = Path("notes.txt")


def _notes() -> list[str]:
    return NOTES.read_text("utf-8").splitlines() if NOTES.exists() else []


@tool
def add_note(text: Annotated[str, "One line."]) -> str:
    """Add a line to notes.txt."""
    with NOTES.open("a", encoding="utf-8") as file:
        print(text, file=file)
    return f"Added note {len(_notes())}."


def _preview_note(arguments: dict[str, str]) -> Preview:
    count = len(_notes())
    lines = Change(label="Lines", before=str(count), after=str(count + 1))
    return Preview(title=str(NOTES.absolute()), changes=(lines,), text=arguments["text"])


add_note.metadata = {"preview": _preview_note}


@tool
async def read_notes() -> str:
    """Read notes.txt."""
    return "\n".join(await asyncio.to_thread(_notes)) or "There are no notes."


@tool
def sign_notes(
    notes: Annotated[str, FromResult("read_notes")],
    key: Annotated[str, FromSecret("NOTES_SIGNING_KEY")],
) -> str:
    """Sign the notes that read_notes gave."""
    return hmac.new(key.encode(), notes.encode(), hashlib.sha256).hexdigest()


def days_between(start: date, end: date) -> int:
    """Count the days from one date to another.

    Args:
        start: The earlier date.
        end: The later date.
    """
    return (end - start).days


class Passage(BaseModel):
    text: str = Field(description="The text to count.")


class CountWords(BaseTool):
    name: str = "count_words"
    description: str = "Count the words in a text."
    args_schema: ArgsSchema | None = Passage

    def _run(self, text: str) -> int:
        return len(text.split())


# These two have no code, so the person answers in their place.
class BookRoom(BaseModel):
    """Ask the front desk for a meeting room."""

    people: int = Field(ge=1, le=40, description="How many will come.")
    floor: Literal["ground", "first", "roof"] = "ground"


ask_manager = {
    "type": "function",
    "function": {
        "name": "ask_manager",
        "description": "Ask the manager a question.",
        "parameters": {
            "type": "object",
            "properties": {"question": {"type": "string"}},
            "required": ["question"],
        },
    },
}
