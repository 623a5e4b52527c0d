"""Every source's tools under unique names. Sources load side by side, and fail alone."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from agent.core.values import Wording
from agent.tools.execution import describe_error
from agent.tools.naming import Claimant, assign_names, renamed
from agent.tools.tool import Tool

BUILT_IN = "Built in"
LOCAL_PATIENCE_SECONDS = 30  # after this, a Python file that is still importing holds nothing up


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
    remote: bool

    @property
    def down(self) -> bool:
        return bool(self.problems) and not self.tools


@dataclass
class _Slot:
    source: Source
    loaded: Loaded | None = None
    ready: threading.Event = field(default_factory=threading.Event)
    begun: float = field(default_factory=time.monotonic)

    def wait(self, give_up: float) -> None:
        if not self.source.remote:
            give_up = max(give_up, self.begun + LOCAL_PATIENCE_SECONDS)
        self.ready.wait(max(0, give_up - time.monotonic()))


class Registry:
    def __init__(
        self,
        discover: Callable[[], Sequence[Source]],
        redact: Callable[[str], str],
        on_change: Callable[[], None],
    ) -> None:
        self._discover, self._redact, self._on_change = discover, redact, on_change
        self._lock, self._reloading = threading.RLock(), threading.Lock()
        self._slots: list[_Slot] | None = None
        self._wording: Mapping[str, Wording] = {}
        self._tools: dict[str, Tool] = {}
        self._health: list[Health] = []
        self.on_load: list[Callable[[Mapping[str, Tool]], None]] = []
        """Told of the tools so far, each time that a source has loaded."""

    def tools(self, patience: float = 0) -> Mapping[str, Tool]:
        """The tools so far, after waiting up to `patience` seconds for remote sources."""
        return self.snapshot(patience)[0]

    def health(self) -> list[Health]:
        return self.snapshot()[1]

    def snapshot(self, patience: float = 0) -> tuple[Mapping[str, Tool], list[Health]]:
        """The tools and their sources' health, as they were at one moment."""
        give_up = time.monotonic() + patience
        while True:
            slots = self.start()
            for slot in slots:
                slot.wait(give_up)
            with self._lock:
                if slots is self._slots:  # or else a reload began meanwhile
                    return self._tools, self._health

    @property
    def loading(self) -> bool:
        return any(not slot.ready.is_set() for slot in self.start())

    def start(self) -> list[_Slot]:
        with self._lock:
            if self._slots is None:
                self._slots = [_Slot(source) for source in self._discover()]
                self._rebuild()
                here = [slot for slot in self._slots if not slot.source.remote]
                # The first page needs the built-in tools, so the SDKs' imports wait their turn.
                away = [([slot], here[:1]) for slot in self._slots if slot.source.remote]
                for job in [(here, []), *away]:
                    threading.Thread(target=self._load, args=job, daemon=True).start()
            return self._slots

    def reload(self) -> None:
        with self._reloading:
            self.close()  # outside the lock, since a server can take seconds to stop
            with self._lock:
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

    def _load(self, slots: list[_Slot], after: list[_Slot]) -> None:
        for earlier in after:
            earlier.ready.wait()
        for slot in slots:
            try:
                slot.loaded = slot.source.load()
            except BaseException as error:
                slot.loaded = Loaded(problems=[describe_error(error)])
            with self._lock:
                self._rebuild()
            try:
                for listener in self.on_load:
                    listener(self._tools)
            finally:
                slot.ready.set()
            self._on_change()

    def _rebuild(self) -> None:
        slots = self._slots or []
        loads = [slot.loaded or Loaded() for slot in slots]
        claimants = [
            Claimant(slot.source.name, _rank(slot.source), [t.spec.name for t in loaded.tools])
            for slot, loaded in zip(slots, loads, strict=True)
        ]
        tools: dict[str, Tool] = {}
        health = []
        for slot, loaded, names in zip(slots, loads, assign_names(claimants), strict=True):
            moves = {tool.spec.name: name for tool, name in zip(loaded.tools, names, strict=True)}
            for tool, name in zip(loaded.tools, names, strict=True):
                spec = renamed(tool.spec, name, moves).reworded(self._wording.get(name, Wording()))
                tools[name] = replace(tool, spec=spec)
            source, problems = slot.source, tuple(map(self._redact, loaded.problems))
            health.append(
                Health(
                    source.name, source.kind, not slot.loaded, problems, tuple(names), source.remote
                )
            )
        self._tools, self._health = tools, health


def _rank(source: Source) -> int:
    """The user's own code comes first, and another program never takes a local tool's name."""
    return 2 if source.remote else 1 if source.kind == BUILT_IN else 0
