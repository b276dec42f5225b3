"""Runs statements on a PostgreSQL connection.

Scratch tables are unlogged, since a temporary table cannot be scanned in parallel. Their names hold
the server process that made them, so that a later run can tell those of a dead one. A role that may
not create tables in its schema gets temporary ones.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import numpy as np
import psycopg
from psycopg.adapt import Loader

from sqlminer.engines.engine import SCRATCH_PREFIX, Engine, Rows, Table, Trace
from sqlminer.engines.postgres import results
from sqlminer.engines.postgres.connecting import open_connection
from sqlminer.engines.postgres.failures import explain_failure
from sqlminer.engines.postgres.relations import PostgresRelations
from sqlminer.engines.relations import Relations
from sqlminer.errors import EngineError
from sqlminer.sql.dialects import POSTGRES, using
from sqlminer.sql.expressions import Expr, qualified, to_text, verbatim
from sqlminer.sql.templates import render
from sqlminer.sql.types import Column

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

_OLDEST_SERVER = 15
# Plans made only of these read each row once and keep nothing.
_PLAIN_NODES = {"Append", "Gather", "Result", "Subquery Scan", "Seq Scan", "Index Scan"} | {
    "Index Only Scan",
    "Bitmap Heap Scan",
    "Bitmap Index Scan",
}
_FUNCTION = re.compile(r'(\w+)"?\(')
_CLOCK = re.compile(r"\b(now\(|current_(time|date)|localtime|(statement|transaction)_time)", re.I)


class PostgresEngine(Engine):
    dialect = POSTGRES

    def __init__(
        self, url: str, trace: Trace | None, show_progress: bool, *, read_only: bool
    ) -> None:
        super().__init__(open_connection(url), trace, show_progress)
        try:
            with using(POSTGRES):
                self._set_up(read_only)
        except BaseException:
            self.close()
            raise

    def _set_up(self, read_only: bool) -> None:
        if (version := self.connection.info.server_version // 10_000) < _OLDEST_SERVER:
            raise EngineError(f"This is PostgreSQL {version}. Use {_OLDEST_SERVER} or later.")
        schema, is_barred = self.row(render("scratch_schema"))
        self._schema: str | None = None if read_only else schema
        # Only a ban that we put on writing is lifted for scratch tables, never the administrator's.
        self._lifts_ban = read_only and not is_barred
        self.run(render("session", read_only=read_only))

    @contextmanager
    def working(self) -> Iterator[None]:
        if self._schema and not self.in_transaction():
            with suppress(EngineError):  # if the connection is at fault, the call itself says so
                for parts in self.rows(render("abandoned_scratch", prefix=SCRATCH_PREFIX)):
                    self.drop_scratch(qualified(*parts))
        yield

    def columns(self, query: Expr) -> tuple[Column, ...]:
        def describe(text: str) -> list[psycopg.Column]:
            return self._cursor(text, {}).description or []

        def name_of(column: psycopg.Column) -> str:
            return results.type_name(column) or self.row(render("type", oid=column.type_code))[0]

        described = self._execute(render("describe", query=query), describe, len)
        return tuple(Column(column.name, name_of(column)) for column in described)

    def relations(self) -> Relations:
        return PostgresRelations(self)

    def is_cheap_to_repeat(self, query: Expr) -> bool:
        plan = "\n".join(line for (line,) in self.rows(render("explain", query=query)))
        nodes = set(re.findall(r'Node Type: "([^"]+)', plan))
        if not nodes <= _PLAIN_NODES or _CLOCK.search(plan) or "SubPlan" in plan:
            return False
        called = sorted(set(_FUNCTION.findall(plan)))
        return not called or not self.row(render("any_volatile", names=called))[0]

    def may_write_in(self, schema: str) -> bool:
        return bool(self.row(render("may_write_in", schema=schema))[0])

    def allow_changes(self, table: Expr, key: Sequence[str]) -> None:
        """Logical replication refuses them without a primary key, which is otherwise only a cost."""
        if self.row(render("lacks_replica_identity", name=to_text(table)))[0]:
            self.run(render("add_primary_key", table=table, key=[*map(qualified, key)]))

    def vet(self, statement: str) -> None:
        if re.match(r"\s*copy\b.*\b(from\s+stdin|to\s+stdout)\b", statement, re.I | re.S):
            raise EngineError("COPY cannot reach the client here. Use psql, or a SELECT.")

    def in_transaction(self) -> bool:
        return bool(self.connection.info.transaction_status != psycopg.pq.TransactionStatus.IDLE)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._plain_errors("COMMIT"), self.connection.transaction():
            yield

    def scratch_name(self) -> Expr:
        with self._plain_errors(None):
            name = f"{SCRATCH_PREFIX}{self.connection.info.backend_pid}_{uuid4().hex[:12]}"
        return qualified(self._schema or "pg_temp", name)

    def create_scratch(self, table: Expr, query: Expr) -> int:
        return self._write(self._creation(table, query))

    def replace_scratch(self, table: Expr, query: Expr) -> int:
        draft = self.scratch_name()
        name = verbatim(to_text(table).rpartition(".")[2])
        creation = self._creation(draft, query)
        return self._write(
            render("replace_scratch", creation=creation, draft=draft, table=table, name=name)
        )

    def _creation(self, table: Expr, query: Expr) -> Expr:
        lasting = self._schema is not None
        revoke = to_text(render("revoke_all", name=to_text(table)))
        return render("create_scratch", table=table, query=query, unlogged=lasting, revoke=revoke)

    def append_scratch(self, table: Expr, query: Expr) -> int:
        return self._write(render("append", table=table, query=query))

    def close(self) -> None:
        self.connection.close()

    def _drop_scratch(self, table: Expr) -> None:
        self._write(render("drop", view=False, name=table))

    def _write(self, statement: Expr) -> int:
        if self._lifts_ban:
            if self.in_transaction():
                raise EngineError(
                    "A read-only transaction cannot hold scratch tables. End it, and try again."
                )
            statement = render("writable", statement=statement)
        return self._execute(statement, self._rows_written, lambda _: 0)

    def _rows_written(self, text: str) -> int:
        cursor = self.connection.execute(text)
        written = cursor.rowcount
        while cursor.nextset():
            written = max(written, cursor.rowcount)
        return int(written)

    def _cursor(self, text: str, loaders: Mapping[str, type[Loader]]) -> psycopg.Cursor[Any]:
        """At the result of the text's last statement."""
        cursor: psycopg.Cursor[Any] = self.connection.cursor(row_factory=psycopg.rows.tuple_row)
        for type_name, loader in loaders.items():
            cursor.adapters.register_loader(type_name, loader)
        cursor.execute(text)
        while cursor.nextset():
            pass
        return cursor

    def _fetch_rows(self, text: str) -> Rows:
        return self._fetch_table(text, results.FOR_SUMS)[1]

    def _fetch_table(
        self, text: str, loaders: Mapping[str, type[Loader]] = results.FOR_USERS
    ) -> Table:
        cursor = self._cursor(text, loaders)
        if cursor.description is None:
            return [], []
        return [column.name for column in cursor.description], cursor.fetchall()

    def _fetch_arrays(self, text: str) -> dict[str, NDArray[Any]]:
        names, rows = self._fetch_table(text, results.FOR_SUMS)
        return {name: np.array([row[place] for row in rows]) for place, name in enumerate(names)}

    def _fetch_frame(self, text: str) -> pd.DataFrame:
        cursor = self._cursor(text, results.FOR_USERS)
        if cursor.description is None:
            return results.frame_of([], [])
        return results.frame_of(cursor.description, cursor.fetchall())

    def _interrupt(self) -> None:
        with suppress(psycopg.Error):
            self.connection.cancel_safe(timeout=5)

    @contextmanager
    def _plain_errors(self, text: str | None) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise explain_failure(error, text, is_lost=self.connection.closed) from error
