"""Matches a model's columns to those of the source that it is to score."""

from collections.abc import Iterable

from sqlminer.data.csv_spellings import MISSING_MARKS
from sqlminer.data.features import Feature
from sqlminer.data.sources import Source
from sqlminer.data.target import Target
from sqlminer.engines.engine import Engine
from sqlminer.errors import DataError
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import active
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import (
    NUMBERS,
    Kind,
    comparable_type,
    converted,
    kind_of,
    nan_as_null,
)

_LOCAL_TIMES = {Kind.DATE, Kind.TIMESTAMP}


def expected_types(features: Iterable[Feature], target: Target) -> dict[str, str]:
    return {f.column: f.column_type for f in features} | {target.expression: target.type}


def bind(engine: Engine, source: Source, features: Iterable[Feature]) -> dict[str, Expr]:
    inputs = {}
    for name, feature in {feature.column: feature for feature in features}.items():
        found = source.column(name, "the model needs it")
        value = as_trained(
            engine, source, sql.column(found.name), found.type, name, feature.column_type
        )
        inputs[name] = feature.compared(value)
    return inputs


def is_convertible(type_name: str, trained: str) -> bool:
    kinds = {kind_of(type_name), kind_of(trained)}
    return len(kinds) == 1 or kinds <= NUMBERS or kinds <= _LOCAL_TIMES


def as_trained(
    engine: Engine, source: Source, value: Expr, type_name: str, name: str, trained: str
) -> Expr:
    """`value`, made to compare as the column `name` did in training. Never text against numbers."""
    was, now = kind_of(trained), kind_of(type_name)
    if was in NUMBERS and now in NUMBERS and was is not Kind.FLOAT:
        return nan_as_null(value, type_name)  # a cast would round
    if is_convertible(type_name, trained):
        if was is Kind.TEXT and "VARCHAR" in active().readings:
            return value  # `as_compared` casts it
        return converted(value, type_name, comparable_type(trained))
    # An empty column's type is an accident, as in a DataFrame of one row with a None.
    known = render("select", query=source.query, where=sql.negation(sql.is_null(value)))
    if not engine.row(render("has_rows", rows=known))[0]:
        return sql.cast(value, comparable_type(trained))
    if source.is_csv and now is Kind.TEXT:
        query = render("csv/unreadable", rows=known, value=value, type=trained, marks=MISSING_MARKS)
        for (example,) in engine.rows(query):
            raise DataError(
                f"{name!r} was {trained} in training, and {source.label} has values that cannot be "
                f"read so without guessing, such as {example!r}. Fix them, or cast it in a SELECT."
            )
    raise DataError(
        f"{name!r} is {type_name} in {source.label}, but was {trained} in training. "
        "Cast it in a SELECT."
    )
