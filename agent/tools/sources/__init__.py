"""Where tools come from: Sayso itself, Python files, MCP servers and OpenAPI services."""

from dataclasses import dataclass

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
    sources: list[Source] = [BuiltIn(config)]
    for path in dict.fromkeys(config.paths("SAYSO_TOOLS")):
        files = sorted(path.glob("[!_.]*.py")) if path.is_dir() else [path]
        empty = Broken(path.name, "Python", f"{path} holds no .py file. Check SAYSO_TOOLS.")
        sources += [PythonFile(file) for file in files] if files else [empty]
    for path in config.paths("SAYSO_MCP"):
        try:
            servers, problems = read_servers(path, config.env, redactor)
        except SaysoError as error:
            servers, problems = [], {path.name: str(error)}
        sources += [McpServer(server) for server in servers]
        sources += [Broken(name, "MCP", problem) for name, problem in problems.items()]
    return [*sources, *services(config)]
