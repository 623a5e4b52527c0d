"""Where tools come from: Sayso itself, Python files, MCP servers and OpenAPI services."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from agent.config import Config
from agent.core.errors import SaysoError
from agent.core.redaction import Redactor
from agent.tools.builtin import BuiltIn
from agent.tools.registry import Loaded, Source
from agent.tools.sources.mcp_config import read_servers
from agent.tools.sources.mcp_server import McpServer
from agent.tools.sources.openapi import services
from agent.tools.sources.python_file import PythonFile


@dataclass(frozen=True)
class Broken:
    """A source that could not even be described. It shows its error, and the rest work."""

    name: str
    kind: str
    problem: str
    remote: bool = False

    def load(self) -> Loaded:
        return Loaded(problems=[self.problem])

    def close(self) -> None:
        pass


def discover(config: Config, redactor: Redactor) -> list[Source]:
    return [BuiltIn(config), *_python(config), *_mcp(config, redactor), *_openapi(config)]


def _python(config: Config) -> Iterator[Source]:
    files: list[Path] = []
    for path in config.paths("SAYSO_TOOLS"):
        found = sorted(path.glob("[!_.]*.py")) if path.is_dir() else [path]
        files += [file for file in found if file not in files]
        if not found:
            yield Broken(path.name, "Python", f"{path} holds no .py file. Check SAYSO_TOOLS.")
    namesakes = Counter(file.name for file in files)
    for file in files:
        folder = f"{file.parent.name}/" if namesakes[file.name] > 1 else ""
        yield PythonFile(file, folder + file.name)


def _mcp(config: Config, redactor: Redactor) -> Iterator[Source]:
    for path in dict.fromkeys(config.paths("SAYSO_MCP")):
        try:
            servers, problems = read_servers(path, config.env, redactor)
        except SaysoError as error:
            servers, problems = [], {path.name: str(error)}
        yield from map(McpServer, servers)
        yield from (Broken(name, "MCP", problem) for name, problem in problems.items())


def _openapi(config: Config) -> Iterator[Source]:
    listed = services(config)
    prefixes = Counter(service.variable() for service in listed)
    for service in listed:
        if prefixes[service.variable()] == 1:
            yield service
        else:  # they would be sent each other's key
            advice = "Name each in SAYSO_OPENAPI, as NAME=FILE_OR_URL."
            yield Broken(service.name, service.kind, f"Two services have this name. {advice}")
