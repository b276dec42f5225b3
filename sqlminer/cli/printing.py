"""Results as text or JSON."""

import json
import math
from typing import Any, TextIO

from typer import echo

from sqlminer.errors import without_passwords
from sqlminer.models.conditions import printable
from sqlminer.report.tables import aligned, frame_records, records_text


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


class WithoutPasswords:
    """A text stream. Usage errors quote the arguments, and one of those may be a URL."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return self._stream.write(without_passwords(text))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def to_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)
