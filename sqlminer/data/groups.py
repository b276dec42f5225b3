"""The groups that `by` trains one model each for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlminer.data.dataset import Dataset
from sqlminer.data.features import Feature
from sqlminer.data.labelled import Labelled
from sqlminer.data.printing import respelled
from sqlminer.data.target import class_order
from sqlminer.engines.engine import Engine
from sqlminer.errors import DataError, OptionError
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import Kind, as_text, is_missing, nan_as_null, one_of_group, position_in

MAX_GROUPS = 250

Group = str | None
"""A value as the engine prints it. Missing values are a group too."""


@dataclass(frozen=True)
class Groups:
    feature: Feature
    names: tuple[Group, ...]
    """In order, with None last."""
    others: Dataset
    """The same rows, without this column among the candidates."""


def find_groups(engine: Engine, data: Dataset, by: str) -> Groups:
    column = data.source.column(by, "in by")
    if column.name not in data.training.inputs:
        why = data.left_out.get(column.name, "the target, or not among the features")
        raise OptionError(f"by names {column.name!r}, which is {why}. Choose another column.")
    feature = Feature(
        column.name, column.type, ordered=False, ignores_collation=column.kind is Kind.TEXT
    )
    names = count_groups(engine, feature, data.training)
    if len(names) > MAX_GROUPS:
        raise DataError(
            f"{column.name!r} has more than {MAX_GROUPS} values, which is the limit for by. "
            "Merge the small groups in a SELECT, or use the column as a feature."
        )
    known = sorted((n for n in names if n is not None), key=lambda n: class_order(n, feature.type))
    candidates = [each for each in data.candidates if each.column != column.name]
    ordered = (*known, *[None] * (None in names))
    return Groups(feature, ordered, replace(data, candidates=candidates))


def count_groups(engine: Engine, feature: Feature, rows: Labelled) -> dict[Group, int]:
    value = nan_as_null(rows.inputs[feature.column], feature.type)
    name = as_text(one_of_group(sql.column("raw"), feature.type), feature.type)
    query = render("count_groups", rows=rows.query, value=value, name=name, most=MAX_GROUPS + 1)
    return {name and respelled(name, feature.type): count for name, count in engine.rows(query)}


def group_number(feature: Feature, names: Sequence[Group], value: Expr) -> Expr:
    """A row's place among the names, from 0, or NULL if it has none."""
    known = tuple(name for name in names if name is not None)
    place = sql.cast(sql.null(), "INTEGER")
    if known:
        place = sql.minus(position_in(known, feature.type, value), sql.number(1))
    missing = [(is_missing(value, feature.type), sql.number(len(known)))]
    return sql.case(missing * (None in names), place)
