"""Turns DuckDB's exceptions into one message with a next step."""

import json
import re

import duckdb

from sqlminer.errors import EngineError

_NEXT_STEPS = {
    "read-only mode": "Connect without read_only, or use a call that writes nothing.",
    "Could not set lock": "Another process has the file open. Close it there, or work on a copy.",
    "different configuration": "This process has the file open already. Pass that connection.",
    "Permission denied": "Check the file's permissions, or connect with read_only=True.",
    "Could not write file": "Free some disk space, or write somewhere else.",
    "max_temp_directory_size": "Give temp_directory more space, or train with a smaller sample.",
    "cannot encode str as UTF-8": "Use a UTF-8 locale, or set PYTHONUTF8=1.",
    "Out of Memory": "Raise DuckDB's memory_limit, or train with a smaller sample.",
    "CSV Parser state": "Look for a broken quote or a line of another length, and fix the file.",
    "CSV": "Fix the file, or give a SELECT over read_csv(...) with its options as the source.",
}


def explain_failure(error: duckdb.Error, sql: str | None = None) -> EngineError:
    if isinstance(error, duckdb.ResourceInUseException):
        return EngineError(
            "The connection has an unfinished result. Call fetchall() or abort() on it first.", sql
        )
    # What follows is an excerpt of generated SQL, or a dump of reader options.
    cause = re.split(
        r"\n\s*(LINE \d+:|Possible [Ss]olution|Possible fixes|The search space)|This limit was set",
        str(error),
    )[0]
    if wrapped := re.search(r'"exception_message":("(\\.|[^"\\])*")', cause):
        cause = json.loads(wrapped[1])
    step = next((step for sign, step in _NEXT_STEPS.items() if sign in str(error)), "")
    return EngineError(f"{' '.join(cause.split()).rstrip('.')}. {step}".strip(), sql)
