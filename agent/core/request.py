"""A model request, in the form that the views build and the models send."""

import secrets
import string
from collections.abc import Sequence
from dataclasses import dataclass, field

from agent.core.jsontext import Json
from agent.core.values import Settings, ToolSpec


@dataclass(frozen=True)
class ModelRequest:
    messages: Sequence[Json]
    """In the Chat Completions form. Shared with a cache: copy before changing one."""
    tools: Sequence[ToolSpec] = ()
    tool_choice: str = "auto"
    settings: Settings = field(default_factory=Settings)
    without_result: frozenset[str] = frozenset()
    """This turn's calls that gave no result. The wire format has no field for that."""


def new_id(length: int = 9) -> str:
    return "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(length))
