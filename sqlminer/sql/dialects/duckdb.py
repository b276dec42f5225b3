"""DuckDB, whose names for types and functions are the program's own."""

from sqlminer.sql.dialects.dialect import Dialect

DUCKDB = Dialect(
    name="duckdb",
    title="DuckDB",
    parser="duckdb",
    types=None,
    functions=None,
    has_arrays=True,
    star_without="EXCLUDE",
)
