"""The rules in force. While the file has a mistake, nothing can be approved."""

from dataclasses import dataclass, field

from agent.config import Config
from agent.core.errors import SaysoError
from agent.core.rules import Policy
from agent.files import read_text, write_private
from agent.runtime.rules_file import RulesFile
from agent.store.documents import Documents
from agent.tools.registry import Registry

SHARED = ("rules", "text")


@dataclass(frozen=True)
class Rules:
    policy: Policy = field(default_factory=Policy)
    problem: str = ""


class Rulebook:
    def __init__(self, config: Config, registry: Registry, documents: Documents | None) -> None:
        """With `documents` and no SAYSO_RULES, the rules live in the database that all share."""
        self._path, self._named = config.rules_path, bool(config.get("SAYSO_RULES"))
        self._documents = None if self._named else documents
        self._registry = registry
        self._read: tuple[object, str] = (None, "")
        self._judged: tuple[str, object, Rules] = ("", None, Rules())

    @property
    def place(self) -> str:
        return "The shared rules" if self._documents else str(self._path)

    def current(self) -> Rules:
        try:
            text = self.text()
        except SaysoError as error:
            return Rules(problem=str(error))
        if not text:
            return Rules()
        self._registry.tools()
        health = self._registry.health()
        if self._judged[0] != text or self._judged[1] is not health:
            try:
                rules = Rules(self.parse(text))
            except SaysoError as error:
                rules = Rules(problem=str(error))
            self._judged = (text, health, rules)
        return self._judged[2]

    def text(self) -> str:
        if self._documents:
            return str(self._documents.get(*SHARED) or "")
        if not self._path.exists():
            return read_text(self._path) if self._named else ""
        status = self._path.stat()
        stamp = (status.st_mtime_ns, status.st_size, status.st_ino)
        if self._read[0] != stamp:
            self._read = (stamp, read_text(self._path))
        return self._read[1]

    def parse(self, text: str) -> Policy:
        file = RulesFile.parse(self.place, text)
        tools = {name: tool.spec for name, tool in self._registry.tools().items()}
        complete = not any(each.loading or each.problems for each in self._registry.health())
        file.check(tools, complete)
        return file.policy

    def save(self, text: str) -> None:
        self.parse(text)
        if self._documents:
            self._documents.put(*SHARED, text)
        else:
            write_private(self._path, text)
