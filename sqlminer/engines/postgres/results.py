"""PostgreSQL's types and values, as DuckDB would give them."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.types import datetime as times

if TYPE_CHECKING:
    import pandas as pd

_MOST_DIGITS = 38
_TYPE_NAMES = {
    "bool": "BOOLEAN",
    "bpchar": "CHAR",
    "date": "DATE",
    "float4": "FLOAT",
    "float8": "DOUBLE",
    "int2": "SMALLINT",
    "int4": "INTEGER",
    "int8": "BIGINT",
    "interval": "INTERVAL",
    "name": "CHAR",
    "numeric": "NUMERIC",
    "text": "VARCHAR",
    "time": "TIME",
    "timestamp": "TIMESTAMP",
    "timestamptz": "TIMESTAMP WITH TIME ZONE",
    "uuid": "UUID",
    "varchar": "VARCHAR",
}
_NAMES_BY_OID = {psycopg.postgres.types[name].oid: ours for name, ours in _TYPE_NAMES.items()}
_DTYPES = {"DATE": "datetime64[us]", "DOUBLE": "float64", "FLOAT": "float32"}
# Without NULLs, and with them.
_NULLABLE_DTYPES = {
    "BOOLEAN": ("bool", "boolean"),
    "SMALLINT": ("int16", "Int16"),
    "INTEGER": ("int32", "Int32"),
    "BIGINT": ("int64", "Int64"),
}


class PlainNumbers(Loader):
    """A sum of BIGINTs is a numeric, and must arrive as an int."""

    def load(self, data: Buffer) -> int | float:
        digits = bytes(data)
        return int(digits) if digits.lstrip(b"-").isdigit() else float(digits)


def _with_infinities(loader: Any, lowest: object, highest: object) -> type[Loader]:
    """Python has no infinite date, so the most distant one stands for it."""
    ends = {b"-infinity": lowest, b"infinity": highest}

    def load(self: Loader, data: Buffer) -> object:
        return ends.get(bytes(data)) or loader.load(self, data)

    return type(loader.__name__, (loader,), {"load": load})


FOR_SUMS: dict[str, type[Loader]] = {"numeric": PlainNumbers}
FOR_USERS = {
    "date": _with_infinities(times.DateLoader, date.min, date.max),
    "timestamp": _with_infinities(times.TimestampLoader, datetime.min, datetime.max),
    "timestamptz": _with_infinities(
        times.TimestamptzLoader, datetime(1, 1, 2, tzinfo=UTC), datetime(9999, 12, 30, tzinfo=UTC)
    ),
}


def _fits_a_double(value: Decimal | None) -> bool:
    return value is None or not value.is_finite() or Decimal(repr(float(value))) == value


def type_name(column: psycopg.Column) -> str | None:
    """None for a type that only the server can name."""
    name = _NAMES_BY_OID.get(column.type_code)
    precision, scale = column.precision or 0, column.scale or 0
    if name == "NUMERIC" and precision and 0 <= scale <= precision <= _MOST_DIGITS:
        return f"DECIMAL({precision},{scale})"
    return name


def frame_of(columns: Sequence[psycopg.Column], rows: Sequence[tuple[Any, ...]]) -> pd.DataFrame:
    import pandas as pd

    def series(place: int) -> pd.Series[Any]:
        values, name = [row[place] for row in rows], type_name(columns[place]) or ""
        if name.startswith(("DECIMAL", "NUMERIC")):  # rounded, two keys could become one
            return pd.Series(
                values, dtype="float64" if all(map(_fits_a_double, values)) else object
            )
        if name in _NULLABLE_DTYPES:
            return pd.Series(values, dtype=_NULLABLE_DTYPES[name][None in values])
        return pd.Series(values, dtype=_DTYPES.get(name))

    frame = pd.DataFrame({place: series(place) for place in range(len(columns))})
    return frame.set_axis([column.name for column in columns], axis="columns")
