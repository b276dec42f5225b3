"""`connect`: from what a user has to the handle on a database."""

import os
import sys
from collections.abc import Callable

import duckdb

from sqlminer.api.warehouse import Warehouse
from sqlminer.engines.connecting import IN_MEMORY, open_database
from sqlminer.engines.duckdb.engine import DuckDBEngine
from sqlminer.engines.engine import Statement
from sqlminer.errors import OptionError


def connect(
    database: str | os.PathLike[str] | duckdb.DuckDBPyConnection | None = None,
    *,
    create: bool = False,
    read_only: bool = False,
    trace: Callable[[Statement], object] | None = None,
    progress: bool | None = None,
) -> Warehouse:
    """Opens a DuckDB file, wraps a DuckDB connection or, given nothing, works in memory.

    `trace` is called with a record of each statement. `progress` shows a bar on stderr during long
    work; by default, only on a terminal or in a notebook.
    """
    if trace is not None and not callable(trace):
        raise OptionError(
            "trace must be a function that takes each statement's record, such as print."
        )
    if progress is None:
        progress = (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
    if isinstance(database, duckdb.DuckDBPyConnection):
        if read_only:
            raise OptionError(
                "An open connection cannot be made read-only. Open it with read_only=True."
            )
        return Warehouse(DuckDBEngine(database, trace, progress), owns_connection=False)
    if not isinstance(database, str | os.PathLike | None):
        raise OptionError(
            f"Cannot connect to a {type(database).__name__}. Give a DuckDB file or connection."
        )
    path = IN_MEMORY if database is None else os.fspath(database)
    connection = open_database(path, create=create, read_only=read_only)
    return Warehouse(DuckDBEngine(connection, trace, progress), owns_connection=True)
