"""A value's text as DuckDB prints it, so that a model is the same whichever engine trained it."""

from decimal import Decimal

import numpy as np

from sqlminer.sql.dialects import DUCKDB, active
from sqlminer.sql.types import Kind, kind_of


def respelled(printed: str, type_name: str) -> str:
    """`printed` is what the active engine gave for `as_text`."""
    kind = kind_of(type_name)
    if active() is DUCKDB or kind not in (Kind.FLOAT, Kind.DECIMAL):
        return printed
    if kind is Kind.DECIMAL:
        return format(Decimal(printed), "f")
    return repr(float(str(np.float32(printed)) if type_name == "FLOAT" else printed))
