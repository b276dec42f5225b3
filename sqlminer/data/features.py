"""Features: a source column, or a part of one, as a model reads it."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from sqlminer.sql import expressions as sql
from sqlminer.sql.arithmetic import seconds_in
from sqlminer.sql.expressions import Expr
from sqlminer.sql.types import (
    CALENDAR,
    NUMBERS,
    Column,
    Kind,
    as_compared,
    by_code_point,
    comparable_type,
    in_utc,
    is_missing,
    kind_of,
)
from sqlminer.sql.unpivoting import unpivoted

Part = Literal["month", "isodow", "hour", "epoch"]


class Feature(Struct, frozen=True, omit_defaults=True):
    column: str
    column_type: str
    ordered: bool
    part: Part | None = None
    ignores_collation: bool = False
    """Text without it was trained, and so is scored, under its column's collation in DuckDB."""

    @property
    def name(self) -> str:
        return f"{self.part}({self.column})" if self.part else self.column

    @property
    def type(self) -> str:
        """The type of `value`."""
        if self.part:
            return "DOUBLE" if self.part == "epoch" else "BIGINT"
        return comparable_type(self.column_type)

    def compared(self, column: Expr) -> Expr:
        """A source's column, made to compare as it did in training."""
        value = as_compared(column, self.column_type)
        return by_code_point(value, self.column_type) if self.ignores_collation else value

    def value(self, column: Expr) -> Expr:
        if self.part is None:
            return column
        if kind_of(self.column_type) not in CALENDAR:
            return seconds_in(column)
        # In UTC, so that the connection's time zone changes nothing.
        instant = kind_of(self.column_type) is Kind.INSTANT
        return sql.call(self.part, in_utc(column) if instant else column)


def features_of(columns: list[Column], categorical: Container[str]) -> list[Feature]:
    """The columns and then their parts. Ties go to the first, so a plain cut beats a part."""
    whole, parts = [], []
    for column in columns:
        as_category = column.name in categorical or column.kind in (Kind.TEXT, Kind.BOOLEAN)
        seconds: Part | None = "epoch" if column.kind is Kind.INTERVAL else None
        is_text = column.kind is Kind.TEXT
        whole.append(Feature(column.name, column.type, not as_category, seconds, is_text))
        if not as_category and column.kind not in NUMBERS:
            parts += [Feature(column.name, column.type, True, part) for part in _parts(column)]
    return whole + parts


def by_kind(
    rows: Expr, values: Mapping[Feature, Expr], kept: Sequence[Expr] = ()
) -> Iterator[tuple[str, bool, dict[str, object]]]:
    """The features that can be unpivoted together: their type, whether they are ordered, and what
    a template needs. Its `cells` have `feature`, a place in `values`, and `raw`.
    """
    kinds: dict[tuple[str, bool], dict[int, Expr]] = defaultdict(dict)
    for place, (feature, value) in enumerate(values.items()):
        kinds[feature.type, feature.ordered][place] = value
    for (type_name, ordered), own in kinds.items():
        lists = {"feature": list(map(sql.number, own)), "raw": list(own.values())}
        cells, missing = unpivoted(rows, kept, lists), is_missing(sql.column("raw"), type_name)
        yield type_name, ordered, {"cells": cells, "missing": missing, "ordered": ordered}


def _parts(column: Column) -> Iterator[Part]:
    if column.kind in CALENDAR:
        yield "month"
        yield "isodow"
    if column.kind in (Kind.TIMESTAMP, Kind.INSTANT):
        yield "hour"
