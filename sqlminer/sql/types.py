"""Column types, and values written in them.

Values travel as the text that the engine prints for them, so that none passes through a float.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache

import numpy as np
from sqlglot import exp

from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import DUCKDB, POSTGRES, active
from sqlminer.sql.expressions import Expr


class Kind(Enum):
    INTEGER = "integer"
    FLOAT = "float"
    DECIMAL = "decimal"
    DATE = "date"
    TIMESTAMP = "timestamp"
    INSTANT = "timestamp with time zone"
    TIME = "time"
    INTERVAL = "interval"
    BOOLEAN = "boolean"
    TEXT = "text"
    OTHER = "other"


NUMBERS = frozenset({Kind.INTEGER, Kind.FLOAT, Kind.DECIMAL})
CALENDAR = frozenset({Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT})

# NUMERIC (of any precision) and CHAR (padded or caseless) are PostgreSQL's, with no DuckDB twin.
_TYPE_NAMES = {
    Kind.INTEGER: r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)",
    Kind.FLOAT: r"FLOAT|DOUBLE|NUMERIC",
    Kind.DECIMAL: r"DECIMAL\(\d+, ?\d+\)",
    Kind.DATE: r"DATE",
    Kind.TIMESTAMP: r"TIMESTAMP(_S|_MS|_NS)?",
    Kind.INSTANT: r"TIMESTAMP WITH TIME ZONE",
    Kind.TIME: r"TIME",
    Kind.INTERVAL: r"INTERVAL",
    Kind.BOOLEAN: r"BOOLEAN",
    Kind.TEXT: r"VARCHAR|CHAR|UUID|ENUM\(('([^']|'')*'(, )?)*\)",
}
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?")
# Up to this length, the DECIMAL that a bare literal is read as converts to the right DOUBLE.
_EXACT_DIGITS = 15


@dataclass(frozen=True)
class Column:
    name: str
    type: str

    @property
    def kind(self) -> Kind:
        return kind_of(self.type)


@cache
def kind_of(type_name: str) -> Kind:
    matches = (kind for kind, names in _TYPE_NAMES.items() if re.fullmatch(names, type_name))
    return next(matches, Kind.OTHER)


def comparable_type(type_name: str) -> str:
    """ENUM and UUID are compared as text, so that a model does not depend on an ENUM's order."""
    if type_name == "NUMERIC":
        return "DOUBLE"
    return "VARCHAR" if kind_of(type_name) is Kind.TEXT else type_name


def converted(value: Expr, from_type: str, to_type: str) -> Expr:
    return value if from_type == to_type else sql.cast(value, to_type)


def literal(value: str, type_name: str) -> Expr:
    """The shortest SQL that compares with a column of this type exactly as `value` does."""
    kind, dialect = kind_of(type_name), active()
    if kind is Kind.TEXT:
        return sql.text(value + dialect.text_end)
    if kind is Kind.BOOLEAN:
        is_true = value == "true"
        return sql.boolean(is_true) if dialect.has_booleans else sql.number(+is_true)
    if dialect is not DUCKDB:
        return _number(value, type_name) if kind in NUMBERS else _time(value, type_name)
    if kind in NUMBERS and type_name != "FLOAT" and _is_short(value):
        return sql.number(value)
    return sql.cast(sql.text(value), type_name)


def _is_short(number: str) -> bool:
    return len(number) <= _EXACT_DIGITS and _PLAIN_NUMBER.fullmatch(number) is not None


def _number(value: str, type_name: str) -> Expr:
    dialect, kind = active(), kind_of(type_name)
    if type_name == "FLOAT":
        # Engines agree on widening a FLOAT, but not on how one compares with a short literal.
        return sql.double(float(np.float32(value)))
    if value.removeprefix("-").isdigit() and abs(int(value)) < 2 ** (
        53 if kind is Kind.FLOAT else 63
    ):
        return sql.number(value)
    if dialect.type_name(type_name) == dialect.type_name("DOUBLE"):
        return sql.double(float(value))
    if dialect.has_exact_decimals and _is_short(value):
        return sql.number(value)
    return sql.cast(sql.text(value), type_name)


def _time(value: str, type_name: str) -> Expr:
    dialect = active()
    if re.search(r"\.\d{7}", value) or (not value[0].isdigit() and dialect is not POSTGRES):
        raise dialect.lacks(f"the time {value}", "Cast the column to TIMESTAMP, within its range.")
    if kind_of(type_name) is Kind.INSTANT and value.endswith("+00"):
        has_zones = dialect.type_name(type_name) != dialect.type_name("TIMESTAMP")
        value = value + ":00" if has_zones else value.removesuffix("+00")
    return sql.cast(sql.text(value), type_name)


def position_in(values: Sequence[str], type_name: str, value: Expr) -> Expr:
    """The place of `value` among `values`, from 1, or NULL."""
    dialect = active()
    if dialect is DUCKDB or (dialect.has_arrays and kind_of(type_name) is Kind.TEXT):
        return sql.call("list_position", typed_list(tuple(values), type_name), value)
    places = enumerate(values, 1)
    return sql.switch(value, [(literal(v, type_name), sql.number(place)) for place, v in places])


def typed_list(values: tuple[str, ...], type_name: str) -> Expr:
    return sql.cast(sql.array(map(sql.text, values)), type_name + "[]")


def as_compared(value: Expr, type_name: str) -> Expr:
    """A source's column, made to compare as in DuckDB whatever its collation or time zone."""
    dialect = active()
    if kind_of(type_name) in (Kind.TIME, Kind.INTERVAL):
        dialect.type_name(type_name)  # refuses it where the engine has no such type
    if type_name == "CHAR" and dialect is not POSTGRES:  # whose own cast drops the padding
        value = sql.formed("RTRIM({0})", value)
    form = dialect.readings.get(comparable_type(type_name))
    return sql.formed(form, value) if form else value


def by_code_point(value: Expr, type_name: str) -> Expr:
    """Sheds a collation in DuckDB, at no cost. For the other engines, `as_compared` does."""
    is_collated = active() is DUCKDB and kind_of(type_name) is Kind.TEXT
    return (
        exp.Paren(this=exp.Collate(this=value, expression=exp.var("C"))) if is_collated else value
    )


def as_text(value: Expr, type_name: str) -> Expr:
    """The text that `literal` reads back, whatever the connection's time zone."""
    if kind_of(type_name) is Kind.INSTANT:
        finite = sql.call("concat", sql.cast(in_utc(value), "VARCHAR"), sql.text("+00"))
        return sql.case([(sql.call("isfinite", value), finite)], sql.cast(value, "VARCHAR"))
    return sql.cast(value, "VARCHAR")


def in_utc(instant: Expr) -> Expr:
    if active() is not DUCKDB:
        return sql.call("IN_UTC", instant)
    return sql.call("make_timestamp", sql.call("epoch_us", instant))


def may_be_nan(type_name: str) -> bool:
    kind, dialect = kind_of(type_name), active()
    if kind is Kind.DECIMAL:
        return dialect.decimals_hold_nan
    return kind is Kind.FLOAT and dialect.has("isnan")


def is_missing(value: Expr, type_name: str) -> Expr:
    """NULL or NaN. Left to itself, SQL sorts NaN above infinity."""
    if may_be_nan(type_name):
        return sql.any_of([sql.is_null(value), sql.call("isnan", value)])
    return sql.is_null(value)


def nan_as_null(value: Expr, type_name: str) -> Expr:
    if not may_be_nan(type_name):
        return value
    if active() in (DUCKDB, POSTGRES):  # where NaN equals itself
        return sql.call("nullif", value, sql.cast(sql.text("NaN"), type_name))
    return sql.case([(sql.call("isnan", value), sql.null())], value)


def vanishing(value: Expr, type_name: str, scale: float) -> list[tuple[Expr, Expr]]:
    """A CASE's arm that takes the tiniest doubles as 0, where their products would be an error."""
    if not active().raises_on_underflow or comparable_type(type_name) != "DOUBLE":
        return []
    return [(sql.greater(sql.double(scale * 1e-100), sql.call("abs", value)), sql.double(0))]


def one_of_group(value: Expr, type_name: str) -> Expr:
    """A GROUP BY key. Where a collation merges spellings, the same one whatever the row order."""
    if kind_of(type_name) is not Kind.TEXT:
        return value
    if active() is not DUCKDB:
        return sql.call("min", as_compared(value, type_name))
    return sql.call("decode", sql.call("min", sql.call("encode", value)))
