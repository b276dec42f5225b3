"""The hash that tells whether a row has changed since it was scored."""

import re
from collections.abc import Iterable

from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import DUCKDB, POSTGRES, active
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import Column, Kind, by_code_point, in_utc

# DuckDB folds the halves of 128 bits together, so that 0 and -1 collide, and so do [] and NULL.
_POORLY_HASHED = re.compile(r"U?HUGEINT|DECIMAL\((19|[23]\d),.*|.*\]|(STRUCT|MAP|UNION)\(.*", re.S)


def row_hash(columns: Iterable[Column]) -> Expr:
    return render("deploy/row_hash", columns=[*map(_hashed, columns)])


def _hashed(column: Column) -> Expr:
    value = sql.column(column.name)
    if active() is POSTGRES and column.kind is Kind.INSTANT:
        return in_utc(value)  # its text is hashed, which depends on the time zone
    if active() is DUCKDB and _POORLY_HASHED.fullmatch(column.type):
        return by_code_point(sql.cast(value, "VARCHAR"), "VARCHAR")
    return by_code_point(value, column.type) if column.type == "VARCHAR" else value
