"""Figures as DataFrames: the confusion matrix, the classes, the curves and the threshold table."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from sqlminer.data.options import Costs, Label
from sqlminer.data.target import Target, cost_matrix, find_class
from sqlminer.errors import OptionError
from sqlminer.metrics.figures import CALIBRATION_EDGES, DECILES, Curve, Figures, steady
from sqlminer.metrics.rates import Outcomes
from sqlminer.metrics.summaries import (
    Record,
    average_records,
    class_records,
    count_of,
    rates_of,
    require_classes,
)

if TYPE_CHECKING:
    import pandas as pd


def confusion_frame(figures: Figures, target: Target) -> pd.DataFrame:
    """Actual labels down, predicted labels across."""
    import pandas as pd

    whole = all(isinstance(count_of(weight), int) for _, _, weight in figures.cells)
    matrix = np.zeros((len(figures.labels),) * 2, dtype=int if whole else float)
    for actual, predicted, weight in figures.cells:
        matrix[actual, predicted] = weight
    labels = [target.value_of(label) for label in figures.labels]
    return pd.DataFrame(matrix, pd.Index(labels, name="actual"), pd.Index(labels, name="predicted"))


def per_class_frame(figures: Figures, target: Target, beta: float = 1) -> pd.DataFrame:
    return _frame(class_records(figures, target, beta)).set_index("label")


def averages_frame(figures: Figures, target: Target, beta: float = 1) -> pd.DataFrame:
    return _frame(average_records(figures, target, beta)).set_index("average")


def roc_frame(figures: Figures, target: Target, label: Label | None = None) -> pd.DataFrame:
    return _frame(
        [
            {
                "threshold": threshold,
                "false_positive_rate": _share(counts.fp, counts.others),
                "true_positive_rate": _share(counts.tp, counts.support),
            }
            for threshold, counts in _points(_curve(figures, target, label))
        ]
    )


def precision_recall_frame(
    figures: Figures, target: Target, label: Label | None = None
) -> pd.DataFrame:
    return _frame(
        [
            {"threshold": threshold, "precision": counts.precision, "recall": counts.recall}
            for threshold, counts in _points(_curve(figures, target, label))[1:]
        ]
    )


def calibration_frame(figures: Figures, target: Target, label: Label | None = None) -> pd.DataFrame:
    return _frame(
        [
            {
                "low": steady(CALIBRATION_EDGES[place]),
                "high": steady(CALIBRATION_EDGES[place + 1]),
                "rows": count_of(weight),
                "predicted": predicted,
                "actual": actual,
            }
            for place, weight, predicted, actual in _curve(figures, target, label).bins
        ]
    )


def gains_frame(figures: Figures, target: Target, label: Label | None = None) -> pd.DataFrame:
    points = [counts for _, counts in _points(_curve(figures, target, label))]
    flagged = [counts.flagged / counts.total for counts in points]
    # The curve has both ends of any tie on a decile's edge, so a straight line splits it evenly.
    found = np.interp(np.arange(DECILES + 1) / DECILES, flagged, [counts.tp for counts in points])
    positives = points[-1].tp
    return _frame(
        [
            {
                "decile": decile,
                "share_of_rows": decile / DECILES,
                "share_of_positives": _share(after, positives),
                "lift": _share(after * DECILES / decile, positives),
                "decile_lift": _share((after - before) * DECILES, positives),
            }
            for decile, (before, after) in enumerate(pairwise(found.tolist()), start=1)
        ]
    )


def thresholds_frame(
    figures: Figures, target: Target, label: Label | None = None, costs: Costs | None = None
) -> pd.DataFrame:
    points = _points(_curve(figures, target, label))
    prices = None if costs is None else _prices(costs, target, _chosen_class(target, label))
    records = []
    for threshold, counts in points:
        cells = {"tp": counts.tp, "fp": counts.fp, "fn": counts.fn, "tn": counts.tn}
        record = {"threshold": threshold, "flagged": count_of(counts.flagged)}
        record |= {name: count_of(weight) for name, weight in cells.items()}
        record |= rates_of(counts) | {"accuracy": counts.accuracy}
        if prices:
            record["cost"] = sum(prices[name] * (cells[name] / counts.total) for name in cells)
        records.append(record)
    return _frame(records)


def _curve(figures: Figures, target: Target, label: Label | None) -> Curve:
    require_classes(target, "Curves and thresholds")
    place = _chosen_class(target, label)
    if not figures.curves:
        raise OptionError("These figures were kept without curves. Call model.evaluate(source).")
    return figures.curves[place]


def _points(curve: Curve) -> list[tuple[float, Outcomes]]:
    """From flagging no row, at an infinite threshold, to flagging all."""
    points = zip(curve.thresholds, curve.true_positives, curve.false_positives, strict=True)
    positives, negatives = max(curve.true_positives), max(curve.false_positives)
    return [
        (threshold, Outcomes(tp, fp, positives - tp, negatives - fp))
        for threshold, tp, fp in [(math.inf, 0.0, 0.0), *points]
    ]


def _chosen_class(target: Target, label: Label | None) -> int:
    if label is not None:
        return find_class(target, str(label), "label")
    if target.positive is None and len(target.classes) > 1:
        raise OptionError(
            f"{target.expression!r} has {len(target.classes)} classes and none is the positive one. "
            f"Name one, as in label={target.value_of(target.classes[0])!r}."
        )
    return target.positive or 0


def _prices(costs: Costs, target: Target, flagged: int) -> dict[str, float]:
    if len(target.classes) != 2:
        raise OptionError(
            "costs need two classes, so that a row that is not flagged has one prediction, but "
            f"{target.expression!r} has {len(target.classes)}. Train on a condition, or drop costs."
        )
    matrix = cost_matrix(target, costs)
    yes, no = flagged, 1 - flagged
    return {
        "tp": matrix[yes][yes],
        "fp": matrix[no][yes],
        "fn": matrix[yes][no],
        "tn": matrix[no][no],
    }


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _frame(records: Sequence[Record]) -> pd.DataFrame:
    """A column with an undefined figure holds objects, or pandas would turn its None into NaN."""
    import pandas as pd

    columns = {name: [record[name] for record in records] for name in records[0]}
    return pd.DataFrame(
        {name: pd.Series(v, dtype=object) if None in v else v for name, v in columns.items()}
    )
