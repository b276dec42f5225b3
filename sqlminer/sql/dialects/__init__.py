"""The dialects, and which of them SQL is being written in.

An expression is spelled as it is built, so build it and turn it into text under one dialect.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sqlminer.errors import OptionError
from sqlminer.sql.dialects.dialect import Dialect
from sqlminer.sql.dialects.duckdb import DUCKDB
from sqlminer.sql.dialects.postgres import POSTGRES
from sqlminer.sql.dialects.spark import SPARK

__all__ = ["DUCKDB", "POSTGRES", "SPARK", "Dialect", "active", "check_dialect", "using"]

_ACTIVE = ContextVar("dialect", default=DUCKDB)
active = _ACTIVE.get


@contextmanager
def using(dialect: Dialect) -> Iterator[None]:
    token = _ACTIVE.set(dialect)
    try:
        yield
    finally:
        _ACTIVE.reset(token)


def check_dialect(dialect: str) -> None:
    if dialect != DUCKDB.name:
        raise OptionError(f"Models cannot be written in the dialect {dialect!r}. Use: duckdb.")
