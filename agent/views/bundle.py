"""The file that conversations travel in: writing it, reading it and verifying it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import ValidationError

from agent.core.errors import IllegalEvent, SaysoError
from agent.core.events import Event
from agent.core.fold import apply
from agent.core.jsontext import Json, to_text
from agent.core.log import FORMAT, Row, as_json, from_json, is_intact, read_event
from agent.core.state import State
from agent.core.values import CONVERSATION_ID, Value

KIND = "sayso"


class TourInfo(Value):
    title: str
    summary: str = ""
    voice: Literal["recorded", "scripted"] = "recorded"
    captions: dict[str, str] = {}
    """By moment: `start`, `pending`, `pending:TOOL`, `turn:N`, `ran`, `rejected` or `end`."""


@dataclass(frozen=True)
class Verified:
    id: str
    written: list[tuple[Row, Event]]
    state: State


@dataclass(frozen=True)
class Bundle:
    conversations: list[Verified]
    tour: TourInfo | None = None


def write_bundle(logs: Mapping[str, Sequence[Row]], tour: TourInfo | None = None) -> str:
    """JSON with one event a line, so that it reads and diffs well."""
    heading: Json = {"format": KIND, "version": FORMAT}
    if tour:
        heading["tour"] = tour.model_dump()
    parts = [
        _open({"id": name, "head": rows[-1].hash}, "events", [to_text(as_json(r)) for r in rows])
        for name, rows in logs.items()
    ]
    return _open(heading, "conversations", parts) + "\n"


def read_bundle(text: str, name: str) -> Bundle:
    """Refuses a file unless every chain is whole and every execution was approved."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise SaysoError(f"{name} is not whole JSON ({error}). Export it again.") from None
    if not isinstance(document, dict) or document.get("format") != KIND:
        raise SaysoError(
            f"{name} is not a Sayso file. Make one with: sayso export ID --format json"
        )
    if document.get("version") != FORMAT:
        raise SaysoError(
            f"{name} has format {document.get('version')!a}, and this Sayso reads {FORMAT}. "
            "Upgrade Sayso to open it."
        )
    try:
        conversations = [_verify(each, name) for each in document["conversations"]]
        tour = TourInfo.model_validate(document["tour"]) if "tour" in document else None
        if not conversations or len({each.id for each in conversations}) < len(conversations):
            raise ValueError
    except (KeyError, TypeError, ValueError):
        raise SaysoError(f"{name} is damaged: a part of it is missing. Export it again.") from None
    return Bundle(conversations, tour)


def _open(fields: Json, key: str, items: Sequence[str]) -> str:
    return f'{to_text(fields)[:-1]}, "{key}": [\n' + ",\n".join(items) + "\n]}"


def _verify(conversation: Json, name: str) -> Verified:
    if not CONVERSATION_ID.fullmatch(conversation["id"]) or not conversation["events"]:
        raise ValueError
    state, written = State(), []
    for number, entry in enumerate(conversation["events"], 1):
        try:
            row = from_json(entry)
            if not is_intact(row, state.head):
                raise IllegalEvent(
                    "its hash does not match: it was changed, or one before it is gone"
                )
            event = read_event(row.body)
            state = apply(state, row, event)
        except (
            IllegalEvent,
            ValidationError,
            KeyError,
            TypeError,
            ValueError,
            AttributeError,
            OverflowError,
        ) as error:
            why = (
                error if isinstance(error, IllegalEvent) else "it is not an event that Sayso knows"
            )
            kind = entry.get("type") if isinstance(entry, dict) else None
            raise SaysoError(
                f"{name} fails verification at event {number} ({kind!a}) of conversation "
                f"{conversation['id']}: {why}."
            ) from None
        written.append((row, event))
    if conversation["head"] != state.head:
        raise SaysoError(
            f"{name} fails verification at event {state.seq + 1} of conversation "
            f"{conversation['id']}: the log ends before the head that the file names."
        )
    return Verified(conversation["id"], written, state)
