"""A model as SQL text, in any dialect."""

import os
import warnings
from dataclasses import replace

from sqlminer.api.handle import Handle, Keep
from sqlminer.data.features import Feature
from sqlminer.data.sources import SourceLike
from sqlminer.deploy.exported_sources import exported_source
from sqlminer.deploy.queries import Layout, open_for_scoring, scoring_query
from sqlminer.engines.workspace import workspace
from sqlminer.errors import OptionError, SqlminerWarning
from sqlminer.learners.fitted import Trained
from sqlminer.learners.reference_rows import export_reference_rows, self_contained
from sqlminer.models.neighbours import Neighbours
from sqlminer.models.tree_sql import bare_expression
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import DUCKDB, Dialect, active, dialect_named, using
from sqlminer.sql.expressions import Expr
from sqlminer.sql.limits import check_size


class ModelExports(Handle):
    def to_sql(
        self,
        source: SourceLike,
        dialect: str | None = None,
        *,
        prefix: str = "",
        keep: Keep = None,
        explain: bool = False,
        include_rows: bool = False,
        check_limits: bool = True,
    ) -> str:
        """One SELECT that scores the source, in the warehouse's dialect unless told otherwise."""
        wanted = self._dialect(dialect)
        if not isinstance(source, str | os.PathLike):
            raise OptionError("SQL cannot name a DataFrame. Give a table, a SELECT or a file.")
        if isinstance(self._predictor, Neighbours) and wanted is not DUCKDB:
            raise wanted.lacks(
                "knn", "It needs DuckDB's nearest-neighbour join. Use random_forest or gbdt."
            )
        with workspace(self._engine, "Writing SQL") as space:
            rows = export_reference_rows(self._engine, self._trained, include_rows=include_rows)
            if wanted is self._dialect(None):
                opened = open_for_scoring(space, self._entry, source)
            else:
                opened, is_whole = exported_source(space, self._entry, source, wanted, keep)
                if keep is None and not (wanted.star_without or wanted.lateral_join):
                    keep = [column.name for column in opened.columns] if is_whole else None
                    if keep is None:
                        _warn_of_helpers(opened.label, wanted)

            def query_of(trained: Trained) -> Expr:
                entry = replace(self._entry, trained=trained)
                return scoring_query(space, entry, opened, Layout(prefix, keep, explain))

            with using(wanted):
                query = self_contained(self._trained, rows, query_of)
                return _checked(sql.to_text(query), check_limits)

    def to_case(
        self, dialect: str | None = None, *, output: str = "prediction", check_limits: bool = True
    ) -> str:
        """One output as a bare expression over the training columns."""
        with using(self._dialect(dialect)):
            inputs = {
                feature.column: feature.compared(_bare_column(feature))
                for feature in self._tree.used_features
            }
            expression = bare_expression(self._tree, inputs, output)
            return _checked(sql.to_text(expression, pretty=True), check_limits)

    def _dialect(self, name: str | None) -> Dialect:
        return self._engine.dialect if name is None else dialect_named(name)


def _bare_column(feature: Feature) -> Expr:
    """It may be an ENUM or a UUID, which DuckDB gives no collation. The other dialects cast it."""
    column = sql.column(feature.column)
    return (
        sql.cast(column, "VARCHAR") if feature.ignores_collation and active() is DUCKDB else column
    )


def _checked(text: str, check_limits: bool) -> str:
    if check_limits:
        check_size(text)
    return text


def _warn_of_helpers(label: str, dialect: Dialect) -> None:
    warnings.warn(
        f"The columns of {label} are not known here, and {dialect.title} cannot take columns out "
        "of *, so the result also has helper columns. Name the columns you want with keep=.",
        SqlminerWarning,
        stacklevel=4,
    )
