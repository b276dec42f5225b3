"""What every engine offers: statements with tracing, plain errors and Ctrl-C; scratch tables."""

from __future__ import annotations

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from sqlminer.engines.progress import Progress
from sqlminer.engines.relations import Relations
from sqlminer.errors import DataError, EngineError, OutOfTime
from sqlminer.sql.dialects import Dialect
from sqlminer.sql.expressions import Expr, to_text
from sqlminer.sql.parsing import is_single
from sqlminer.sql.types import Column

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

Result = TypeVar("Result")
Rows = list[tuple[Any, ...]]
Table = tuple[list[str], Rows]
"""Column names and rows."""

SCRATCH_PREFIX = "sqlminer_scratch_"
_SECONDS_TO_STOP = 10


@dataclass(frozen=True)
class Statement:
    """What `trace=` receives for each statement."""

    sql: str
    seconds: float
    values: int
    """Cells fetched into Python, counting the elements of lists."""


Trace = Callable[[Statement], object]


class Engine(ABC):
    """Types and values are given as DuckDB names and prints them, whatever the engine."""

    dialect: ClassVar[Dialect]
    is_embedded: ClassVar[bool] = False
    """DuckDB: it reads local files and DataFrames, and has the SQL that a few learners need."""
    has_transactions: ClassVar[bool] = True
    few_rows: ClassVar[float] = 50_000
    """Up to this many rows, one GROUP BY counts all features quicker than one for each."""

    def __init__(self, connection: Any, trace: Trace | None, show_progress: bool) -> None:
        self.connection = connection
        self.progress = Progress(self._percent_done, show_progress)
        self._trace = trace
        self._worker = ThreadPoolExecutor(1)
        self._deadline = math.inf
        self._cuts_short = False

    @property
    def title(self) -> str:
        return self.dialect.title

    def run(self, statement: Expr) -> None:
        self._execute(statement, self._fetch_rows, lambda _: 0)

    def run_all(self, statements: Expr) -> None:
        """Runs a template's statements, each of which ends its line with a semicolon."""
        self.run(statements)

    def rows(self, query: Expr) -> Rows:
        return self._execute(query, self._fetch_rows, _count_cells)

    def row(self, query: Expr) -> tuple[Any, ...]:
        (only,) = self.rows(query)
        return only

    def table(self, statement: Expr) -> Table:
        """Runs any statement, such as a user's own. With no result set, both parts are empty."""
        return self._execute(statement, self._fetch_table, lambda found: _count_cells(found[1]))

    def arrays(self, query: Expr) -> dict[str, NDArray[Any]]:
        return self._execute(query, self._fetch_arrays, lambda found: sum(map(len, found.values())))

    def frame(self, query: Expr, *, in_order: bool = False) -> pd.DataFrame:
        """`in_order` is for a source's rows: it keeps their order, if they have one, and digits."""
        return self._execute(query, self._fetch_frame, lambda frame: int(frame.size))

    def require_embedded(self, feature: str, way_out: str) -> None:
        if not self.is_embedded:
            raise EngineError(f"{feature} runs only on DuckDB, not on {self.title}. {way_out}")

    def may_write_in(self, schema: str) -> bool:
        """Whether this user has the privilege to, making the schema if need be."""
        return True

    def allow_changes(self, table: Expr, key: Sequence[str]) -> None:  # noqa: B027
        """Comes before an UPDATE or a DELETE of a lasting table, whose rows differ in `key`."""

    def vet(self, statement: str) -> None:  # noqa: B027
        """Refuses a user's statement that the connection forbids, where the engine would not."""

    def require_single_select(self, text: str) -> None:
        if not self._is_single_select(text):
            raise DataError("A source must be one SELECT. Run other statements before training.")

    @contextmanager
    def deadline(self, seconds: float) -> Iterator[None]:
        """After this long, statements raise OutOfTime."""
        # Stopping a statement would abort the transaction that it is part of.
        cuts_short = not self.in_transaction()
        before = self._deadline, self._cuts_short
        self._deadline, self._cuts_short = min(before[0], time.monotonic() + seconds), cuts_short
        try:
            yield
        finally:
            self._deadline, self._cuts_short = before

    def register(self, frame: object) -> AbstractContextManager[Expr]:
        """A name for a DataFrame of the engine's own kind."""
        raise DataError(
            f"A {type(frame).__name__} is not a source on {self.title}. "
            "Load its rows into a table there, and give that table's name or a SELECT."
        )

    def working(self) -> AbstractContextManager[object]:
        """Surrounds each call that may make scratch tables."""
        return nullcontext()

    def counting(self) -> AbstractContextManager[object]:
        """Surrounds the statement that counts a level's histograms."""
        return nullcontext()

    @abstractmethod
    def columns(self, query: Expr) -> tuple[Column, ...]: ...

    @abstractmethod
    def relations(self) -> Relations: ...

    @abstractmethod
    def is_cheap_to_repeat(self, query: Expr) -> bool:
        """Whether the query is a plain scan that gives the same rows each time."""

    @abstractmethod
    def in_transaction(self) -> bool: ...

    @abstractmethod
    def transaction(self) -> AbstractContextManager[object]:
        """Surrounds every lasting write. Inside a transaction of the user's, that one decides."""

    @abstractmethod
    def scratch_name(self) -> Expr: ...

    @abstractmethod
    def create_scratch(self, table: Expr, query: Expr) -> int:
        """Returns the rows written, as `append_scratch` does."""

    def defer_scratch(self, table: Expr, query: Expr) -> int:
        """May leave the work to the first statement that reads it all, and then returns 0."""
        return self.create_scratch(table, query)

    @abstractmethod
    def append_scratch(self, table: Expr, query: Expr) -> int: ...

    @abstractmethod
    def replace_scratch(self, table: Expr, query: Expr) -> int:
        """Writes a scratch table anew. The query may read the rows that it had."""

    def drop_scratch(self, table: Expr) -> None:
        """Works past a deadline too."""
        deadline, self._deadline = self._deadline, math.inf
        try:
            self._drop_scratch(table)
        finally:
            self._deadline = deadline

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _drop_scratch(self, table: Expr) -> None: ...

    @abstractmethod
    def _fetch_table(self, text: str) -> Table: ...

    @abstractmethod
    def _fetch_arrays(self, text: str) -> dict[str, NDArray[Any]]: ...

    @abstractmethod
    def _fetch_frame(self, text: str) -> pd.DataFrame: ...

    @abstractmethod
    def _interrupt(self) -> None:
        """Stops the running statement, from another thread."""

    @abstractmethod
    def _plain_errors(self, text: str | None) -> AbstractContextManager[object]:
        """Turns the client library's exceptions into EngineError."""

    def _fetch_rows(self, text: str) -> Rows:
        return self._fetch_table(text)[1]

    def _is_single_select(self, text: str) -> bool:
        """The engine itself refuses anything but a query in the brackets that a source stands in."""
        return is_single(text)

    def _percent_done(self) -> float | None:
        return None

    def _execute(
        self, statement: Expr, fetch: Callable[[str], Result], count: Callable[[Result], int]
    ) -> Result:
        text = to_text(statement)
        started = time.perf_counter()
        with self._plain_errors(text):
            result = self._interruptibly(lambda: fetch(text))
        if self._trace:
            self._trace(Statement(text, time.perf_counter() - started, count(result)))
        return result

    def _interruptibly(self, work: Callable[[], Result]) -> Result:
        """Clients often miss Ctrl-C during a long task, so this thread only waits for it."""
        left = self._deadline - time.monotonic()
        if left > 0:
            running = self._worker.submit(work)
            try:
                if wait([running], left if self._cuts_short and left < 1e6 else None).done:
                    return running.result()
            finally:
                self._stop(running)
        raise OutOfTime("The time limit was reached.")

    def _stop(self, running: Future[Result]) -> None:
        """A second Ctrl-C would leave the statement running, so at first it is passed over."""
        patient_until = time.monotonic() + _SECONDS_TO_STOP
        while not running.done():
            try:
                self._interrupt()
                wait([running], timeout=0.05)
            except KeyboardInterrupt:
                if time.monotonic() > patient_until:
                    raise


def _count_cells(value: object) -> int:
    return sum(map(_count_cells, value)) if isinstance(value, list | tuple) else 1
