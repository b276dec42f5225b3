"""The scratch objects of one call, which go away however the call ends.

They are temporary tables, so they work on a read-only database and die with a killed process.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING
from uuid import uuid4

import duckdb

from sqlminer.engines.engine import Engine
from sqlminer.engines.failures import explain_failure
from sqlminer.errors import EngineError
from sqlminer.sql.expressions import Expr, qualified
from sqlminer.sql.templates import render

if TYPE_CHECKING:
    import pandas as pd


class Workspace:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._tables: dict[Expr, int] = {}
        self._frames: list[str] = []
        self._settings = ExitStack()

    def store(self, query: Expr) -> Expr:
        """Runs a query into a scratch table, and returns that table's name."""
        table = qualified("temp", "main", _new_name())
        self._tables[table] = 0  # listed first, in case an interrupt comes just after it is made
        (self._tables[table],) = self.engine.row(render("create_scratch", table=table, query=query))
        return table

    def append(self, table: Expr, query: Expr) -> None:
        self._tables[table] += self.engine.row(render("append", table=table, query=query))[0]

    @contextmanager
    def nested(self) -> Iterator[Workspace]:
        """A workspace for one part of a long job, cleared when that part ends."""
        inner = Workspace(self.engine)
        try:
            yield inner
        finally:
            inner.clear()

    def rows_in(self, table: Expr) -> int:
        return self._tables[table]

    def drop(self, table: Expr) -> None:
        self.engine.run(render("drop", view=False, name=table))
        del self._tables[table]

    def register(self, frame: pd.DataFrame) -> Expr:
        name = _new_name()
        # DuckDB types a column of Python objects from a sample, and rounds the rest to fit.
        self._settings.enter_context(
            self.engine.setting("pandas_analyze_sample", max(len(frame), 1000))
        )
        try:
            self.engine.connection.register(name, frame)
        except duckdb.Error as error:
            raise explain_failure(error) from error
        self._frames.append(name)
        return qualified("temp", "main", name)

    def clear(self) -> None:
        # Only an aborted transaction refuses these, and its rollback removes the objects.
        for table in list(self._tables):
            with suppress(EngineError):
                self.drop(table)
        for name in self._frames:
            with suppress(duckdb.Error):
                self.engine.connection.unregister(name)
        self._settings.close()


@contextmanager
def workspace(engine: Engine, activity: str) -> Iterator[Workspace]:
    with ExitStack() as stack:
        engine.progress.job = ""
        engine.progress.step(activity)
        if engine.progress.enabled:
            stack.enter_context(engine.setting("enable_progress_bar", True))
            stack.enter_context(engine.setting("enable_progress_bar_print", False))
            stack.enter_context(engine.progress.shown())
        space = Workspace(engine)
        stack.callback(space.clear)
        yield space


def _new_name() -> str:
    return "sqlminer_scratch_" + uuid4().hex[:12]
