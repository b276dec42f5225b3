"""Parquet and CSV files as queries."""

import glob
import re
from collections.abc import Mapping
from pathlib import Path

from sqlminer.engines.engine import Engine
from sqlminer.errors import DataError
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import comparable_type

_CSV = re.compile(r"\.(csv|tsv|txt)(\.gz|\.zst)?$", re.I)
_PARQUET = re.compile(r"\.(parquet|pq)$", re.I)

# Missing in a column of numbers or dates. In a text column they stay text: NA is also Namibia.
_MISSING_MARKS = ["", " ", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "\\N", "?", "-"]


def is_path(text: str) -> bool:
    return is_data_file(text) or "/" in text


def is_data_file(text: str) -> bool:
    return is_csv(text) or is_parquet(text)


def is_csv(path: str) -> bool:
    return _CSV.search(path) is not None


def is_parquet(path: str) -> bool:
    return _PARQUET.search(path) is not None


def absolute_if_file(text: str) -> str | None:
    """Views outlive the working directory, so they hold absolute paths."""
    path = str(Path(text).expanduser().absolute())
    return path if "." in text and "://" not in text and matching_files(path) else None


def matching_files(pattern: str) -> list[str]:
    found = [pattern, *glob.glob(pattern, recursive=True)]  # noqa: PTH207 (an absolute pattern)
    return [path for path in found if Path(path).is_file()]


def file_query(engine: Engine, given: str, expected: Mapping[str, str]) -> tuple[Expr, bool]:
    """The query that reads a file, a glob or a folder of Parquet files, and whether it is CSV."""
    path = given
    if "://" not in given:
        local = Path(given).expanduser().absolute()
        path = str(local / "**" / "*.parquet" if local.is_dir() else local)
        if not matching_files(path):
            raise DataError(f"No file matches {path}. Check the path.")
    if is_parquet(path):
        return render("read_parquet", path=path), False
    if is_csv(path):
        return _csv_query(engine, path, expected), True
    raise DataError(f"{given} is not a .csv, .tsv or .parquet file. Read it with a SELECT.")


def _csv_query(engine: Engine, path: str, expected: Mapping[str, str]) -> Expr:
    sniffed = engine.columns(render("read_csv", path=path, missing=_MISSING_MARKS))
    known = {name.casefold(): comparable_type(type_name) for name, type_name in expected.items()}
    columns = []
    for column in sniffed:
        # The model knows better that 01 is a code, and what an empty column should hold.
        wanted = known.get(column.name.casefold(), column.type)
        type_name = wanted if "VARCHAR" in (wanted, column.type) else column.type
        value = sql.column(column.name)
        if type_name != "VARCHAR":
            is_mark = sql.call("list_contains", sql.array(map(sql.text, _MISSING_MARKS)), value)
            value = sql.cast(sql.case([(is_mark, sql.null())], value), type_name)
        columns.append(sql.alias(value, column.name))
    blank_row = sql.all_of([sql.is_null(sql.column(column.name)) for column in sniffed])
    return render("read_csv", path=path, columns=columns, blank_row=blank_row)
