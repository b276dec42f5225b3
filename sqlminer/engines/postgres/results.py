"""PostgreSQL's types and values, as DuckDB would give them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader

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
        if name in _NULLABLE_DTYPES:
            return pd.Series(values, dtype=_NULLABLE_DTYPES[name][None in values])
        return pd.Series(values, dtype=_DTYPES.get(name))

    frame = pd.DataFrame({place: series(place) for place in range(len(columns))})
    return frame.set_axis([column.name for column in columns], axis="columns")
