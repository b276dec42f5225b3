"""The dialects, and which of them SQL is being written in.

An expression is spelled as it is built, so build it and turn it into text under one dialect.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sqlminer.errors import OptionError, require_text, suggest
from sqlminer.sql.dialects.clickhouse import CLICKHOUSE
from sqlminer.sql.dialects.cloud import BIGQUERY, REDSHIFT, SNOWFLAKE, SQL_SERVER, TRINO
from sqlminer.sql.dialects.dialect import Dialect
from sqlminer.sql.dialects.duckdb import DUCKDB
from sqlminer.sql.dialects.mysql import MYSQL
from sqlminer.sql.dialects.postgres import POSTGRES
from sqlminer.sql.dialects.spark import DATABRICKS, SPARK
from sqlminer.sql.dialects.sqlite import SQLITE

__all__ = [
    "DIALECTS",
    "DUCKDB",
    "POSTGRES",
    "SPARK",
    "Dialect",
    "active",
    "check_dialect",
    "dialect_named",
    "using",
]

DIALECTS = {
    dialect.name: dialect
    for dialect in (
        *(DUCKDB, POSTGRES, SPARK, SQLITE, CLICKHOUSE, MYSQL),
        *(SNOWFLAKE, BIGQUERY, DATABRICKS, REDSHIFT, TRINO, SQL_SERVER),
    )
}
_OTHER_NAMES = {"postgresql": POSTGRES, "mariadb": MYSQL, "tsql": SQL_SERVER, "mssql": SQL_SERVER}

_ACTIVE = ContextVar("dialect", default=DUCKDB)
active = _ACTIVE.get


@contextmanager
def using(dialect: Dialect) -> Iterator[None]:
    token = _ACTIVE.set(dialect)
    try:
        yield
    finally:
        _ACTIVE.reset(token)


def dialect_named(name: str) -> Dialect:
    if found := (DIALECTS | _OTHER_NAMES).get(require_text("dialect", name).lower()):
        return found
    raise OptionError(f"There is no dialect {name!r}. {suggest(name, DIALECTS)}")


def check_dialect(name: str) -> None:
    """For a segmenter."""
    if (dialect := dialect_named(name)) is not DUCKDB:
        raise dialect.lacks("a segmenter", "Its search needs DuckDB's lists: use dialect='duckdb'.")
