"""Turns DuckDB's exceptions into one message with a next step."""

import re

import duckdb

from sqlminer.errors import EngineError

_NEXT_STEPS = {
    "read-only mode": "Connect without read_only, or use a call that writes nothing.",
    "Could not set lock": "Another process has the file open. Close it there, or work on a copy.",
    "different configuration": "This process has the file open already. Pass that connection.",
    "Permission denied": "Check the file's permissions, or connect with read_only=True.",
    "Out of Memory": "Raise DuckDB's memory_limit, or train with a smaller sample.",
    "CSV": "Fix the file, or give a SELECT over read_csv(...) with its options as the source.",
}


def explain_failure(error: duckdb.Error, sql: str | None = None) -> EngineError:
    if isinstance(error, duckdb.ResourceInUseException):
        return EngineError(
            "The connection has an unfinished result. Call fetchall() or abort() on it first.", sql
        )
    # What follows is an excerpt of generated SQL, or a dump of reader options.
    cause = re.split(
        r"\n\s*(LINE \d+:|Possible [Ss]olution|Possible fixes|The search space)", str(error)
    )[0]
    step = next((step for sign, step in _NEXT_STEPS.items() if sign in str(error)), "")
    return EngineError(f"{' '.join(cause.split()).rstrip('.')}. {step}".strip(), sql)
