"""Tools as people write them. Loaded through SAYSO_TOOLS."""

from __future__ import annotations

from decimal import Decimal
from enum import Enum

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, Tool, tool
from pydantic import BaseModel, Field


async def coroutine(x: int):
    """A tool."""
    return x + 1


def untyped(x, y=2):
    """A tool."""
    return x * y


def open_ended(x: int, **kwargs):
    """A tool."""
    return x


@tool
def awkward_names(args: list[str], config: str, title: str, type: str):
    """A tool."""
    return f"{args}{config}{title}{type}"


@tool
def configured(x: int, config: RunnableConfig):
    """A tool."""
    return x


tools = [
    Tool("single_input", lambda text: text * 2, "A tool."),
    StructuredTool.from_function(
        lambda **given: given,
        name="dict_schema",
        description="A tool.",
        args_schema={"type": "object", "properties": {"x": {"type": "integer"}}},
    ),
    configured,
]


class Subclass(BaseTool):
    name: str = "subclass"
    description: str = "A tool."

    def _run(self, x: int, run_manager=None):
        return x


@tool(response_format="content_and_artifact")
def artifact():
    """A tool."""
    return "shown", object()


class Point(BaseModel):
    x: int


def nested(points: list[Point]):
    """A tool."""
    return points[0].x


class Letter(BaseModel):
    from_: str = Field(alias="from")


@tool(args_schema=Letter)
def aliased(from_):
    """A tool."""
    return from_


class Colour(Enum):
    RED = "red"


@tool
def rich_types(price: Decimal, ids: set[int], colour: Colour = Colour.RED):
    """A tool."""
    return f"{price!r} {{{str(sorted(ids))[1:-1]}}} {colour.name}"


@tool
def nothing(x: int | None = None):
    """A tool."""
    return x
