"""Changing one entry of a rules file, and leaving its comments and layout as they are."""

from typing import Any, Literal

import tomlkit
from tomlkit.exceptions import TOMLKitError

from agent.core.errors import SaysoError
from agent.core.rules import Route, Rule

Section = Literal["rule", "route"]


def with_entry(text: str, entry: Rule | Route) -> str:
    section = "rule" if isinstance(entry, Rule) else "route"
    table = tomlkit.table()
    table.update(entry.model_dump(mode="json", exclude_defaults=True, exclude={"when"}))
    for condition in entry.when if isinstance(entry, Rule) else ():
        table.append(tomlkit.key(["when", *condition.path, condition.test]), condition.value)
    return f"{text.rstrip()}\n\n[[{section}]]\n{table.as_string()}".lstrip()


def without_entry(text: str, section: Section, index: int) -> str:
    document = _parse(text)
    del document[section][index]
    return str(document.as_string())


def with_review(text: str, tools: list[str]) -> str:
    document = _parse(text)
    if "review" not in document:
        return f"{tomlkit.dumps({'review': tools})}\n{text}" if tools else text
    if tools:
        document["review"] = tools
    else:
        del document["review"]
    return str(document.as_string()).lstrip("\n")


def _parse(text: str) -> Any:
    try:
        return tomlkit.parse(text)
    except TOMLKitError as error:
        raise SaysoError(f"The rules are not valid TOML ({error}). Mend them as text.") from None
