"""Results as text or JSON."""

import json
from typing import Any

from typer import echo

from sqlminer.report.tables import frame_records, records_text


def print_result(result: Any, as_json: bool) -> None:
    echo(to_json(result.to_dict()) if as_json else result)


def print_frame(frame: Any, as_json: bool) -> None:
    records = frame_records(frame)
    echo(to_json(records) if as_json else records_text(records) if records else "  ".join(frame))


def to_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)
