"""Decides which signs of drift are worth failing a job for."""

import math
from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta, Struct

from sqlminer.deploy.drift import Period
from sqlminer.learners.fitted import Trained

FEWEST_ROWS = 100
_STANDARD_ERRORS = 3

Limit = Annotated[float, Meta(ge=0)]


class Limits(Struct, frozen=True, kw_only=True):
    """Columns have none by default: many move with the seasons, and do the model no harm."""

    max_gap: Limit = 0.2
    max_drop: Limit = 0.1
    max_score_psi: Limit = 0.25
    max_column_psi: Limit = math.inf
    max_unseen: Limit = math.inf


def alarms_of(
    period: Period, trained: Trained, watched: int | None, limits: Limits
) -> Iterator[str]:
    if period.labelled >= FEWEST_ROWS:
        yield from _gap(period, trained, watched, limits.max_gap)
        yield from _drop(period, trained, limits.max_drop)
    if period.rows < FEWEST_ROWS:
        return
    if period.score_psi is not None and period.score_psi > limits.max_score_psi:
        yield f"the score's PSI is {period.score_psi:.2f}"
    for column, psi in period.psi.items():
        if psi > limits.max_column_psi:
            yield f"the PSI of {column} is {psi:.2f}"
    for column, share in period.unseen.items():
        if share > limits.max_unseen:
            yield f"{share:.1%} of rows have an unseen {column}"


def _gap(period: Period, trained: Trained, watched: int | None, limit: float) -> Iterator[str]:
    if period.actual is None or period.gap is None or period.gap_error is None:
        return
    predicted, surprise = period.actual - period.gap, period.gap - _usual_gap(trained, watched)
    expected = period.actual - surprise
    if watched is None:
        scale, error = trained.training.baseline_rmse or 0.0, period.gap_error
    else:
        scale = max(min(expected, 1 - expected), 0.0)
        # With no row of a rare class, the errors' own scatter is far too small.
        error = max(period.gap_error, math.sqrt(scale * (1 - scale) / period.labelled))
    if abs(surprise) > max(limit * scale, _STANDARD_ERRORS * error, 1e-9 * abs(expected)):
        form = "{:.6g}" if watched is None else "{:.1%}"
        yield f"{form.format(predicted)} predicted, but {form.format(period.actual)} actual"


def _usual_gap(trained: Trained, watched: int | None) -> float:
    """The one in training, such as class weights cause, is no drift."""
    if watched is None or not trained.training.curves:
        return 0.0
    bins = trained.training.curves[watched].bins
    total = sum(weight for _, weight, _, _ in bins)
    return sum(weight * (share - score) for _, weight, score, share in bins) / total


def _drop(period: Period, trained: Trained, limit: float) -> Iterator[str]:
    """Only from figures on unseen rows, since any model falls short of its training figures."""
    metric = "auc" if trained.predictor.target.classes else "r2"
    before = getattr(trained.holdout or trained.out_of_bag, metric, None)
    now = getattr(period.figures, metric, None)
    if before is not None and now is not None and before - now > limit:
        yield f"{metric} fell from {before:.3f} to {now:.3f}"
