"""Labelled rows with a model's outputs, in the one shape that every metric reads.

The columns are y, prediction, p0, p1, ... (class probabilities), row_count, weight and scatter.
A row may stand for several: `scatter` is then their squared error about y, which is their mean.
"""

from collections.abc import Sequence

from sqlminer.data.features import Feature
from sqlminer.data.labelled import Census, Labelled, label_rows, take_census
from sqlminer.data.roles import as_regressed, target_value, weight_column
from sqlminer.data.sources import Source
from sqlminer.data.target import Target
from sqlminer.engines.engine import Engine
from sqlminer.models.binding import as_trained, bind
from sqlminer.models.scoring import Scoring
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.types import Column, comparable_type, converted


def labelled_for(
    engine: Engine, source: Source, target: Target, features: list[Feature], weight: str | None
) -> tuple[Labelled, Census]:
    """The usable rows of a new source, read as the training rows were, weights too if it has them."""
    inputs = bind(engine, source, features)
    label, column = label_of(engine, source, target), weight_in(source, weight)
    rows = label_rows(source, inputs, label, column)
    return rows.usable(), take_census(engine, rows, source.label, target.expression, column)


def label_of(engine: Engine, source: Source, target: Target) -> Expr:
    value, type_name, _ = target_value(engine, source, target.expression)
    value = as_trained(
        engine, source, value, comparable_type(type_name), target.expression, target.type
    )
    return value if target.classes else as_regressed(value, target.type)


def weight_in(source: Source, name: str | None) -> Column | None:
    return weight_column(source, name) if name and source.find(name) else None


def scored_rows(
    scoring: Scoring, target: Target, rows: Labelled, carried: Sequence[Expr] = ()
) -> Expr:
    weight = sql.column("w") if rows.weighted else sql.double(1)
    figures = sql.number(1), weight, sql.double(0)
    return scored_groups(scoring, target, rows.query, *figures, carried=carried)


def scored_groups(
    scoring: Scoring,
    target: Target,
    rows: Expr,
    row_count: Expr,
    weight: Expr,
    scatter: Expr,
    *,
    carried: Sequence[Expr] = (),
) -> Expr:
    prediction = scoring.prediction
    if target.classes:
        prediction = converted(prediction, target.type, comparable_type(target.type))
    columns = {"y": sql.column("y"), "prediction": prediction}
    columns |= {"p" + str(index): value for index, value in enumerate(scoring.probabilities)}
    columns |= {"row_count": row_count, "weight": weight, "scatter": scatter}
    return scoring.select(rows, [*carried, *(sql.alias(v, name) for name, v in columns.items())])
