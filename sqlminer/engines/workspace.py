"""The scratch objects of one call, which go away however the call ends."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from sqlminer.engines.engine import Engine
from sqlminer.errors import EngineError
from sqlminer.sql.dialects import using
from sqlminer.sql.expressions import Expr


class Workspace:
    def __init__(self, engine: Engine, outer: Workspace | None = None) -> None:
        self.engine = engine
        self._outer = outer
        self._tables: dict[Expr, int] = {}
        self._frames = ExitStack()

    def store(self, query: Expr, *, deferred: bool = False) -> Expr:
        """Runs a query into a scratch table, and returns that table's name.

        What a `deferred` one is made from must stay until it has been read.
        """
        table = self.engine.scratch_name()
        self._tables[table] = 0  # listed first, in case an interrupt comes just after it is made
        create = self.engine.defer_scratch if deferred else self.engine.create_scratch
        self._tables[table] = create(table, query)
        return table

    def rewrite(self, table: Expr, query: Expr) -> None:
        """Gives a table other rows or columns, in one statement. The query may read it."""
        self._tables[table] = self.engine.replace_scratch(table, query)

    def append(self, table: Expr, query: Expr) -> None:
        self._tables[table] += self.engine.append_scratch(table, query)

    @contextmanager
    def nested(self) -> Iterator[Workspace]:
        """A workspace for one part of a long job, cleared when that part ends."""
        inner = Workspace(self.engine, self)
        try:
            yield inner
        finally:
            inner.clear()

    def rows_in(self, table: Expr) -> int:
        if self._outer and table not in self._tables:
            return self._outer.rows_in(table)
        return self._tables[table]

    def drop(self, table: Expr) -> None:
        self.engine.drop_scratch(table)
        del self._tables[table]

    def register(self, frame: object) -> Expr:
        return self._frames.enter_context(self.engine.register(frame))

    def clear(self) -> None:
        # An aborted transaction refuses these, and its rollback removes the objects. Those that a
        # lost connection leaves behind go with the next run.
        for table in list(self._tables):
            with suppress(EngineError):
                self.drop(table)
        self._frames.close()


@contextmanager
def workspace(engine: Engine, activity: str) -> Iterator[Workspace]:
    with ExitStack() as stack:
        stack.enter_context(using(engine.dialect))
        engine.progress.job = ""
        engine.progress.step(activity)
        stack.enter_context(engine.working())
        if engine.progress.enabled:
            stack.enter_context(engine.progress.shown())
        space = Workspace(engine)
        stack.callback(space.clear)
        yield space
