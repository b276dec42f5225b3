"""What statements are parsed into. Each `start` and `end` is an offset in the script."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Fragment:
    """A stretch of ordinary SQL, and the ML functions that stand directly in it."""

    start: int
    end: int
    calls: tuple["Call", ...] = ()


@dataclass(frozen=True)
class Call:
    function: str
    start: int
    end: int
    model: str
    version: int | None
    rows: Fragment | None
    """A table's name, or a query in brackets."""
    settings: dict[str, object]
    scopes: tuple[Fragment, ...]
    """The WITH clauses that `rows` may read from, outermost first."""


@dataclass(frozen=True)
class CreateModel:
    start: int
    name: str
    if_exists: Literal["fail", "replace", "skip"]
    target: str
    algorithm: str
    options: dict[str, object]
    places: dict[str, int]
    """Where each option was written."""
    query: Fragment


@dataclass(frozen=True)
class DropModel:
    start: int
    name: str
    if_exists: bool


@dataclass(frozen=True)
class ShowModels:
    start: int


Command = CreateModel | DropModel | ShowModels | Fragment
