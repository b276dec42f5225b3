"""`connect`: from what a user has to the handle on a database."""

import sys
from collections.abc import Callable

from sqlminer.api.warehouse import Warehouse
from sqlminer.engines.connecting import is_open_connection, open_engine
from sqlminer.engines.engine import Statement
from sqlminer.errors import OptionError


def connect(
    database: object = None,
    *,
    create: bool = False,
    read_only: bool = False,
    trace: Callable[[Statement], object] | None = None,
    progress: bool | None = None,
) -> Warehouse:
    """Opens a DuckDB file, a postgresql:// URL or a Spark Connect URL, or wraps a DuckDB
    connection or a SparkSession. Given nothing, it works in memory.

    `trace` is called with a record of each statement. `progress` shows a bar on stderr during long
    work; by default, only on a terminal or in a notebook.
    """
    if trace is not None and not callable(trace):
        raise OptionError(
            "trace must be a function that takes each statement's record, such as print."
        )
    if progress is None:
        progress = (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
    engine = open_engine(database, trace, progress, create=create, read_only=read_only)
    return Warehouse(engine, owns_connection=not is_open_connection(database))
