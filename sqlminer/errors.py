"""The exception types."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_PASSWORD = re.compile(r"(://[^\s:/@]*:(?=\S*@)|\bpassword=)(?:\S*(?=@)|[^\s&'\"]+)", re.I)


def without_passwords(text: str) -> str:
    """A URL may be quoted from any argument, or from a stored source."""
    return _PASSWORD.sub(r"\1***", text)


class SqlminerError(Exception):
    """Base of every error that a user can cause."""

    def __init__(self, message: str) -> None:
        super().__init__(without_passwords(message))


class OptionError(SqlminerError):
    """An option is unknown, out of range or at odds with another."""


class DataError(SqlminerError):
    """A source, a column or its contents cannot be used as asked."""


class CatalogError(SqlminerError):
    """A stored model or a published object cannot be read or written."""


class EngineError(SqlminerError):
    """The database refused a connection or a statement, which `sql` holds."""

    def __init__(self, message: str, sql: str | None = None) -> None:
        super().__init__(message)
        self.sql = sql


class OutOfTime(SqlminerError):
    """A statement came, or was still running, after an engine's deadline."""


class SqlminerWarning(UserWarning):
    """A model was trained, but is unlikely to be what was wanted."""


def suggest(name: str, choices: Iterable[str]) -> str:
    """The sentence that follows "no such name": the nearest choice, or else the first few."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(str(name).casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    if not by_folded:
        return "There are none yet."
    shown = ", ".join(list(by_folded.values())[:25])
    return f"Choose from: {shown}{', ...' if len(by_folded) > 25 else '.'}"


def require_text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise OptionError(f"{name} must be text, not a {type(value).__name__}.")
    return value
