"""Opens the engine that a path, a URL or an open connection stands for."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from sqlminer.engines.duckdb.engine import DuckDBEngine
from sqlminer.engines.duckdb.failures import explain_failure
from sqlminer.engines.engine import Engine, Trace
from sqlminer.errors import EngineError, OptionError

IN_MEMORY = ":memory:"

# Anything like this may hold a password, so no message repeats it.
_ADDRESS = re.compile(r"\s*[a-z][\w+:]+:/|.*://|.*\b(password|pwd|token)\s*=|[^/\\]+:.+@", re.I)
_CHOICES = "Give a DuckDB file or connection, a postgresql:// or sc:// URL, or a SparkSession."


def is_address(database: str) -> bool:
    """Whether the text names a server, and not a file."""
    return _ADDRESS.match(database) is not None


def is_open_connection(database: object) -> bool:
    return not isinstance(database, str | os.PathLike | None)


def open_engine(
    database: object, trace: Trace | None, progress: bool, *, create: bool, read_only: bool
) -> Engine:
    if isinstance(database, duckdb.DuckDBPyConnection):
        if read_only:
            raise OptionError(
                "An open connection cannot be made read-only. Open it with read_only=True."
            )
        return DuckDBEngine(database, trace, progress)
    if _is_spark_session(database):
        return _open_spark(database, trace, progress, read_only)
    if not isinstance(database, str | os.PathLike | None):
        raise OptionError(f"Cannot connect to a {type(database).__name__}. {_CHOICES}")
    path = IN_MEMORY if database is None else os.fspath(database)
    if path.startswith(("postgresql://", "postgres://")):
        with _needs_extra("postgres"):
            from sqlminer.engines.postgres.engine import PostgresEngine
        return PostgresEngine(path, trace, progress, read_only=read_only)
    if path.startswith("sc://"):
        return _open_spark(path, trace, progress, read_only)
    if is_address(path):
        scheme = re.match(r"[\w+]+://", path)
        what = f"{scheme[0]} URLs" if scheme else "that address"
        raise EngineError(f"Cannot connect to {what}. {_CHOICES}")
    return DuckDBEngine(_open_file(path, create=create, read_only=read_only), trace, progress)


def _is_spark_session(database: object) -> bool:
    modules = (sys.modules.get(name) for name in ("pyspark.sql", "pyspark.sql.connect.session"))
    return any(module and isinstance(database, module.SparkSession) for module in modules)


def _open_spark(given: object, trace: Trace | None, progress: bool, read_only: bool) -> Engine:
    with _needs_extra("spark"):
        from sqlminer.engines.spark.engine import SparkEngine

        if isinstance(given, str):
            from sqlminer.engines.spark.connecting import open_session

            given = open_session(given)
    return SparkEngine(given, trace, progress, read_only=read_only)


@contextmanager
def _needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise EngineError(f"{error}. Run: pip install '.[{extra}]' in sqlminer's folder") from error


def _open_file(path: str, *, create: bool, read_only: bool) -> duckdb.DuckDBPyConnection:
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
