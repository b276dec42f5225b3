"""Results as text or JSON."""

import json
import math
import re
from typing import Any

from typer import echo

from sqlminer.models.conditions import printable
from sqlminer.report.tables import aligned, frame_records, records_text

_PASSWORD = re.compile(r"(://[^\s:/@]*:(?=\S*@)|\bpassword=)(?:\S*(?=@)|[^\s&'\"]+)", re.I)


def print_result(result: Any, as_json: bool) -> None:
    echo(to_json(result.to_dict()) if as_json else result)


def print_frame(frame: Any, as_json: bool) -> None:
    records = frame_records(frame)
    echo(to_json(records) if as_json else records_text(records) if records else "  ".join(frame))


def print_table(names: list[str], rows: list[tuple[Any, ...]], as_json: bool) -> None:
    """A query's result, with nothing rounded."""
    if as_json:
        echo(to_json([dict(zip(names, map(_finite, row), strict=True)) for row in rows]))
    else:
        echo(aligned([[*map(_cell, row)] for row in (names, *rows)]))


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "NULL" if value is None else printable(str(value))


def _finite(value: object) -> object:
    """JSON has no NaN or infinity."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def without_passwords(text: str) -> str:
    """A URL may be quoted from any argument, or from a stored source."""
    return _PASSWORD.sub(r"\1***", text)


def to_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)
