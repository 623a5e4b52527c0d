"""Each tool's definition as it was first seen or last accepted, so that a change stands out."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from agent.core.jsontext import Json
from agent.core.values import ToolSpec
from agent.store.database import StoreError
from agent.store.documents import Documents
from agent.tools.tool import Tool

ACCEPTED = "accepted tool"


@dataclass(frozen=True)
class ToolHistory:
    documents: Documents

    def note(self, tools: Mapping[str, Tool]) -> None:
        with suppress(StoreError):  # the next look at the changes tries again
            self.changes(tool.spec for tool in tools.values())

    def changes(self, specs: Iterable[ToolSpec]) -> dict[str, ToolSpec]:
        """The earlier definition of each tool that differs. A new tool is accepted as it is."""
        known, now = self.documents.all(ACCEPTED), {spec.name: spec for spec in specs}
        self.accept(spec for name, spec in now.items() if name not in known)
        return {
            name: ToolSpec(**known[name]["spec"])
            for name, spec in now.items()
            if name in known and known[name]["digest"] != spec.digest
        }

    def accept(self, specs: Iterable[ToolSpec]) -> None:
        self.documents.put_all(ACCEPTED, {spec.name: _stored(spec) for spec in specs})


def _stored(spec: ToolSpec) -> Json:
    return {"digest": spec.digest, "spec": spec.model_dump(mode="json")}
