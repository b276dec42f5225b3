"""Spark's types and values, as DuckDB would give them."""

from decimal import Decimal
from typing import Any

from pyspark.sql import types

_TYPE_NAMES = {
    types.ByteType: "TINYINT",
    types.CharType: "CHAR",
    types.DayTimeIntervalType: "INTERVAL",
    types.IntegerType: "INTEGER",
    types.NullType: '"NULL"',
    types.StringType: "VARCHAR",
    types.TimestampNTZType: "TIMESTAMP",
    types.TimestampType: "TIMESTAMP WITH TIME ZONE",
    types.VarcharType: "VARCHAR",
}


def type_name(kind: types.DataType) -> str:
    return _TYPE_NAMES.get(type(kind)) or kind.simpleString().upper()


def plain(value: Any) -> Any:
    """A sum too large for a BIGINT is a decimal, and must arrive as an int."""
    if not isinstance(value, Decimal):
        return value
    return int(value) if value.as_tuple().exponent == 0 else float(value)
