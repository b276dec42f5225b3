"""Types the columns of a CSV file from every row, and only where no guess is needed.

DuckDB's own detection reads 01/02/24 as the year 1, and rounds long identifiers to doubles.
"""

from collections.abc import Mapping

from sqlminer.engines.engine import Engine
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import comparable_type

# Missing in a column of numbers or dates. In a text column they stay text: NA is also Namibia.
_MISSING_MARKS = ["", "NA", "N/A", "n/a", "n.a.", "#N/A", "NULL", "null", "None", "\\N", "?", "-"]

_DAY = r"\d{4}[-/]\d\d?[-/]\d\d?"
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?"
_SPELLINGS = {
    "BIGINT": r"[+-]?(0|[1-9]\d{0,17})",
    "DOUBLE": r"(?i)[+-]?((\d+\.\d*|\.\d+)(e[+-]?\d+)?|\d+e[+-]\d+|inf|infinity|nan)",
    "BOOLEAN": r"(?i)true|false",
    "DATE": _DAY,
    "TIMESTAMP": rf"{_DAY}[ T]{_CLOCK}",
    "TIMESTAMPTZ": rf"{_DAY}[ T]{_CLOCK}(Z|[+-]\d\d(:?\d\d)?)",
    "TIME": _CLOCK,
}
_MIXTURES: dict[tuple[str, ...], str] = {
    ("BIGINT", "DOUBLE"): "DOUBLE",
    ("DATE", "TIMESTAMP"): "TIMESTAMP",
}


def csv_query(engine: Engine, path: str, expected: Mapping[str, str]) -> Expr:
    rows = render("read_csv", path=path)
    names = [column.name for column in engine.columns(rows)]
    patterns = list(_SPELLINGS.values())
    found = engine.row(
        render("csv_spellings", rows=rows, names=names, patterns=patterns, missing=_MISSING_MARKS)
    )
    known = {name.casefold(): comparable_type(type_name) for name, type_name in expected.items()}
    columns = []
    for name, bits in zip(names, found, strict=True):
        type_name = _type_of(bits or 0)
        # The model knows better that 1 is a code, and what an empty column should hold.
        wanted = known.get(name.casefold(), type_name)
        columns.append(
            sql.alias(_typed(name, wanted if wanted == "VARCHAR" or not bits else type_name), name)
        )
    blank_row = sql.all_of([sql.is_null(sql.column(name)) for name in names])
    return render("read_csv", path=path, columns=columns, blank_row=blank_row)


def _type_of(bits: int) -> str:
    types = tuple(name for bit, name in enumerate([*_SPELLINGS, "VARCHAR"]) if bits >> bit & 1)
    return types[0] if len(types) == 1 else _MIXTURES.get(types, "VARCHAR")


def _typed(name: str, type_name: str) -> Expr:
    value = sql.call("trim", sql.column(name))
    if type_name == "VARCHAR":
        return sql.call("nullif", value, sql.text(""))
    is_mark = sql.call("list_contains", sql.array(map(sql.text, _MISSING_MARKS)), value)
    return sql.cast(sql.case([(is_mark, sql.null())], value), type_name)
