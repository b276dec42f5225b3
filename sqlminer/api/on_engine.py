"""The base of every handle, which makes its engine's dialect the active one in each public call."""

import inspect
from collections.abc import Callable, Generator, Iterator
from functools import wraps
from typing import Any

from sqlminer.engines.engine import Engine
from sqlminer.sql.dialects import Dialect, using


class OnEngine:
    _engine: Engine

    def __init_subclass__(cls) -> None:
        for name, member in list(vars(cls).items()):
            if inspect.isfunction(member) and not name.startswith("_"):
                setattr(cls, name, _in_dialect(member))


def _in_dialect(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(self: OnEngine, /, *arguments: object, **options: object) -> object:
        with using(self._engine.dialect):
            result = method(self, *arguments, **options)
        return _each_in(self._engine.dialect, result) if isinstance(result, Generator) else result

    return call


def _each_in(dialect: Dialect, results: Iterator[object]) -> Iterator[object]:
    """The caller's own code runs between the results, so the dialect is left each time."""
    end = object()
    while True:
        with using(dialect):
            result = next(results, end)
        if result is end:
            return
        yield result
