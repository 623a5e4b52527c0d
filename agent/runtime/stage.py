"""What a conversation plays against: the real tools and models, or a tour's recording."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from agent.config import Config
from agent.core import limits
from agent.core.state import State
from agent.core.values import Settings, ToolSpec
from agent.models.reply import Model
from agent.runtime.connections import Connections
from agent.runtime.rulebook import Rulebook, Rules
from agent.tools.registry import Registry
from agent.tools.tool import Tool

PATIENCE_SECONDS = 30
HOSTED_BUDGET = 400_000  # bytes of history: about 100,000 tokens
LOCAL_BUDGET = 6_000


@dataclass(frozen=True)
class Casting:
    """The model that will answer."""

    name: str
    history_budget: int = HOSTED_BUDGET


class Stage(Protocol):
    def bound(self, settings: Settings) -> Sequence[ToolSpec]: ...

    def tool(self, state: State, name: str) -> Tool | None: ...

    def secret(self, variable: str) -> str: ...

    def rules(self) -> Rules: ...

    def casting(self, settings: Settings) -> Casting: ...

    def model(self, state: State, name: str, owner: str) -> Model: ...


@dataclass(frozen=True)
class LiveStage:
    config: Config
    registry: Registry
    rulebook: Rulebook
    connections: Connections

    def bound(self, settings: Settings) -> Sequence[ToolSpec]:
        names = self.default_tools() if settings.tools is None else settings.tools
        tools = self._with(names)
        return [tools[name].spec for name in names if name in tools]

    def default_tools(self) -> list[str]:
        """Every source that fits in a request, whole."""
        self.registry.tools()
        names: list[str] = []
        for source in self.registry.health():
            if len(names) + len(source.tools) <= limits.BOUND_TOOLS:
                names += source.tools
        return names

    def tool(self, state: State, name: str) -> Tool | None:
        return self._with([name]).get(name)

    def secret(self, variable: str) -> str:
        return self.config.get(variable)

    def rules(self) -> Rules:
        return self.rulebook.current()

    def casting(self, settings: Settings) -> Casting:
        connection = self.connections.resolve(settings.model)
        return Casting(connection.id, LOCAL_BUDGET if connection.is_local else HOSTED_BUDGET)

    def model(self, state: State, name: str, owner: str) -> Model:
        return self.connections.model(self.connections.resolve(name), owner)

    def _with(self, names: Sequence[str]) -> Mapping[str, Tool]:
        """The tools, after waiting for slow sources only if one of these is still missing."""
        tools = self.registry.tools()
        return tools if all(n in tools for n in names) else self.registry.tools(PATIENCE_SECONDS)
