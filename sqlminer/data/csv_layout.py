"""Finds the table in a CSV file: below any title, and without its empty rows."""

import re
from dataclasses import dataclass

from sqlminer.engines.engine import Engine
from sqlminer.errors import DataError, EngineError
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render

_UNNAMED = re.compile(r"column\d+")
_TITLE_ROWS = 10


@dataclass(frozen=True)
class Layout:
    rows: Expr
    """Every column is text."""
    names: list[str]


def find_layout(engine: Engine, path: str) -> Layout:
    return _layout(engine, path, render("csv/read", path=path, padded=False))


def untidy_layout(engine: Engine, path: str) -> Layout | None:
    """For a file whose only faults are lines of spaces or mixed line ends. It is read more slowly."""
    try:
        # The reading that forgives mixed line ends would also lose the rows after a broken quote.
        forgives = _mixes_line_ends(engine, path) and engine.row(render("csv/quotes", path=path))[0]
        rows = render("csv/read", path=path, padded=True, strict=not forgives)
        layout = _layout(engine, path, rows)
        is_short = sql.is_null(sql.column(layout.names[-1]))
        short = render("select", query=layout.rows, where=is_short)
        return None if engine.rows(render("csv/head", rows=short, count=1)) else layout
    except (DataError, EngineError):
        return None


def _mixes_line_ends(engine: Engine, path: str) -> bool:
    try:
        engine.run(render("csv/lines", path=path))
    except EngineError:
        return True
    return False


def _layout(engine: Engine, path: str, rows: Expr) -> Layout:
    try:
        names = [column.name for column in engine.columns(rows)]
    except EngineError as error:
        if "automatically detect" not in str(error):
            raise
        raise DataError(
            f"{path} cannot be read as a table. The usual causes are a quote "
            "that is never closed, and rows of uneven length. Save it again, or give a SELECT over "
            "read_csv(...) with its options as the source."
        ) from error
    if len(names) == 1:
        _check_one_column(engine, path, rows, names[0])
    cells = [sql.call("trim", sql.column(name)) for name in names]
    unwanted, header = [_holds(cells, [None] * len(names))], names
    if 2 * sum(map(bool, map(_UNNAMED.fullmatch, names))) > len(names) > 1:
        head = engine.rows(render("csv/head", rows=rows, count=_TITLE_ROWS))
        place = next((i for i, row in enumerate(head) if _is_header(row, head)), None)
        if place is not None:
            unwanted += [_holds(cells, list(row)) for row in head[: place + 1]]
            header = [(cell or "").strip() or n for cell, n in zip(head[place], names, strict=True)]
    columns = [sql.alias(sql.column(old), new) for old, new in zip(names, header, strict=True)]
    kept = render("select", query=rows, where=sql.negation(sql.any_of(unwanted)))
    return Layout(
        kept if header is names else render("select", columns=columns, query=kept), header
    )


def _is_header(row: tuple[str | None, ...], head: list[tuple[str | None, ...]]) -> bool:
    """It has a different word over each column that has values."""
    used = sum(any(cells) for cells in zip(*head, strict=True))
    words = {cell.strip().casefold() for cell in row if cell and re.search(r"[^\W\d]", cell)}
    return len(words) == used > 1


def _holds(cells: list[Expr], values: list[str | None]) -> Expr:
    return sql.all_of(
        [
            sql.equals(sql.call("coalesce", cell, sql.text("")), sql.text((value or "").strip(" ")))
            for cell, value in zip(cells, values, strict=True)
        ]
    )


def _check_one_column(engine: Engine, path: str, rows: Expr, header: str) -> None:
    """The reader takes a file whose rows differ in length for a single column."""
    if _UNNAMED.fullmatch(header) and not engine.rows(render("csv/head", rows=rows, count=1)):
        raise DataError(f"{path} is empty. Check the export that wrote it.")
    separator = max(",;\t|", key=header.count)
    if count := header.count(separator):
        for (line,) in engine.rows(
            render("csv/uneven", rows=rows, separator=separator, count=count)
        ):
            raise DataError(
                f"The header of {path} has {count + 1} fields, and the line {line[:80]!r} does not. "
                "Fix or remove that line."
            )
