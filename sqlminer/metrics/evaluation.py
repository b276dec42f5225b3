"""The quality of a model on some rows, beside the baseline's. Every figure is computed in SQL."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

from sqlminer.data.target import MAX_CLASSES, Target, class_order
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import DataError
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import as_text

if TYPE_CHECKING:
    import pandas as pd

Baseline = tuple[float, ...]
"""What is known with no model: the training rows' share of each class, or their mean alone."""


class Figures(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Those that do not apply to the task, or are undefined on these rows, are None."""

    rows: int
    accuracy: float | None = None
    baseline_accuracy: float | None = None
    auc: float | None = None
    rmse: float | None = None
    baseline_rmse: float | None = None
    labels: tuple[str, ...] = ()
    """The model's classes, then any labels that it has never seen."""
    cells: tuple[tuple[int, int, float], ...] = ()
    """The confusion matrix, as the places in `labels` of actual and predicted, and a weight."""


def measure(space: Workspace, scored: Expr, target: Target, baseline: Baseline) -> Figures:
    if not target.classes:
        rows, rmse, plain = space.engine.row(
            render("number_quality", scored=scored, mean=baseline[0])
        )
        return Figures(rows=rows, rmse=rmse, baseline_rmse=plain)
    shares = [sql.column("p" + str(index)) for index in range(len(target.classes))]
    groups = space.store(
        render(
            "group_scored",
            scored=scored,
            shares=shares,
            label=target.class_index(sql.column("y")),
            predicted=target.class_index(sql.column("prediction")),
            actual=as_text(sql.column("y"), target.type),
        )
    )
    rows, accuracy, plain, labels = space.engine.row(
        render("class_quality", groups=groups, majority=baseline.index(max(baseline)))
    )
    if labels > 2 * MAX_CLASSES:
        raise DataError(
            f"{target.expression!r} has {labels:,} different labels in these rows, but the model "
            f"has {len(target.classes)}. Check that it is the same column as in training."
        )
    ranked = [target.positive] if len(shares) == 2 else list(range(len(shares)))
    (auc,) = space.engine.row(
        render("auc", groups=groups, classes=ranked, shares=[shares[i or 0] for i in ranked])
    )
    cells = space.engine.rows(render("confusion", groups=groups))
    unseen = {actual for label, actual, _, _ in cells if label is None}
    names = (*target.classes, *sorted(unseen, key=lambda name: class_order(name, target.type)))
    places = {name: place for place, name in enumerate(names)}
    matrix = [(places[a] if label is None else label, p, w) for label, a, p, w in cells]
    return Figures(
        rows=rows,
        accuracy=accuracy,
        baseline_accuracy=plain,
        auc=auc,
        labels=names,
        cells=tuple(sorted(matrix)),
    )


def confusion_frame(figures: Figures, target: Target) -> pd.DataFrame:
    """Actual labels down, predicted labels across."""
    import numpy as np
    import pandas as pd

    whole = all(weight.is_integer() and weight < 2**53 for _, _, weight in figures.cells)
    matrix = np.zeros((len(figures.labels),) * 2, dtype=int if whole else float)
    for actual, predicted, weight in figures.cells:
        matrix[actual, predicted] = weight
    labels = [target.value_of(label) for label in figures.labels]
    return pd.DataFrame(matrix, pd.Index(labels, name="actual"), pd.Index(labels, name="predicted"))
