"""A model as files: JSON for another warehouse, or a dbt model."""

import os
from pathlib import Path

from sqlminer.api.exports import ModelExports
from sqlminer.api.handle import Keep
from sqlminer.catalog.model_files import file_opening, file_text
from sqlminer.data.files import is_path
from sqlminer.deploy import dbt
from sqlminer.deploy.text_files import local_path, write_texts
from sqlminer.engines.workspace import workspace
from sqlminer.errors import OptionError, require_text
from sqlminer.learners.reference_rows import export_reference_rows
from sqlminer.sql.dialects import using
from sqlminer.sql.expressions import qualified, to_text
from sqlminer.sql.parsing import is_query, split_name


class ModelFiles(ModelExports):
    def save(
        self, path: str | os.PathLike[str], *, replace: bool = False, include_rows: bool = False
    ) -> Path:
        """Writes the model as JSON, for `load_model`. It writes over its own earlier file."""
        file = local_path(path)
        with workspace(self._engine, "Saving the model"):
            rows = export_reference_rows(self._engine, self._trained, include_rows=include_rows)
        write_texts(
            {file: file_text(self._entry, rows)}, file_opening(self._entry), replace=replace
        )
        return file

    def to_dbt(
        self,
        source: str,
        folder: str | os.PathLike[str],
        *,
        name: str | None = None,
        ref: str | None = None,
        materialized: str = "view",
        dialect: str | None = None,
        replace: bool = False,
        prefix: str = "",
        keep: Keep = None,
        explain: bool = False,
        include_rows: bool = False,
    ) -> list[Path]:
        """Writes NAME.sql, which scores `ref`, and NAME.yml. `source` is the table that `ref` built."""
        if is_query(require_text("source", source)) or is_path(source):
            raise OptionError(
                "A dbt model reads another one. Give the table or view that it built."
            )
        parts = split_name(source.strip())
        ref = parts[-1] if ref is None else ref
        name = f"{self._entry.name or ref}_scores" if name is None else name
        dbt.check_dbt_names(name, ref, materialized)
        query = self.to_sql(
            source, dialect, prefix=prefix, keep=keep, explain=explain, include_rows=include_rows
        )
        with using(self._dialect(dialect)):
            table = to_text(qualified(*parts))
        model = dbt.model_text(self._entry, query, table, ref, materialized)
        schema = dbt.schema_text(self._entry, name, prefix, explain=explain)
        place = local_path(folder)
        return dbt.write_dbt_files(self._entry, place, name, model, schema, replace=replace)
