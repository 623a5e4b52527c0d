"""An OpenAPI service: reading its description, and making a tool of each operation."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

from agent.config import Config
from agent.core.errors import SaysoError
from agent.core.jsontext import Json
from agent.files import decode, read_text
from agent.tools.registry import Loaded

METHODS = ("get", "post", "put", "patch", "delete", "head", "options")


def services(config: Config) -> list["OpenApiService"]:
    """SAYSO_OPENAPI lists `NAME=FILE_OR_URL` entries, separated by commas."""
    found = []
    for entry in filter(None, map(str.strip, config.get("SAYSO_OPENAPI").split(","))):
        named = re.fullmatch(r"([\w-]+)\s*=\s*(.+)", entry)
        name, place = named.groups() if named else (Path(entry).stem, entry)
        found.append(OpenApiService(name, place, config))
    return found


@dataclass(frozen=True)
class OpenApiService:
    name: str
    place: str
    config: Config
    kind: str = "OpenAPI"
    remote: bool = True

    def load(self) -> Loaded:
        from agent.tools.sources.openapi_operation import Operation

        document, loaded = self._document(), Loaded()
        for path, item in (document.get("paths") or {}).items():
            for method in (each for each in METHODS if each in item):
                try:
                    described = item[method]
                    shared = item.get("parameters", [])
                    operation = Operation(
                        method.upper(),
                        self._base_url(document, item, described) + path,
                        {**described, "parameters": [*shared, *described.get("parameters", [])]},
                        self._credentials(document, described),
                    )
                    loaded.tools.append(operation.as_tool(self.name, path))
                except SaysoError as error:
                    loaded.problems.append(f"{method.upper()} {path} is left out: {error}")
        return loaded

    def close(self) -> None:
        pass

    def _variable(self, *parts: str) -> str:
        return re.sub(r"\W", "_", "_".join(["SAYSO_API", self.name, *parts])).upper()

    def _document(self) -> Json:
        import jsonref
        import yaml
        from openapi_pydantic import parse_obj
        from pydantic import ValidationError

        text = self._text()
        try:
            # Through JSON, so that YAML's dates and numeric keys become the text they stand for.
            plain = (
                text if text.lstrip()[:1] == "{" else json.dumps(yaml.safe_load(text), default=str)
            )
            document = json.loads(plain)
            parse_obj(document)
            resolved: Json = jsonref.replace_refs(document, loader=_no_other_files, lazy_load=False)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "openapi"
            raise SaysoError(
                f"{self.place} is not OpenAPI 3.0 or 3.1: {where}: {first['msg']}."
            ) from None
        except (ValueError, yaml.YAMLError, jsonref.JsonRefError, RecursionError) as error:
            raise SaysoError(
                f"{self.place} cannot be read: {' '.join(str(error).split())}"
            ) from None
        return resolved

    def _text(self) -> str:
        if not _is_url(self.place):
            return read_text(Path(self.place).expanduser())
        import requests

        try:
            response = requests.get(self.place, timeout=(5, 30))
        except requests.RequestException:
            raise SaysoError(
                f"Could not reach {self.place}. Start the service, then reload."
            ) from None
        if not response.ok:
            raise SaysoError(f"{self.place} answered {response.status_code}. Check the address.")
        return decode(response.content, self.place)

    def _base_url(self, *levels: Json) -> str:
        server = next((each["servers"][0] for each in reversed(levels) if each.get("servers")), {})
        url = server.get("url", "/")
        for name, variable in server.get("variables", {}).items():
            url = url.replace(f"{{{name}}}", variable["default"])
        url = self.config.get(self._variable("URL")) or urljoin(self.place, url)
        if not _is_url(url):
            raise SaysoError(f"the description names no server. Set {self._variable('URL')}.")
        return url.rstrip("/")

    def _credentials(self, document: Json, operation: Json) -> dict[str, Json]:
        """Environment variable to security scheme, for the first way in whose keys are all set."""
        schemes = document.get("components", {}).get("securitySchemes", {})

        def variable(scheme: str, alone: bool) -> str:
            own = self._variable(scheme, "KEY")
            return self._variable("KEY") if alone and not self.config.get(own) else own

        ways = [
            {variable(name, len(way) == 1): schemes.get(name, {}) for name in way}
            for way in operation.get("security", document.get("security", []))
        ]
        usable = [way for way in ways if all(map(self.config.get, way))]
        return max(usable, key=bool) if usable else next(iter(ways), {})


def _is_url(place: str) -> bool:
    return urlsplit(place).scheme in ("http", "https")


def _no_other_files(uri: str) -> Any:
    raise ValueError(f"it refers to another file, {uri}. Bundle the description into one file.")
