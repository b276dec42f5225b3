"""Parquet and CSV files as queries."""

import glob
import re
from collections.abc import Container, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from sqlminer.data.csv_types import Carried, csv_query
from sqlminer.engines.engine import Engine
from sqlminer.errors import DataError
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render

_CSV = re.compile(r"\.(csv|tsv|txt)(\.gz|\.zst)?$", re.I)
_PARQUET = re.compile(r"\.(parquet|pq)$", re.I)


def is_path(text: str) -> bool:
    return is_data_file(text) or "/" in text or Path(text).is_dir()


def is_file_name(text: str) -> bool:
    """Of something to write: a file, and not a table."""
    return is_data_file(text) or "/" in text or text.lower().endswith((".json", ".xlsx"))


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
    found = glob.glob(pattern, recursive=True)  # noqa: PTH207 (an absolute pattern)
    return [path for path in found if Path(path).is_file()]


def would_read(pattern: str, file: Path) -> bool:
    """Whether a path or glob takes in this file, now or once it is written."""
    if file.exists() and any(map(file.samefile, matching_files(pattern))):
        return True
    flat = pattern.replace("**/", "*")
    return fnmatchcase(str(file), flat) and ("**" in pattern or file.match(pattern))


def file_query(
    engine: Engine,
    given: str,
    expected: Mapping[str, str],
    as_written: Container[str] = (),
    carried: Carried = None,
) -> tuple[Expr, bool]:
    """The query that reads a file, a glob or a folder of Parquet files, and whether it is CSV."""
    path = given
    if "://" not in given:
        local = Path(given).expanduser().absolute()
        path = str(local / "**" / "*.parquet" if local.is_dir() else local)
        path = glob.escape(path) if local.is_file() else path  # report[1].csv is not a pattern
        if not matching_files(path):
            raise DataError(f"No file matches {path}. Check the path.")
    if is_parquet(path):
        return render("read_parquet", path=path), False
    if is_csv(path):
        return csv_query(engine, path, expected, as_written, carried), True
    raise DataError(f"{given} is not a .csv, .tsv or .parquet file. Read it with a SELECT.")
