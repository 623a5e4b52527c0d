"""Everything that one process runs, wired together."""

import threading
from contextlib import suppress
from urllib.parse import urlsplit

from agent.config import Config, using_data_folder
from agent.core.errors import SaysoError
from agent.core.redaction import SECRET_NAME, Redactor
from agent.core.state import State
from agent.core.values import Wording
from agent.runtime.caretaker import Caretaker
from agent.runtime.connections import Connections
from agent.runtime.ledger import Ledger
from agent.runtime.presence import Presence
from agent.runtime.recording import Recording
from agent.runtime.rulebook import Rulebook
from agent.runtime.runner import Runner
from agent.runtime.signals import Signals
from agent.runtime.stage import LiveStage, Stage
from agent.runtime.tool_history import ToolHistory
from agent.runtime.tours import Tours
from agent.store.database import Database, StoreError
from agent.store.directory import Directory
from agent.store.documents import Documents
from agent.store.event_log import EventLog
from agent.tools.registry import Registry, Source
from agent.views.bundle import Bundle

WORDING = "wording"
HEAD_START_SECONDS = 1.2  # for the first page, which would otherwise compete with the imports


class Engine:
    def __init__(self, config: Config, serving: bool = False) -> None:
        self.config, self.serving = config, serving
        url = config.get("SAYSO_DATABASE_URL")
        self.redact = Redactor(
            value for name, value in config.env.items() if SECRET_NAME.search(name)
        )
        with suppress(ValueError):
            self.redact.add(urlsplit(url).password or "")
        tool_timeout = config.number("SAYSO_TOOL_TIMEOUT", 60)
        self.database = Database(config.home, url)
        self.documents = Documents(self.database)
        self.directory = Directory(self.database)
        self.ledger = Ledger(EventLog(self.database))
        self.signals = Signals()
        self.tours = Tours(self.documents)
        across_machines = self.documents if url else None
        self.registry = Registry(self._sources, self.redact, self.signals.notify_all)
        self.registry.on_load.append(ToolHistory(self.documents).note)
        self.refresh_wording()
        self.rulebook = Rulebook(config, self.registry, across_machines)
        self.connections = Connections(config, self.documents, self.redact, self.signals.notify_all)
        self.live = LiveStage(config, self.registry, self.rulebook, self.connections)
        with using_data_folder(config.home):
            self.presence = Presence(config.home, across_machines, serving)
        self.runner = Runner(
            self.ledger,
            self.presence,
            self.signals,
            self.redact,
            self.stage_of,
            self.ledger.log.owner,
            tool_timeout,
        )
        self._tracer = None
        if config.get("OTEL_EXPORTER_OTLP_ENDPOINT") or config.get(
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"
        ):
            from agent.runtime.tracing import start_tracing

            self._tracer = start_tracing(config, self.connections)
            self.runner.observers += [self._tracer.observe] if self._tracer else []
        self._caretaker = Caretaker(self.runner, self.directory, serving).start()

    def stage_of(self, state: State) -> Stage:
        return self.recording_of(state) if state.tour else self.live

    def recording_of(self, state: State) -> Recording:
        """A tour whose recording is gone has an empty one. It never falls back on real tools."""
        try:
            return self.tours.recording(state.tour or "")
        except StoreError:
            raise
        except SaysoError:
            return Recording(Bundle([]))

    def refresh_wording(self) -> None:
        stored = self.documents.all(WORDING)
        self.registry.reword({name: Wording(**wording) for name, wording in stored.items()})

    def warm_up(self) -> None:
        """Load the tools and the model's client in the background, before anyone needs them."""

        def load() -> None:
            if self.runner.closed.wait(HEAD_START_SECONDS):
                return
            self.registry.tools()
            with suppress(SaysoError):
                default = self.connections.resolve("")
                if not default.is_local:
                    self.connections.hosted(default, "")

        threading.Thread(target=load, daemon=True, name="warm-up").start()

    def close(self) -> None:
        self.runner.close()
        self._caretaker.join(timeout=2)
        self.registry.close()
        self.connections.close()
        if self._tracer:
            self._tracer.close()
        with suppress(StoreError):
            self.presence.close()
        self.database.close()

    def _sources(self) -> list[Source]:
        from agent.tools.sources import discover

        return discover(self.config, self.redact)
