"""Looks up Spark's tables one at a time, since a metastore is slow to list them all."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

from pyspark.errors import AnalysisException

from sqlminer.engines.engine import SCRATCH_PREFIX, Engine
from sqlminer.engines.relations import Relation, Relations
from sqlminer.errors import OptionError
from sqlminer.sql.expressions import qualified, to_text
from sqlminer.sql.templates import render


class SparkRelations(Relations):
    def __init__(
        self,
        engine: Engine,
        catalog: Any,
        plain_errors: Callable[[None], AbstractContextManager[object]],
    ) -> None:
        self._engine = engine
        self._plain_errors = plain_errors
        self._catalog = catalog

    def __iter__(self) -> Iterator[Relation]:
        """Those of the current schema."""
        return filter(None, (self.find((name,)) for name in self.names()))

    def names(self) -> Iterator[str]:
        listed = self._engine.rows(render("relations"))
        return (name for _, name, _ in listed if not name.startswith(SCRATCH_PREFIX))

    def find(self, parts: tuple[str, ...]) -> Relation | None:
        with self._plain_errors(None):
            try:
                table = self._catalog.getTable(to_text(qualified(*parts)))
            except (AnalysisException, OptionError):
                return None
            catalog, schema = self._catalog.currentCatalog(), self._catalog.currentDatabase()
        if table.isTemporary:
            return Relation("temp", "", table.name, None, None, True, False)
        view_sql = None
        if table.tableType == "VIEW":
            facts = self._engine.rows(render("describe_view", name=qualified(*parts)))
            view_sql = [value for fact, value, _ in facts if fact == "View Text"][-1]
        place = table.catalog, ".".join(table.namespace)
        is_here = place == (catalog, schema)
        return Relation(
            *place, table.name, view_sql, table.description, is_here, table.catalog == catalog
        )
