"""Runs statements on a DuckDB connection.

Scratch tables are temporary, so they work on a read-only database and die with a killed process.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import duckdb

from sqlminer.engines.duckdb.failures import explain_failure
from sqlminer.engines.duckdb.frames import fetch_frame
from sqlminer.engines.engine import SCRATCH_PREFIX, Engine, Rows, Table, Trace
from sqlminer.engines.relations import TEMPORARY, ListedRelations, Relation, Relations
from sqlminer.errors import EngineError
from sqlminer.sql.dialects import DUCKDB
from sqlminer.sql.expressions import Expr, qualified, to_text
from sqlminer.sql.templates import render
from sqlminer.sql.types import Column

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

# Lets the engine count into a plain array, with no hashing, for keys of up to this many bits.
_DIRECT_KEY_BITS = 18
# Plans made only of these read each row once and keep nothing.
_PLAIN_OPERATORS = {"SEQ_SCAN", "FILTER", "PROJECTION", "READ_PARQUET", "PARQUET_SCAN", "UNION"}
_UNREPEATABLE = re.compile(
    r'\b(random|gen_random_uuid|uuid(v\d)?|nextval|now)"?\s*\(|current_time|using\s+sample|tablesample',
    re.I,
)


class DuckDBEngine(Engine):
    dialect = DUCKDB
    is_embedded = True
    connection: duckdb.DuckDBPyConnection

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        trace: Trace | None = None,
        show_progress: bool = False,
    ) -> None:
        super().__init__(connection, trace, show_progress)

    def frame(self, query: Expr, *, in_order: bool = False) -> pd.DataFrame:
        if not in_order:
            return super().frame(query)
        with self._setting("preserve_insertion_order", True):
            return self._execute(query, partial(fetch_frame, self.connection), lambda f: f.size)

    @contextmanager
    def working(self) -> Iterator[None]:
        # It holds for every connection to the database, so it is not ours to change for a while.
        if self.row(render("get_setting", name="default_order"))[0].upper().startswith("DESC"):
            raise EngineError(
                "default_order is DESC in this database, which reverses the sorts that sqlminer "
                "relies on. Run RESET default_order first."
            )
        with ExitStack() as settings:
            if self.progress.enabled:
                settings.enter_context(self._setting("enable_progress_bar", True))
                settings.enter_context(self._setting("enable_progress_bar_print", False))
            yield

    def counting(self) -> AbstractContextManager[object]:
        return self._setting("perfect_ht_threshold", _DIRECT_KEY_BITS)

    def columns(self, query: Expr) -> tuple[Column, ...]:
        return tuple(Column(*row[:2]) for row in self.rows(render("describe", query=query)))

    def relations(self) -> Relations:
        return ListedRelations([Relation(*row) for row in self.rows(render("relations"))])

    def is_cheap_to_repeat(self, query: Expr) -> bool:
        plan = self.row(render("explain", query=query))[1]
        if not set(re.findall(r'"name": "(\w+)', plan)) <= _PLAIN_OPERATORS:
            return False
        return not any(map(_UNREPEATABLE.search, [plan, *self.relations().sql_behind(query)]))

    def in_transaction(self) -> bool:
        return self.row(render("transaction_id")) == self.row(render("transaction_id"))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self.in_transaction():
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
    def register(self, frame: Any) -> Iterator[Expr]:
        name = _new_name()
        # DuckDB types a column of Python objects from a sample, and rounds the rest to fit.
        with self._setting("pandas_analyze_sample", max(len(frame), 1000)):
            with self._plain_errors(None):
                self.connection.register(name, frame)
            try:
                yield qualified(*TEMPORARY, name)
            finally:
                with suppress(duckdb.Error):
                    self.connection.unregister(name)

    def scratch_name(self) -> Expr:
        return qualified(*TEMPORARY, _new_name())

    def create_scratch(self, table: Expr, query: Expr) -> int:
        return int(self.row(render("create_scratch", table=table, query=query))[0])

    def replace_scratch(self, table: Expr, query: Expr) -> int:
        return int(self.row(render("replace_scratch", table=table, query=query))[0])

    def append_scratch(self, table: Expr, query: Expr) -> int:
        return int(self.row(render("append", table=table, query=query))[0])

    def close(self) -> None:
        with self._plain_errors(None):
            self.connection.close()

    def _drop_scratch(self, table: Expr) -> None:
        self.run(render("drop", view=False, name=table))

    def _is_single_select(self, text: str) -> bool:
        with self._plain_errors(text):
            kinds = [statement.type for statement in self.connection.extract_statements(text)]
        return kinds == [duckdb.StatementType.SELECT]

    def _fetch_rows(self, text: str) -> Rows:
        return self.connection.execute(text).fetchall()

    def _fetch_table(self, text: str) -> Table:
        result = self.connection.execute(text)
        return [column[0] for column in result.description or ()], result.fetchall()

    def _fetch_arrays(self, text: str) -> dict[str, NDArray[Any]]:
        found: dict[str, Any] = self.connection.execute(text).fetchnumpy()
        return found

    def _fetch_frame(self, text: str) -> pd.DataFrame:
        return self.connection.execute(text).df()

    def _interrupt(self) -> None:
        self.connection.interrupt()

    def _percent_done(self) -> float:
        return max(0.0, self.connection.query_progress())

    @contextmanager
    def _plain_errors(self, text: str | None) -> Iterator[None]:
        try:
            yield
        except duckdb.InterruptException as error:
            raise KeyboardInterrupt from error
        except duckdb.Error as error:
            raise explain_failure(error, text) from error

    @contextmanager
    def _setting(self, name: str, value: int | bool) -> Iterator[None]:
        """Changes a setting, and puts it back."""
        (before,) = self.row(render("get_setting", name=name))
        if before == value:
            yield
            return
        # A locked configuration is no reason to stop.
        with suppress(duckdb.Error):
            self._fetch_rows(to_text(render("set", name=name, value=value)))
        try:
            yield
        finally:
            with suppress(duckdb.Error):
                self._fetch_rows(to_text(render("set", name=name, value=before)))


def _new_name() -> str:
    return SCRATCH_PREFIX + uuid4().hex[:12]
