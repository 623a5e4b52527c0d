"""Every source's tools under unique names. Sources load side by side, and fail alone."""

import hashlib
import re
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from agent.core.values import MODES, TOOL_NAME, Wording
from agent.tools.execution import describe_error
from agent.tools.tool import Tool

RESERVED = (*MODES, "required")


@dataclass
class Loaded:
    tools: list[Tool] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class Source(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def kind(self) -> str: ...

    @property
    def remote(self) -> bool:
        """Whether loading waits on another program. Pages never wait for such a source."""

    def load(self) -> Loaded: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Health:
    name: str
    kind: str
    loading: bool
    problems: tuple[str, ...]
    tools: tuple[str, ...]


@dataclass
class _Slot:
    source: Source
    loaded: Loaded | None = None
    ready: threading.Event = field(default_factory=threading.Event)


class Registry:
    def __init__(
        self,
        discover: Callable[[], Sequence[Source]],
        redact: Callable[[str], str],
        on_change: Callable[[], None],
    ) -> None:
        self._discover, self._redact, self._on_change = discover, redact, on_change
        self._lock = threading.RLock()
        self._slots: list[_Slot] | None = None
        self._wording: Mapping[str, Wording] = {}
        self._tools: dict[str, Tool] = {}
        self._health: list[Health] = []

    def tools(self, patience: float = 0) -> Mapping[str, Tool]:
        """The tools so far, after waiting up to `patience` seconds for remote sources."""
        give_up = time.monotonic() + patience
        for slot in self.start():
            slot.ready.wait(max(0, give_up - time.monotonic()) if slot.source.remote else None)
        return self._tools

    def health(self) -> list[Health]:
        self.start()
        return self._health

    @property
    def loading(self) -> bool:
        return any(not slot.ready.is_set() for slot in self.start())

    def start(self) -> list[_Slot]:
        with self._lock:
            if self._slots is None:
                self._slots = [_Slot(source) for source in self._discover()]
                self._rebuild()
                here = [slot for slot in self._slots if not slot.source.remote]
                for group in [here, *([slot] for slot in self._slots if slot.source.remote)]:
                    threading.Thread(target=self._load, args=(group,), daemon=True).start()
            return self._slots

    def reload(self) -> None:
        with self._lock:
            self.close()
            self._slots = None
            self.start()

    def reword(self, wording: Mapping[str, Wording]) -> None:
        """Describe tools and their parameters in other words than their sources do."""
        with self._lock:
            if wording != self._wording:
                self._wording = wording
                self._rebuild()

    def close(self) -> None:
        for slot in self._slots or []:
            slot.source.close()

    def _load(self, slots: list[_Slot]) -> None:
        for slot in slots:
            try:
                slot.loaded = slot.source.load()
            except BaseException as error:
                slot.loaded = Loaded(problems=[describe_error(error)])
            with self._lock:
                self._rebuild()
            slot.ready.set()
            self._on_change()

    def _rebuild(self) -> None:
        tools: dict[str, Tool] = {}
        health = []
        for slot in self._slots or []:
            source, loaded, names = slot.source, slot.loaded or Loaded(), []
            for tool in loaded.tools:
                name = _free_name(tool.spec.name, source.name, tools)
                spec = tool.spec.reworded(self._wording.get(name, Wording()), name)
                tools[name] = replace(tool, spec=spec)
                names.append(name)
            problems = tuple(map(self._redact, loaded.problems))
            health.append(Health(source.name, source.kind, not slot.loaded, problems, tuple(names)))
        self._tools, self._health = tools, health


def _free_name(wanted: str, source: str, taken: Mapping[str, Tool]) -> str:
    """A legal name that no earlier source has. A clash gets the source's name in front."""
    for candidate in (wanted, f"{source.removesuffix('.py')}_{wanted}"):
        name = re.sub(r"[^a-zA-Z0-9_-]", "_", candidate)
        if TOOL_NAME.fullmatch(name) and name not in taken and name not in RESERVED:
            return name
    return f"{name[:55]}_{hashlib.sha256(f'{source}/{wanted}'.encode()).hexdigest()[:8]}"
