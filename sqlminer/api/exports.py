"""A model as SQL text, in any dialect."""

import os

from sqlminer.api.handle import Handle, Keep
from sqlminer.data.sources import SourceLike
from sqlminer.deploy.queries import Layout, open_for_scoring, scoring_query
from sqlminer.engines.workspace import workspace
from sqlminer.errors import OptionError
from sqlminer.models.tree_sql import bare_expression
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import check_dialect


class ModelExports(Handle):
    def to_sql(
        self,
        source: SourceLike,
        dialect: str = "duckdb",
        *,
        prefix: str = "",
        keep: Keep = None,
        explain: bool = False,
    ) -> str:
        """One SELECT that scores the source."""
        check_dialect(dialect)
        if not isinstance(source, str | os.PathLike):
            raise OptionError("SQL cannot name a DataFrame. Give a table, a SELECT or a file.")
        with workspace(self._engine, "Writing SQL") as space:
            opened = open_for_scoring(space, self._entry, source)
            return sql.to_text(
                scoring_query(space, self._entry, opened, Layout(prefix, keep, explain))
            )

    def to_case(self, dialect: str = "duckdb", *, output: str = "prediction") -> str:
        """One output as a bare expression over the training columns."""
        check_dialect(dialect)
        inputs = {feature.column: sql.column(feature.column) for feature in self._tree.features}
        return sql.to_text(bare_expression(self._tree, inputs, output), pretty=True)
