"""Results as DataFrames, without the rounding of wide numbers that DuckDB's own would do."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import TYPE_CHECKING

import duckdb

from sqlminer.sql import expressions as sql
from sqlminer.sql.parsing import query_body
from sqlminer.sql.templates import render

if TYPE_CHECKING:
    import pandas as pd

_EXACT_DIGITS = 15  # of a float
_FIXED_POINT = re.compile(r"U?HUGEINT|DECIMAL\(\d+, ?(\d+)\)")


def fetch_frame(connection: duckdb.DuckDBPyConnection, query: str) -> pd.DataFrame:
    """A column with more digits than a float holds comes as Python's int or Decimal.

    The query then runs twice, so it must be one that only reads.
    """
    result = connection.execute(query)
    types = [str(column[1]) for column in result.description]
    scales = {
        place: int(found[1] or 0)
        for place, type_name in enumerate(types)
        if (found := _FIXED_POINT.fullmatch(type_name))
    }
    if "UHUGEINT" not in types:  # which has no form in a frame
        frame = result.df()
        scales = {
            place: scale
            for place, scale in scales.items()
            if (frame.iloc[:, place].abs() >= 10.0 ** (_EXACT_DIGITS - scale)).any()
        }
        if not scales:
            return frame
    else:
        result.fetchall()
    return _with_exact(connection, query, [column[0] for column in result.description], scales)


def _with_exact(
    connection: duckdb.DuckDBPyConnection, query: str, names: list[str], scales: dict[int, int]
) -> pd.DataFrame:
    import pandas as pd

    wide = {names[place]: Decimal if scale else int for place, scale in scales.items()}
    columns = [
        sql.alias(sql.cast(sql.column(name), "VARCHAR"), name) if name in wide else sql.column(name)
        for name in names
    ]
    as_text = render("select", columns=columns, query=query_body(query))
    frame = connection.execute(sql.to_text(as_text)).df()
    for name, number in wide.items():
        values = [number(text) if isinstance(text, str) else None for text in frame[name]]
        frame[name] = pd.Series(values, dtype=object)
    return frame
