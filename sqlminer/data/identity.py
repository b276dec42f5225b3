"""Chooses the columns that a row's draw is hashed from.

Constant columns are passed over and the others are put in a fixed order, so that adding a constant
or reordering a table's columns deals every row as before.
"""

from sqlminer.data.labelled import Labelled
from sqlminer.engines.engine import Engine
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render

_FIRST_ROWS = 5_000
_COLUMNS_AT_ONCE = 400  # PostgreSQL limits the aggregates of one statement
_SUMMED_BITS = 2**20 - 1


def identity_columns(engine: Engine, rows: Labelled, count: int) -> list[Expr]:
    """Of `count` rows. The target is always among them."""
    named = [rows.inputs[name] for name in sorted(rows.inputs)]
    weight = [sql.column("w")] * rows.weighted
    found = _fingerprints(engine, rows, [*named, *weight], _FIRST_ROWS)
    if count > _FIRST_ROWS:
        # Most columns vary within the first rows, so few are read to the end.
        found |= _fingerprints(engine, rows, [c for c, (varies, _) in found.items() if not varies])
    else:
        # These sums are of every row, so they give an order that renaming keeps too.
        named.sort(key=lambda column: found[column][1])
    varying = [column for column in [*named, *weight] if found[column][0]]
    return [*varying, *map(sql.column, "y" + "g" * rows.grouped)]


def _fingerprints(
    engine: Engine, rows: Labelled, columns: list[Expr], first: int | None = None
) -> dict[Expr, tuple[bool, int]]:
    found: dict[Expr, tuple[bool, int]] = {}
    for start in range(0, len(columns), _COLUMNS_AT_ONCE):
        batch = columns[start : start + _COLUMNS_AT_ONCE]
        varies = sql.array(map(_varies, batch))
        sums = sql.array(_sum_with_target(c) if first else sql.number(0) for c in batch)
        query = render("fingerprints", rows=rows.query, varies=varies, sums=sums, first=first)
        found |= zip(batch, zip(*engine.row(query), strict=True), strict=True)
    return found


def _varies(column: Expr) -> Expr:
    hashed = sql.call("hash", column, sql.is_null(column))
    return sql.differs(sql.call("min", hashed), sql.call("max", hashed))


def _sum_with_target(column: Expr) -> Expr:
    hashed = sql.call("hash", column, sql.column("y"))
    return sql.call("sum", sql.bit_and(hashed, sql.number(_SUMMED_BITS)))
