"""Runs statements on a SparkSession, classic or Connect.

A scratch table is a temporary view of a local checkpoint: rows cached on the executors, with no
lineage, so that plans stay short however many tables came before. It dies with the session.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import reduce
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import duckdb
import sqlglot
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame

from sqlminer.engines.engine import SCRATCH_PREFIX, Engine, Result, Table, Trace
from sqlminer.engines.relations import Relations
from sqlminer.engines.spark import results, settings
from sqlminer.engines.spark.failures import explain_failure
from sqlminer.engines.spark.relations import SparkRelations
from sqlminer.errors import EngineError
from sqlminer.sql.dialects import SPARK
from sqlminer.sql.expressions import Expr, qualified, to_text, verbatim
from sqlminer.sql.templates import render
from sqlminer.sql.types import Column

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

# A sample of a huge table has as many partitions as the table, and each would cost a task.
_ROWS_PER_TASK = 50_000, 1_000_000
_PLAIN_OPERATOR = re.compile(
    r"Project|Filter|Union|ColumnarToRow|AdaptiveSparkPlan|Range|(Batch|InMemoryTable|LocalTable)Scan.*"
    r"|Scan (parquet|orc).*"
)
_UNREPEATABLE = re.compile(
    r"\b(rand\w*|uniform|uuid|shuffle|now|monotonically_increasing_id|spark_partition_id|udf)\s*\("
    r"|current_(time|date)",
    re.I,
)
_READING = {"(", "DESC", "DESCRIBE", "EXPLAIN", "FROM", "SELECT", "SHOW", "TABLE", "VALUES", "WITH"}
_WRITING = {"DELETE", "INSERT", "MERGE", "UPDATE"}
_READ_ONLY = (
    "The connection is read-only. Connect without read_only, or use a call that writes nothing."
)


class SparkEngine(Engine):
    dialect = SPARK
    has_transactions = False
    few_rows = math.inf

    def __init__(
        self, session: Any, trace: Trace | None, show_progress: bool, *, read_only: bool
    ) -> None:
        super().__init__(session, trace, show_progress)
        self._read_only = read_only
        self._is_classic = "_jsparkSession" in vars(session)
        self._checkpoints: dict[Expr, list[tuple[DataFrame, int]]] = {}
        self._tag = "sqlminer-" + uuid4().hex
        with self._plain_errors(None):
            self._interruptibly(self._claim_thread)

    def _claim_thread(self) -> None:
        """A tag belongs to a thread, so this one marks our jobs and none of the user's."""
        if self._is_classic:
            self.connection.sparkContext.addJobTag(self._tag)
            return
        self.connection.addTag(self._tag)
        # Connect hands a checkpoint to the thread's active session, and has no public setter.
        self.connection._active_session.session = self.connection

    def working(self) -> AbstractContextManager[object]:
        return settings.applied(self.connection, settings.FOR_A_CALL)

    @contextmanager
    def register(self, frame: object) -> Iterator[Expr]:
        if not isinstance(frame, DataFrame):
            super().register(frame)
        table = self.scratch_name()
        with self._plain_errors(None):
            frame.createTempView(to_text(table))  # type: ignore[attr-defined]
        try:
            yield table
        finally:
            # Dropping a view uncaches its plan, which here is the user's.
            with suppress(EngineError), self._plain_errors(None):
                self.connection.range(0).createOrReplaceTempView(to_text(table))
                self.drop_scratch(table)

    def columns(self, query: Expr) -> tuple[Column, ...]:
        described = render("select", query=query)
        schema = self._execute(described, lambda text: self.connection.sql(text).schema, len)
        return tuple(Column(field.name, results.type_name(field.dataType)) for field in schema)

    def relations(self) -> Relations:
        return SparkRelations(self, self.connection.catalog, self._plain_errors)

    def is_cheap_to_repeat(self, query: Expr) -> bool:
        (plan,) = self.row(render("explain", query=query))
        tree = plan.partition("\n\n")[0].partition("InMemoryRelation")[0]
        operators = re.findall(r"(\w[^\n]*?) +\(\d+\)", tree)
        if not all(map(_PLAIN_OPERATOR.fullmatch, operators)):
            return False
        return not any(map(_UNREPEATABLE.search, [plan, *self.relations().sql_behind(query)]))

    def in_transaction(self) -> bool:
        return False

    def transaction(self) -> AbstractContextManager[object]:
        """Spark has none. Writers order their statements so that stopping half way harms nothing."""
        if self._read_only:
            raise EngineError(_READ_ONLY)
        return nullcontext()

    def may_write_in(self, schema: str) -> bool:
        return not self._read_only

    def vet(self, statement: str) -> None:
        if self._read_only:
            words = [token.text.upper() for token in sqlglot.tokenize(statement, "spark")]
            if words[0] not in _READING or _WRITING.intersection(words):
                raise EngineError(_READ_ONLY)

    def run_all(self, statements: Expr) -> None:
        for text in filter(str.strip, to_text(statements).removesuffix(";").split(";\n")):
            self.run(verbatim(text))

    def scratch_name(self) -> Expr:
        return qualified(SCRATCH_PREFIX + uuid4().hex[:12])

    def create_scratch(self, table: Expr, query: Expr) -> int:
        return self.append_scratch(table, query)

    def defer_scratch(self, table: Expr, query: Expr) -> int:
        def store(text: str) -> int:
            frame = self.connection.sql(text).localCheckpoint(eager=False)
            self._checkpoints[table] = [(frame, 0)]
            frame.createTempView(to_text(table))
            return 0

        return self._execute(query, store, lambda _: 0)

    def replace_scratch(self, table: Expr, query: Expr) -> int:
        parts = self._checkpoints[table]
        outdated = len(parts)
        rows = self._add_part(table, query, outdated)
        self._free(parts[:outdated])
        del parts[:outdated]
        return rows

    def append_scratch(self, table: Expr, query: Expr) -> int:
        return self._add_part(table, query, 0)

    def _add_part(self, table: Expr, query: Expr, first: int) -> int:
        """The view then shows the parts from `first` on."""
        name, parts = to_text(table), self._checkpoints.setdefault(table, [])

        def store(text: str) -> int:
            frame = self.connection.sql(text).localCheckpoint(eager=False)
            parts.append((frame, 0))  # listed first, in case it fails half way
            parts[-1] = frame, frame.count()
            whole = reduce(lambda a, b: a.union(b), (part for part, _ in parts[first:]))
            tasks = self._tasks_for(sum(rows for _, rows in parts[first:]))
            whole.coalesce(tasks).createOrReplaceTempView(name)
            return parts[-1][1]

        return self._execute(query, store, lambda _: 0)

    def _tasks_for(self, rows: int) -> int:
        """One for each core, within the bounds on a task's rows. Connect does not tell the cores."""
        cores = self.connection.sparkContext.defaultParallelism if self._is_classic else math.inf
        least, most = _ROWS_PER_TASK
        return max(1, math.ceil(min(max(cores, rows / most), rows / least)))

    def close(self) -> None:
        with suppress(EngineError), self._plain_errors(None):
            self.connection.client.release_session()
        self.connection.client.close()

    def _drop_scratch(self, table: Expr) -> None:
        parts = self._checkpoints.pop(table, [])
        with self._plain_errors(None):
            self.connection.catalog.dropTempView(to_text(table).strip("`"))
        self._free(parts)

    def _free(self, parts: list[tuple[DataFrame, int]]) -> None:
        with self._plain_errors(None):
            for frame, _ in parts:
                # Spark has no public way to free a checkpoint. Connect frees it with the frame.
                if self._is_classic:
                    frame._jdf.logicalPlan().rdd().unpersist(False)

    def _execute(
        self, statement: Expr, fetch: Callable[[str], Result], count: Callable[[Result], int]
    ) -> Result:
        with settings.applied(self.connection, settings.for_statement(to_text(statement))):
            return super()._execute(statement, fetch, count)

    def _fetch_table(self, text: str) -> Table:
        found = self.connection.sql(text)
        return found.columns, [tuple(map(results.plain, row)) for row in found.collect()]

    def _fetch_arrays(self, text: str) -> dict[str, NDArray[Any]]:
        found = self.connection.sql(text).toArrow()
        return {name: found[name].to_numpy() for name in found.column_names}

    def _fetch_frame(self, text: str) -> pd.DataFrame:
        found = self.connection.sql(text).toArrow()
        if not found.num_columns:
            import pandas as pd

            return pd.DataFrame()
        with duckdb.connect() as converter:  # so that dtypes are the same on every engine
            frame: pd.DataFrame = converter.from_arrow(found).df()
        return frame

    def _interrupt(self) -> None:
        with suppress(EngineError), self._plain_errors(None):
            if self._is_classic:  # whose interruptTag sees only the calling thread's tags
                self.connection.sparkContext.cancelJobsWithTag(self._tag)
            else:
                self.connection.interruptTag(self._tag)

    @contextmanager
    def _plain_errors(self, text: str | None) -> Iterator[None]:
        try:
            yield
        except (PySparkException, Py4JError, ConnectionError) as error:
            raise explain_failure(error, text) from error
