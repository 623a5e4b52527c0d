"""An OpenAPI description, from JSON or YAML text to checked data with its references followed."""

import json
import re
from typing import Any

import jsonref
import yaml
from openapi_pydantic import parse_obj
from pydantic import ValidationError

from agent.core.errors import SaysoError
from agent.core.jsontext import Json


class _Yaml(yaml.SafeLoader):
    """OpenAPI's YAML has only JSON's types: `no`, `12:30` and `2027-01-04` are text."""

    yaml_implicit_resolvers = {}


for _tag, _pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "-?(0|[1-9][0-9]*)",
    "float": r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?",
    "merge": "<<",
}.items():
    _Yaml.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def read_document(text: str, place: str) -> Json:
    try:
        # YAML goes through JSON, so that a numeric key such as 200 becomes the text it stands for.
        is_json = text.lstrip().startswith("{")
        document = json.loads(text if is_json else json.dumps(yaml.load(text, _Yaml), default=str))
        document = _checked(document, place)
        resolved: Json = jsonref.replace_refs(
            document, loader=_no_other_files, lazy_load=False, proxies=False
        )
    except (ValueError, TypeError, yaml.YAMLError, jsonref.JsonRefError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
        raise SaysoError(f"{place} cannot be read: {cause}") from None
    return resolved


def _checked(document: Any, place: str) -> Json:
    version = isinstance(document, dict) and re.match(r"3\.[01]", str(document.get("openapi")))
    if not version:
        raise SaysoError(
            f"{place} is not OpenAPI 3.0 or 3.1. Give the description itself, such as "
            "/openapi.json, and convert Swagger 2 first."
        )
    paths = {k: v for k, v in dict(document.get("paths") or {}).items() if k[:2] != "x-"}
    # The title and versions play no part in a call, and YAML often turns them into numbers.
    info = {"title": "", "version": ""}
    tidy: Json = {**document, "openapi": f"{version[0]}.0", "info": info, "paths": paths}
    try:
        parse_obj(tidy)
    except ValidationError as error:
        # The library tries each form that a part may take. The deepest failure is the real one.
        worst = max(error.errors(), key=lambda e: (e["loc"][-1:] != ("$ref",), len(e["loc"])))
        where = ".".join(map(str, worst["loc"][1:]))
        raise SaysoError(f"{place} is not valid OpenAPI at {where}: {worst['msg']}.") from None
    return tidy


def _no_other_files(uri: str) -> Any:
    raise ValueError(f"it refers to another file, {uri}. Bundle the description into one file.")
