"""Runs statements on a DuckDB connection, with tracing, transactions and plain errors."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb

from sqlminer.engines.failures import explain_failure
from sqlminer.engines.progress import Progress
from sqlminer.errors import DataError
from sqlminer.sql.expressions import Expr, to_text
from sqlminer.sql.templates import render
from sqlminer.sql.types import Column

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

Result = TypeVar("Result")


@dataclass(frozen=True)
class Statement:
    """What `trace=` receives for each statement."""

    sql: str
    seconds: float
    values: int
    """Cells fetched into Python, counting the elements of lists."""


class Engine:
    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        trace: Callable[[Statement], object] | None = None,
        show_progress: bool = False,
    ) -> None:
        self.connection = connection
        self.progress = Progress(connection, show_progress)
        self._trace = trace
        self._worker = ThreadPoolExecutor(1)

    def run(self, statement: Expr) -> None:
        self._execute(statement, lambda result: result.fetchall(), lambda _: 0)

    def rows(self, query: Expr) -> list[tuple[Any, ...]]:
        return self._execute(query, lambda result: result.fetchall(), _count_cells)

    def row(self, query: Expr) -> tuple[Any, ...]:
        (only,) = self.rows(query)
        return only

    def arrays(self, query: Expr) -> dict[str, NDArray[Any]]:
        def fetch(result: duckdb.DuckDBPyConnection) -> dict[str, Any]:
            return result.fetchnumpy()

        return self._execute(query, fetch, lambda arrays: sum(map(len, arrays.values())))

    def frame(self, query: Expr, *, in_order: bool = False) -> pd.DataFrame:
        with self.setting("preserve_insertion_order", True) if in_order else nullcontext():
            return self._execute(query, lambda result: result.df(), lambda frame: int(frame.size))

    def columns(self, query: Expr) -> tuple[Column, ...]:
        return tuple(Column(*row[:2]) for row in self.rows(render("describe", query=query)))

    def require_single_select(self, text: str) -> None:
        with self._plain_errors(text):
            kinds = [statement.type for statement in self.connection.extract_statements(text)]
        if kinds != [duckdb.StatementType.SELECT]:
            raise DataError("A source must be one SELECT. Run other statements before training.")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. Inside a transaction of the user's, that one decides."""
        if self.row(render("transaction_id")) == self.row(render("transaction_id")):
            yield
            return
        self.connection.begin()
        try:
            yield
            with self._plain_errors("COMMIT"):
                self.connection.commit()
        except BaseException:
            with suppress(duckdb.Error):  # a failed commit has rolled back already
                self.connection.rollback()
            raise

    @contextmanager
    def setting(self, name: str, value: int | bool) -> Iterator[None]:
        """Changes a setting, and puts it back."""
        (before,) = self.row(render("get_setting", name=name))
        if before == value:
            yield
            return
        # A locked configuration is no reason to stop.
        with suppress(duckdb.Error):
            self.connection.execute(to_text(render("set", name=name, value=value))).fetchall()
        try:
            yield
        finally:
            with suppress(duckdb.Error):
                self.connection.execute(to_text(render("set", name=name, value=before))).fetchall()

    def _execute(
        self,
        statement: Expr,
        fetch: Callable[[duckdb.DuckDBPyConnection], Result],
        count: Callable[[Result], int],
    ) -> Result:
        text = to_text(statement)
        started = time.perf_counter()
        with self._plain_errors(text):
            result = self._interruptibly(lambda: fetch(self.connection.execute(text)))
        if self._trace:
            self._trace(Statement(text, time.perf_counter() - started, count(result)))
        return result

    def _interruptibly(self, work: Callable[[], Result]) -> Result:
        """DuckDB often misses Ctrl-C during a long task, so this thread only waits for it."""
        running = self._worker.submit(work)
        try:
            return running.result()
        finally:
            while not running.done():
                self.connection.interrupt()
                wait([running], timeout=0.05)

    @contextmanager
    def _plain_errors(self, text: str) -> Iterator[None]:
        try:
            yield
        except duckdb.InterruptException as error:
            raise KeyboardInterrupt from error
        except duckdb.Error as error:
            raise explain_failure(error, text) from error


def _count_cells(value: object) -> int:
    return sum(map(_count_cells, value)) if isinstance(value, list | tuple) else 1
