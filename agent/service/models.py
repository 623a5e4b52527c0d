"""Choosing, connecting and checking models."""

import time
from dataclasses import dataclass

from agent.core.errors import SaysoError
from agent.core.request import ModelRequest
from agent.core.values import ToolSpec
from agent.models.local.weights import DEFAULT, DEFAULT_SIZE
from agent.models.providers import PROVIDERS, Provider
from agent.models.reply import Draft
from agent.runtime.connections import LOCAL, Connection, check_address
from agent.service.caller import Caller

PING = ToolSpec(
    name="ping",
    description="Check the connection.",
    parameters={"type": "object", "properties": {}},
    source="check",
)


@dataclass(frozen=True)
class ModelStatus:
    id: str
    title: str
    where: str
    is_local: bool
    removable: bool
    lacks_key: bool = False
    download: str = ""
    """The size of a download that still waits for a click."""
    activity: str = ""
    progress: float | None = None
    problem: str = ""


@dataclass(frozen=True)
class Models:
    caller: Caller

    @property
    def providers(self) -> dict[str, Provider]:
        return PROVIDERS

    def all(self) -> list[ModelStatus]:
        """The default comes first."""
        return [self._status(each) for each in self.caller.engine.connections.all()]

    def status(self, name: str) -> ModelStatus:
        return self._status(self.caller.engine.connections.resolve(name))

    def connect(self, provider: str, model: str, base_url: str = "", key: str = "") -> str:
        """Add a hosted model, and make it the default."""
        self.caller.require("admin", "connect models")
        connection = self._describe(provider, model, base_url, key)
        if not connection.model:
            raise SaysoError(
                "The model's name is empty. Type it, or check the connection to list them."
            )
        self.caller.engine.connections.save(connection)
        return connection.id

    def add_local(self, source: str = "") -> str:
        self.caller.require("admin", "add local models")
        connection = Connection.local(f"{LOCAL}:{source.strip()}" if source.strip() else LOCAL)
        self.caller.engine.connections.save(connection)
        self.start_local(connection.id)
        return connection.id

    def start_local(self, name: str) -> None:
        """Download if need be, and load, in the background."""
        self.caller.require("member", "start a model")
        connections = self.caller.engine.connections
        if (connection := connections.resolve(name)).is_local:
            connections.local(connection).start()

    def remove(self, name: str) -> None:
        self.caller.require("admin", "remove models")
        self.caller.engine.connections.remove(name)

    def use_key(self, name: str, key: str) -> None:
        """Use this key for the caller's own chats, until the process ends."""
        self.caller.require("member", "use a key")
        connections = self.caller.engine.connections
        connections.remember_key(
            self.caller.key_holder, connections.resolve(name).base_url, key.strip()
        )

    def check(self, provider: str, model: str, base_url: str = "", key: str = "") -> str:
        """Make one small request with a tool bound, or list the models if none is named."""
        self.caller.require("admin", "check connections")
        connection, engine = self._describe(provider, model, base_url, key), self.caller.engine
        request = ModelRequest([{"role": "user", "content": "Call the ping tool."}], [PING])
        try:
            hosted = engine.connections.hosted(connection, self.caller.key_holder)
            if not connection.model:
                return f"Connected. Its models: {', '.join(hosted.model_names()[:60]) or 'none'}."
            begun = time.monotonic()
            reply = hosted.reply(request, Draft())
        except SaysoError as error:
            raise SaysoError(engine.redact(str(error))) from None
        did = "proposed a tool call" if reply.calls else "answered, but proposed no tool call"
        return f"Connected. The model {did} in {time.monotonic() - begun:.1f} s."

    def _describe(self, provider: str, model: str, base_url: str, key: str) -> Connection:
        base_url = base_url.strip().rstrip("/") or PROVIDERS[provider].base_url
        check_address(base_url, "The base URL")
        if "RESOURCE" in base_url:
            raise SaysoError("Put your Azure resource's name in place of RESOURCE in the base URL.")
        engine = self.caller.engine
        if engine.redact(base_url) != base_url:
            raise SaysoError("The base URL holds a secret, and it is stored. Use the key field.")
        if key.strip():
            engine.connections.remember_key(self.caller.key_holder, base_url, key.strip())
        return Connection(f"{provider}/{model.strip()}", provider, base_url, model.strip())

    def _status(self, connection: Connection) -> ModelStatus:
        engine = self.caller.engine
        connections = engine.connections
        removable = not connection.from_environment and connection.id != LOCAL
        if not connection.is_local:
            lacks_key = connections.lacks_key(connection, self.caller.key_holder)
            where = engine.redact(connection.base_url)
            return ModelStatus(connection.id, connection.model, where, False, removable, lacks_key)
        model = connections.local(connection)
        absent = not (model.weights.path.exists() or model.activity)
        size = DEFAULT_SIZE if connection.model == DEFAULT else "from Hugging Face"
        return ModelStatus(
            connection.id,
            model.weights.title,
            "this machine",
            is_local=True,
            removable=removable,
            download=size if absent else "",
            activity=model.activity,
            progress=model.progress,
            problem=engine.redact(model.problem),
        )
