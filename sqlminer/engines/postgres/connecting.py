"""Opens a PostgreSQL connection, and keeps the URL's password out of every message."""

import re
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from sqlminer.errors import EngineError

_DEFAULTS = {"connect_timeout": "10", "fallback_application_name": "sqlminer"}
# With one of these in a password, libpq takes part of it for the host, and names it in errors.
_MISREAD_PASSWORD = re.compile(r"^\w+://[^?]*[@/][^?]*@")


def open_connection(url: str) -> psycopg.Connection[Any]:
    """Errors are raised outside their handlers, so that they keep no link to the URL."""
    given = _parameters(url)
    if given is None:
        raise EngineError(
            "That is not a valid PostgreSQL URL. Write postgresql://user:password@host:5432/database, "
            "and percent-encode any @, / or % in the password."
        )
    try:
        return psycopg.connect(
            make_conninfo(**(_DEFAULTS | given)), autocommit=True, prepare_threshold=None
        )
    except psycopg.Error as error:
        cause = str(error).partition("\n")[0].removeprefix("connection failed: ").rstrip(".")
    if password := given.get("password"):
        cause = cause.replace(password, "***")
    raise EngineError(f"Cannot connect to PostgreSQL: {cause}. Check the URL and the server.")


def _parameters(url: str) -> dict[str, Any] | None:
    try:
        given = conninfo_to_dict(url)
    except (psycopg.Error, ValueError):
        return None
    is_sound = re.fullmatch(r"[\d,]*", str(given.get("port", "")))
    if not is_sound or _MISREAD_PASSWORD.search(url):
        return None
    return given | {"client_encoding": "UTF8"}
