"""Writes scores to a Parquet or CSV file."""

from pathlib import Path

from sqlminer.data import files
from sqlminer.data.sources import Source
from sqlminer.deploy.drafts import drafted
from sqlminer.engines.engine import Engine
from sqlminer.errors import CatalogError, OptionError
from sqlminer.sql.expressions import Expr
from sqlminer.sql.parsing import paths_in
from sqlminer.sql.templates import render


def write_file(engine: Engine, given: str, query: Expr, source: Source, *, replace: bool) -> int:
    """Returns the number of rows."""
    engine.require_embedded("Writing a file", "Score into a table.")
    if not files.is_data_file(given) or "://" in given:
        raise OptionError(f"Cannot write {given!r}. Give a local .parquet, .csv or .tsv path.")
    path = Path(given).expanduser().absolute()
    behind = engine.relations().sql_behind(source.query)
    patterns = (pattern for text in behind for pattern in paths_in(text))
    if any(files.would_read(pattern, path) for pattern in patterns):
        raise CatalogError(
            f"{given} is the source itself, or would become part of it. Choose another path."
        )
    if path.exists() and not replace:
        raise CatalogError(f"{given} exists. Choose another path, or pass replace=True.")
    delimiter = None if files.is_parquet(given) else "\t" if ".tsv" in path.suffixes else ","
    with drafted(path) as draft:
        (rows,) = engine.row(render("copy_to", query=query, path=str(draft), delimiter=delimiter))
    return int(rows)
