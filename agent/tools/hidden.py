"""Annotations that hide an argument from the model, and say where its value comes from."""

from dataclasses import dataclass

from langchain_core.tools import InjectedToolArg


@dataclass(frozen=True)
class FromResult(InjectedToolArg):
    """Fill the argument from another tool's result: `Annotated[float, FromResult("rate")]`."""

    tool: str
    field: str | None = None
    match: tuple[str, ...] = ()


@dataclass(frozen=True)
class FromSecret(InjectedToolArg):
    """Fill the argument from an environment variable, at the moment that the tool runs."""

    variable: str
