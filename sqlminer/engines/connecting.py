"""Opens DuckDB databases."""

from pathlib import Path

import duckdb

from sqlminer.engines.duckdb.failures import explain_failure
from sqlminer.errors import EngineError

IN_MEMORY = ":memory:"


def open_database(path: str, *, create: bool, read_only: bool) -> duckdb.DuckDBPyConnection:
    if "://" in path:
        # The rest of a URL may hold a password.
        scheme = path.partition("://")[0]
        raise EngineError(f"Cannot connect to {scheme}:// URLs. Give the path of a DuckDB file.")
    if path != IN_MEMORY:
        file = Path(path).expanduser()
        if file.suffix.lower() in {".csv", ".tsv", ".parquet", ".json"}:
            raise EngineError(
                f"{path} is a data file, not a database. Connect to {IN_MEMORY} or a DuckDB file, "
                "and give this file as the source."
            )
        if not create and not file.exists():
            raise EngineError(
                f"There is no database at {path}. Check the path, or pass create=True to make one."
            )
    try:
        connection = duckdb.connect(path, read_only=read_only and path != IN_MEMORY)
    except duckdb.Error as error:
        raise explain_failure(error) from error
    # DuckDB's own bar goes to stdout, where results belong.
    connection.execute("SET enable_progress_bar_print = false").fetchall()
    return connection
