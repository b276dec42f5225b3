"""What is measured on some rows, in the form that is stored with a model.

Whatever follows from these by arithmetic, such as precision or the gains, is worked out on demand.
"""

import math

from msgspec import Struct

from sqlminer.data.units import significant

Baseline = tuple[float, ...]
"""What is known with no model: the training rows' share of each class, or their mean alone."""

Cell = tuple[int, int, float]
"""The places in `labels` of an actual and a predicted label, and the weight of their rows."""

DECILES = 10
# These are numpy's linspace, so a score on an edge falls where scikit-learn puts it.
CALIBRATION_EDGES = tuple(step * 0.1 for step in range(11))


class Curve(Struct, frozen=True):
    """One class against the rest: the weights that score at least each threshold, highest first."""

    thresholds: tuple[float, ...]
    true_positives: tuple[float, ...]
    false_positives: tuple[float, ...]
    bins: tuple[tuple[int, float, float, float], ...]
    """Each calibration bin that has rows: its place, weight, mean score and share of the class."""


class Figures(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Those that do not apply to the task, or are undefined on these rows, are None."""

    rows: int
    accuracy: float | None = None
    baseline_accuracy: float | None = None
    auc: float | None = None
    average_precision: float | None = None
    log_loss: float | None = None
    baseline_log_loss: float | None = None
    brier: float | None = None
    baseline_brier: float | None = None
    rmse: float | None = None
    baseline_rmse: float | None = None
    mae: float | None = None
    baseline_mae: float | None = None
    r2: float | None = None
    baseline_r2: float | None = None
    labels: tuple[str, ...] = ()
    """The model's classes, then any labels that it has never seen."""
    majority: int = 0
    """The class that the baseline predicts."""
    cells: tuple[Cell, ...] = ()
    """The confusion matrix, less its zeros."""
    class_aucs: tuple[float | None, ...] = ()
    class_average_precisions: tuple[float | None, ...] = ()
    curves: tuple[Curve, ...] = ()
    """One for each of the model's classes, unless they were skipped."""


def steady(value: float) -> float:
    return significant(value, 13)


def defined(value: float | None) -> float | None:
    return steady(value) if value is not None and math.isfinite(value) else None
