"""Counts what drift is later measured against, on the rows that the learner profiled."""

from collections import defaultdict

import numpy as np

from sqlminer.data.dataset import Dataset
from sqlminer.data.features import Feature, by_kind
from sqlminer.data.labelled import Labelled
from sqlminer.data.printing import respelled
from sqlminer.data.sampling import stratified
from sqlminer.engines.engine import Engine
from sqlminer.engines.workspace import Workspace
from sqlminer.learners.fitted import Fit
from sqlminer.metrics.figures import DECILES
from sqlminer.metrics.spreads import CATEGORIES_APART, SCORE, Reference, Spread
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import as_text

_ROWS_WITHOUT_A_PILOT = 12_000
_MOST_CATEGORIES = 1_000
# Rows weigh whole numbers, whose sums do not vary with the threads.
_MASS_OF_A_ROW = 1_000_000


def count_reference(space: Workspace, data: Dataset, fit: Fit, scored: Expr) -> Reference:
    """`scored` are the rows that the training figures were measured on."""
    engine = space.engine
    rows = fit.pilot or stratified(data.class_rows, _ROWS_WITHOUT_A_PILOT).take(space, data)
    free_text = data.source.named(getattr(data.options, "text", ()), "in text")
    values = {
        feature: feature.value(rows.inputs[feature.column])
        for feature in fit.predictor.features
        if feature.part in (None, "epoch") and feature.column not in free_text
    }
    count, mass, total = _masses(engine, data, rows)
    found = _marks(engine, rows.query, values, mass)
    columns = tuple(_spread(feature, found[feature], total, count) for feature in values)
    if data.target.classes:
        return Reference(count, columns)
    steps = sql.times(sql.column("weight"), sql.double(_MASS_OF_A_ROW / data.mean_weight))
    mass = sql.cast(steps, "BIGINT")
    prediction = sql.cast(sql.column("prediction"), "DOUBLE")
    marks = _marks(engine, scored, {SCORE: prediction}, mass)[SCORE]
    return Reference(count, columns, _spread(SCORE, marks, marks[0][3], count))


def _masses(engine: Engine, data: Dataset, rows: Labelled) -> tuple[int, Expr, int]:
    """The rows, each one's mass and their total. Masses undo a sample's leaning to rare classes."""
    classes = len(data.class_rows)
    label = data.target.class_index(sql.column("y")) if classes > 1 else sql.number(0)
    counts = np.zeros(classes, dtype=np.int64)
    for index, count in engine.rows(render("drift/class_counts", rows=rows.query, label=label)):
        counts[index] = count
    shares = data.class_rows / data.rows
    masses = np.ceil(_MASS_OF_A_ROW * shares * counts.sum() / np.maximum(counts, 1)).astype(int)
    mass = sql.look_up(masses.tolist(), "BIGINT", sql.plus(label, sql.number(1)))
    return int(counts.sum()), mass, int(masses @ counts)


def _marks(
    engine: Engine, rows: Expr, values: dict[Feature, Expr], mass: Expr
) -> dict[Feature, list[tuple[str, int, int, int]]]:
    """Each feature's marks, each with its mass, the distinct values and their mass."""
    kinds = [
        shared | {"mark": as_text(_highest(sql.column("raw"), type_name), type_name)}
        for type_name, _, shared in by_kind(rows, values, [sql.alias(mass, "mass")])
    ]
    found, in_order = defaultdict(list), list(values)
    if kinds:
        query = render("drift/reference", kinds=kinds, parts=DECILES, most=_MOST_CATEGORIES)
        for place, _, mark, own, distinct, known in sorted(engine.rows(query)):
            feature = in_order[place]
            found[feature].append((respelled(mark, feature.type), own, distinct, known))
    return found


def _highest(value: Expr, type_name: str) -> Expr:
    return sql.call("bool_or" if type_name == "BOOLEAN" else "max", value)


def _spread(
    feature: Feature, found: list[tuple[str, int, int, int]], total: int, rows: int
) -> Spread:
    distinct, known = found[0][2:] if found else (0, 0)
    lists_all = not feature.ordered and distinct <= _MOST_CATEGORIES
    kept = found[:-1] if feature.ordered else found if lists_all else found[:CATEGORIES_APART]
    masses = [mass for _, mass, *_ in kept]
    counts = (
        round(mass * rows / total, 3) for mass in (total - known, *masses, known - sum(masses))
    )
    return Spread(feature, tuple(mark for mark, *_ in kept), tuple(counts), lists_all)
