"""Types the columns of a CSV file from every row, and only where no guess is needed.

DuckDB's own detection reads 01/02/24 as the year 1, and rounds long identifiers to doubles.
"""

from collections.abc import Container, Mapping
from itertools import compress
from typing import Literal

from sqlminer.data.csv_layout import Layout, find_layout, untidy_layout
from sqlminer.data.csv_spellings import FORMS, MISSING_MARKS, Spelling, local_spellings, plain_type
from sqlminer.engines.engine import Engine
from sqlminer.errors import DataError, EngineError
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import NUMBERS, Kind, comparable_type, kind_of

Carried = Literal["text", "distinct"] | None
"""What columns that scoring only carries keep: their text, or at least their differences."""


def csv_query(
    engine: Engine,
    path: str,
    expected: Mapping[str, str],
    as_written: Container[str] = (),
    carried: Carried = None,
) -> Expr:
    """`expected` are a model's types. Columns `as_written` are read by no local custom."""
    layout, forms = _surveyed(engine, path)
    _check_no_totals(engine, path, layout, forms)
    known = {name.casefold(): comparable_type(type_name) for name, type_name in expected.items()}
    fits = _local_fits(engine, layout, [name for name in forms if _may_be_local(forms[name])])
    customs = {
        next(iter(readings.values())).custom for readings in fits.values() if len(readings) == 1
    }
    customs -= {"either"}
    if any("DOUBLE" in found for found in forms.values()):
        customs.add("decimal point")

    unread = {name: found for name, found in forms.items() if name.casefold() not in known}
    as_text = _merged_as_numbers(engine, layout, unread) if carried == "distinct" else []
    columns = []
    for name, found in forms.items():
        wanted, type_name = known.get(name.casefold()), plain_type(found)
        # The model knows better that 1 is a code, and what an empty column should hold.
        if wanted and (wanted == "VARCHAR" or not found):
            type_name = wanted
        if name in as_text or (carried == "text" and name in unread):
            type_name = "VARCHAR"
        value = _typed(name, type_name)
        # In scoring, a column that is only carried along keeps its text.
        is_read = wanted not in (None, "VARCHAR") if known else name not in as_written
        if is_read and (readings := list(fits.get(name, {}).values())):
            fitting = (
                readings if len(readings) == 1 else [s for s in readings if s.custom in customs]
            )
            if len(fitting) == 1:
                value = fitting[0].read(_value(name))
            elif kind_of(wanted) is Kind.INTEGER if wanted else "BIGINT" in found:
                value = _typed(name, "VARCHAR")  # such as 937 beside 1.841, to be refused by name
        columns.append(sql.alias(value, name))
    return render("select", columns=columns, query=layout.rows)


def _surveyed(engine: Engine, path: str) -> tuple[Layout, dict[str, set[str]]]:
    try:
        layout = find_layout(engine, path)
        return layout, _forms(engine, layout)
    except (DataError, EngineError):
        if (untidy := untidy_layout(engine, path)) is None:
            raise
        return untidy, _forms(engine, untidy)


def _merged_as_numbers(engine: Engine, layout: Layout, forms: dict[str, set[str]]) -> list[str]:
    """The columns that have both 1.1 and 1.10, or digits beyond a double's."""
    names = [name for name, found in forms.items() if plain_type(found) == "DOUBLE"]
    readings = [(_value(name), _typed(name, "DOUBLE")) for name in names]
    merged = engine.row(render("csv/merged", rows=layout.rows, readings=readings)) if names else ()
    return list(compress(names, merged))


def _forms(engine: Engine, layout: Layout) -> dict[str, set[str]]:
    """The forms that each column's values have."""
    shape = {"names": layout.names, "forms": FORMS, "missing": MISSING_MARKS}
    found = engine.row(render("csv/spellings", rows=layout.rows, **shape))
    return {
        name: {form for bit, form in enumerate([*FORMS, "text"]) if (bits or 0) >> bit & 1}
        for name, bits in zip(layout.names, found, strict=True)
    }


def _may_be_local(forms: set[str]) -> bool:
    if "local" in forms:
        return forms <= {"local", "BIGINT", "DOUBLE", "thousands"}
    return "thousands" in forms and forms <= {"thousands", "BIGINT"}


def _local_fits(engine: Engine, layout: Layout, names: list[str]) -> dict[str, dict[int, Spelling]]:
    """For each column, the different ways to read all of it, by a digest of what they give."""
    tried = [(name, spelling) for name in names for spelling in local_spellings()]
    readings = [(_value(name), spelling.read(_value(name))) for name, spelling in tried]
    digests = engine.row(render("csv/fits", rows=layout.rows, readings=readings)) if tried else ()
    fits: dict[str, dict[int, Spelling]] = {name: {} for name in names}
    taken = set()
    for (name, spelling), digest in zip(tried, digests, strict=True):
        if digest is not None and (name, spelling.custom) not in taken:
            taken.add((name, spelling.custom))
            shared = digest in fits[name]
            fits[name][digest] = spelling._replace(custom="either") if shared else spelling
    return fits


def _check_no_totals(engine: Engine, path: str, layout: Layout, forms: dict[str, set[str]]) -> None:
    labelled = [name for name, found in forms.items() if "total" in found]
    numbers = [name for name, found in forms.items() if kind_of(plain_type(found)) in NUMBERS]
    if labelled and numbers:
        is_total = sql.call("regexp_full_match", _value(labelled[0]), sql.text(FORMS["total"]))
        values = [_typed(name, "DOUBLE") for name in numbers]
        if engine.row(render("csv/totals", rows=layout.rows, is_total=is_total, numbers=values))[0]:
            raise DataError(
                f"{path} has a row of totals, named in the column {labelled[0]!r}. Remove that row."
            )


def _value(name: str) -> Expr:
    value = sql.call("trim", sql.column(name))
    is_mark = sql.call("list_contains", sql.array(map(sql.text, MISSING_MARKS)), value)
    return sql.case([(is_mark, sql.null())], value)


def _typed(name: str, type_name: str) -> Expr:
    if type_name != "VARCHAR":
        return sql.cast(_value(name), type_name)
    # Some systems save an accent as a character of its own.
    text = sql.call("nfc_normalize", sql.call("trim", sql.column(name)))
    return sql.call("nullif", text, sql.text(""))
