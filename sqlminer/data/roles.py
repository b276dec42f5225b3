"""Gives each column of a source its role, from names, types and options alone."""

from dataclasses import dataclass

from sqlminer.data.options import DataOptions
from sqlminer.data.sources import Source
from sqlminer.engines.engine import Engine
from sqlminer.errors import DataError, OptionError
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import DUCKDB, active
from sqlminer.sql.expressions import Expr
from sqlminer.sql.parsing import UserExpression, parse_expression
from sqlminer.sql.templates import render
from sqlminer.sql.types import (
    NUMBERS,
    Column,
    Kind,
    as_compared,
    comparable_type,
    converted,
    kind_of,
    may_be_nan,
    nan_as_null,
)

MAX_COLUMNS = 5_000


@dataclass(frozen=True)
class Roles:
    target: Expr
    target_type: str
    target_columns: set[str]
    weight: Column | None
    held_out: Expr | None
    group: Column | None
    candidates: list[Column]
    left_out: dict[str, str]
    """Column name to reason."""


def assign_roles(engine: Engine, source: Source, target: str, options: DataOptions) -> Roles:
    value, target_type, target_columns = target_value(engine, source, target)
    if options.task == "regression":
        value = as_regressed(value, target_type)
    weight = weight_column(source, options.weight) if options.weight else None
    group = source.column(options.group, "the group") if options.group else None
    listed = None if options.features is None else source.named(options.features, "in features")
    excluded = source.named(options.exclude, "in exclude")
    key = source.named(options.key_columns, "in key")
    if listed is not None and (both := listed & target_columns):
        raise OptionError(f"{min(both)!r} is part of the target. Take it out of features.")

    candidates, left_out = [], {}
    for column in source.columns:
        if column.name in target_columns:
            if source.find(target) is None:
                left_out[column.name] = "part of the target"
        elif column.name in excluded:
            left_out[column.name] = "excluded"
        elif listed is not None and column.name not in listed:
            continue
        elif listed is None and column in (weight, group):
            left_out[column.name] = "the row weight" if column == weight else "the group"
        elif listed is None and column.name in key:
            left_out[column.name] = "the key"
        elif column.kind is not Kind.OTHER:
            candidates.append(column)
        elif listed is None:
            left_out[column.name] = "all NULL" if "NULL" in column.type else f"type {column.type}"
        else:
            raise DataError(
                f"The feature {column.name!r} has the type {column.type}, which cannot be split. "
                "Cast it, or take its parts, in a SELECT."
            )
    if len(candidates) > MAX_COLUMNS:
        raise DataError(
            f"{source.label} has {len(candidates):,} columns to learn from, and the limit is "
            f"{MAX_COLUMNS:,}. Name fewer with features=."
        )
    held_out = _held_out(engine, source, options)
    return Roles(value, target_type, target_columns, weight, held_out, group, candidates, left_out)


def target_value(engine: Engine, source: Source, target: str) -> tuple[Expr, str, set[str]]:
    """The target as a comparable value, its own type, and the columns that it reads."""
    column = source.find(target)
    if column is None and target.isidentifier():
        column = source.column(target, "the target")
    written = (
        UserExpression(sql.column(column.name), (column.name,))
        if column
        else parse_expression(target, "target")
    )
    names = source.named(written.names, "for the target")
    value = _checked(engine, source, written.sql)
    if value.kind is Kind.OTHER and "NULL" not in value.type:
        raise DataError(f"The target {target!r} has the type {value.type}. Cast it to text.")
    label = nan_as_null(comparable(written.sql, value.type), value.type)
    if column is None:
        # `NaN > 15` is true in SQL, but a row with a missing input has no label.
        floats = [c.name for c in source.columns if c.name in names and may_be_nan(c.type)]
        nans = [sql.call("isnan", sql.column(name)) for name in floats]
        label = sql.case([(sql.any_of(nans), sql.null())] if nans else [], label)
    return label, value.type, names


def comparable(value: Expr, type_name: str) -> Expr:
    return as_compared(converted(value, type_name, comparable_type(type_name)), type_name)


def as_regressed(label: Expr, type_name: str) -> Expr:
    """The target of a regression. Only DuckDB does arithmetic on truth values."""
    if kind_of(type_name) is Kind.BOOLEAN and active() is not DUCKDB:
        return sql.cast(label, "INTEGER")
    return label


def weight_column(source: Source, name: str) -> Column:
    column = source.column(name, "the weight")
    if column.kind not in NUMBERS:
        raise DataError(f"The weight {column.name!r} is {column.type}. Give a numeric column.")
    return column


def _held_out(engine: Engine, source: Source, options: DataOptions) -> Expr | None:
    if not isinstance(options.holdout, str):
        return None
    condition = parse_expression(options.holdout, "holdout")
    source.named(condition.names, "for the holdout")
    if _checked(engine, source, condition.sql).kind is not Kind.BOOLEAN:
        raise OptionError(
            f"The holdout {options.holdout!r} is not a condition. "
            'Give a share, such as 0.2, or a condition, such as "month >= 10".'
        )
    return condition.sql


def _checked(engine: Engine, source: Source, value: Expr) -> Column:
    return engine.columns(render("select", columns=value, query=source.query))[0]
