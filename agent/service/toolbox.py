"""The tools, their sources and their wording."""

from collections.abc import Mapping
from dataclasses import dataclass

from agent.core.values import ToolSpec, Wording
from agent.runtime.engine import WORDING
from agent.runtime.stage import PATIENCE_SECONDS
from agent.service.caller import Caller
from agent.tools.registry import Health

ACCEPTED = "accepted tool"


@dataclass(frozen=True)
class Toolbox:
    caller: Caller

    def specs(self, wait_for_all: bool = False) -> Mapping[str, ToolSpec]:
        self.caller.require("viewer", "see the tools")
        tools = self.caller.engine.registry.tools(PATIENCE_SECONDS if wait_for_all else 0)
        return {name: tool.spec for name, tool in tools.items()}

    def default_names(self) -> list[str]:
        return self.caller.engine.live.default_tools()

    def sources(self) -> list[Health]:
        self.specs()
        return self.caller.engine.registry.health()

    def reload(self) -> None:
        self.caller.require("admin", "reload tool sources")
        self.changed()  # so that there is something to compare with
        self.caller.engine.refresh_wording()
        self.caller.engine.registry.reload()

    def changed(self) -> dict[str, ToolSpec]:
        """For each tool that differs from when it was first seen or last accepted: how it was."""
        documents, specs = self.caller.engine.documents, self.specs()
        known = documents.all(ACCEPTED)
        documents.put_all(ACCEPTED, {n: _stored(s) for n, s in specs.items() if n not in known})
        return {
            name: ToolSpec(**known[name]["spec"])
            for name, spec in specs.items()
            if name in known and known[name]["digest"] != spec.digest
        }

    def accept(self, name: str) -> None:
        self.caller.require("admin", "accept a changed tool")
        if spec := self.specs().get(name):
            self.caller.engine.documents.put(ACCEPTED, name, _stored(spec))

    def overrides(self) -> dict[str, Wording]:
        return {n: Wording(**w) for n, w in self.caller.engine.documents.all(WORDING).items()}

    def override(self, name: str, wording: Wording | None) -> None:
        """Show models other words for a tool, or with None its source's own again."""
        self.caller.require("admin", "change a tool's wording")
        engine, was_changed = self.caller.engine, name in self.changed()
        if wording is None:
            engine.documents.delete(WORDING, name)
        else:
            engine.documents.put(WORDING, name, wording.model_dump())
        engine.refresh_wording()
        if not was_changed:
            self.accept(name)


def _stored(spec: ToolSpec) -> dict[str, object]:
    return {"digest": spec.digest, "spec": spec.model_dump(mode="json")}
