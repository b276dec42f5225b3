"""DuckDB, whose names for types and functions are the program's own."""

from sqlminer.sql.dialects.dialect import Dialect

DUCKDB = Dialect(
    name="duckdb",
    title="DuckDB",
    parser="duckdb",
    types=None,
    functions=None,
    # Also a letter of sqlglot's stand-in for a line break, which it would turn into one.
    spelled_out=r"[\x00-\x1f]|L(?=B__)",
    has_arrays=True,
    star_without="EXCLUDE",
)
