"""The `mcpServers` file that other MCP clients read too."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from agent.core.errors import SaysoError
from agent.core.jsontext import digest, to_text
from agent.core.redaction import SECRET_NAME, Redactor
from agent.files import read_text

VARIABLE = re.compile(r"\$\{(?:env:)?((?:input:)?[\w-]+)(?::-([^}]*))?\}")
CREDENTIAL_NAME = re.compile(r"(auth|authorization|cookie|_pat)$", re.IGNORECASE)
SETTINGS = ("command", "args", "env", "cwd", "url", "serverUrl", "httpUrl", "headers", "type")


class ServerEntry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str
    revision: str = ""
    """A digest of where calls go. Secrets are left out, so a new key changes no tool."""
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str = Field("", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] = {}
    type: str = ""


def read_servers(
    path: Path, env: Mapping[str, str], redactor: Redactor
) -> tuple[list[ServerEntry], dict[str, str]]:
    """The usable servers, and by name what is wrong with the others."""
    servers, problems = [], {}
    project = path.parent.parent if path.parent.name in (".vscode", ".cursor") else path.parent
    env = {"workspaceFolder": str(project), "userHome": str(Path.home()), **env}
    for name, written in _entries(path).items():
        try:
            if not _switched_off(written):
                servers.append(_server(name, written, env, redactor))
        except SaysoError as error:
            problems[name] = f"{path}, server {name}: {error}"
    return servers, problems


def _entries(path: Path) -> dict[str, Any]:
    import json5  # editors let people leave comments and trailing commas in this file

    try:
        document = json5.loads(read_text(path), allow_duplicate_keys=False)
    except (ValueError, RecursionError) as error:
        cause = str(error).replace("<string>:", "line ")
        raise SaysoError(f"{path} is not valid JSON ({cause}). Mend it, then reload.") from None
    entries = isinstance(document, dict) and document.get("mcpServers", document.get("servers"))
    if not isinstance(entries, dict):
        raise SaysoError(f'{path} has no "mcpServers" object. See docs/tools.md for its form.')
    return entries


def _switched_off(written: Any) -> bool:
    return isinstance(written, dict) and (
        written.get("disabled") is True or written.get("enabled") is False
    )


def _server(name: str, written: Any, env: Mapping[str, str], redactor: Redactor) -> ServerEntry:
    if not isinstance(written, dict):
        raise SaysoError('write it as an object with "command" or "url".')
    # Other clients' settings are ignored, above all their "autoApprove".
    ours = {key: written[key] for key in SETTINGS if written.get(key) is not None}
    try:
        server = ServerEntry.model_validate({**_expand(ours, env), "name": name})
    except ValidationError as error:
        first = error.errors()[0]
        raise SaysoError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    if bool(server.command) == bool(server.url):
        raise SaysoError('give it either "command" or "url".')
    if server.url and not server.url.lower().startswith(("http://", "https://")):
        raise SaysoError('its "url" must begin with http:// or https://.')
    plain = {}
    for key, value in (server.env | server.headers).items():
        if SECRET_NAME.search(key) or CREDENTIAL_NAME.search(key):
            redactor.add(value, value.rpartition(" ")[2])
        elif key != "PATH":  # it differs between a terminal and a server
            plain[key] = value
    where = to_text([server.command, server.args, server.cwd, server.url, plain])
    return server.model_copy(update={"revision": digest(redactor(where))[7:23]})


def _expand(value: Any, env: Mapping[str, str]) -> Any:
    def look_up(found: re.Match[str]) -> str:
        name, default = found.groups()
        if name.startswith("input:"):
            raise SaysoError(f"only an editor can fill in ${{{name}}}. Use ${{NAME}} and .env.")
        if not env.get(name) and default is None:
            raise SaysoError(f"it uses ${{{name}}}, which is not set. Set it in .env, and restart.")
        return str(env.get(name) or default)

    if isinstance(value, bool):
        return to_text(value)
    if isinstance(value, dict):
        return {key: _expand(child, env) for key, child in value.items()}
    if isinstance(value, list):
        return [_expand(child, env) for child in value]
    return VARIABLE.sub(look_up, value) if isinstance(value, str) else value
