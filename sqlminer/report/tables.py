"""Aligned columns of text."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich.cells import cell_len

from sqlminer.models.conditions import printable


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """The first column to the left and the others to the right, by width on a terminal."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for first, *others in rows:
        cells = [
            " " * (w - cell_len(cell)) + cell for cell, w in zip(others, widths[1:], strict=True)
        ]
        lines.append("  ".join([first + " " * (widths[0] - cell_len(first)), *cells]).rstrip())
    return "\n".join(lines)


def frame_records(frame: Any) -> list[dict[str, object]]:
    """A DataFrame's rows, with None for what is missing."""
    return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))


def records_text(records: Sequence[Mapping[str, object]]) -> str:
    return aligned(record_cells(records))


def record_cells(records: Sequence[Mapping[str, object]]) -> list[list[str]]:
    return [list(records[0]), *([_cell(v) for v in row.values()] for row in records)]


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if abs(value) < 10 else f"{value:.6g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "-" if value is None else printable(str(value))
