"""Measures a model on some rows, beside the baseline. Rows are summed in SQL, and never fetched."""

import math
import sys
from collections.abc import Sequence
from statistics import fmean

from sqlminer.data.printing import respelled
from sqlminer.data.target import MAX_CLASSES, Target, class_order
from sqlminer.engines.engine import Engine
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import DataError
from sqlminer.metrics.figures import Baseline, Cell, Figures, defined, steady
from sqlminer.metrics.ranking import rank_classes
from sqlminer.metrics.rates import outcomes_of
from sqlminer.sql import expressions as sql
from sqlminer.sql.arithmetic import flushed
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import as_text

__all__ = ["Baseline", "Figures", "headline", "measure"]

_CLAMP = sys.float_info.epsilon  # where scikit-learn clamps a probability for the log loss


def measure(
    space: Workspace, scored: Expr, target: Target, baseline: Baseline, *, curves: bool = True
) -> Figures:
    """`curves=False` leaves out the curves, calibration and gains, and keeps every scalar."""
    if not target.classes:
        return _measure_numbers(space.engine, scored, baseline[0])
    shares = [sql.column("p" + str(index)) for index in range(len(target.classes))]
    groups = space.store(
        render(
            "metrics/group_scored",
            scored=scored,
            shares=shares,
            label=target.class_index(sql.column("y")),
            predicted=target.class_index(sql.column("prediction")),
            actual=as_text(sql.column("y"), target.type),
        )
    )
    figures = _measure_classes(space, groups, shares, target, baseline, curves)
    space.drop(groups)
    return figures


def headline(by_class: Sequence[float | None], target: Target) -> float | None:
    """A ranking figure of the model: the positive one of two classes, else the classes' mean."""
    if len(target.classes) == 2 and target.positive is not None:
        return by_class[target.positive]
    known = [value for value in by_class if value is not None]
    return fmean(known) if known else None


def _measure_numbers(engine: Engine, scored: Expr, mean: float) -> Figures:
    rows, *means = engine.row(render("metrics/number_quality", scored=scored, mean=mean))
    squared, absolute, plain_squared, plain_absolute, variance = map(defined, means)

    def root(error: float | None) -> float | None:
        return None if error is None else math.sqrt(max(error, 0))

    def explained(error: float | None) -> float | None:
        return defined(1 - error / variance) if variance and error is not None else None

    return Figures(
        rows=rows,
        rmse=root(squared),
        baseline_rmse=root(plain_squared),
        mae=absolute,
        baseline_mae=plain_absolute,
        r2=explained(squared),
        baseline_r2=explained(plain_squared),
    )


def _measure_classes(
    space: Workspace,
    groups: Expr,
    shares: list[Expr],
    target: Target,
    priors: Baseline,
    curves: bool,
) -> Figures:
    engine = space.engine
    safe = [flushed(share) for share in shares]
    parts = {
        "own": sql.pick(safe, sql.plus(sql.column("label"), sql.number(1))),
        "squares": sql.total([sql.times(share, share) for share in safe]),
    }
    rows, unseen, log_loss, squared = engine.row(
        render("metrics/class_quality", groups=groups, shares=shares, clamp=_CLAMP, **parts)
    )
    if not rows:
        return Figures(rows=0, labels=target.classes)
    if unseen > MAX_CLASSES:
        raise DataError(
            f"{target.expression!r} has {unseen:,} different labels in these rows that are not among "
            f"the model's {len(target.classes)}. Check that it is the same column as in training."
        )
    labels, cells, whole = _confusion(engine, groups, target)
    outcomes = outcomes_of(cells, len(labels))
    rankings = rank_classes(
        space, groups, shares, outcomes[: len(shares)], whole=whole, curves=curves
    )
    aucs = tuple(ranking.auc for ranking in rankings)
    precisions = tuple(ranking.average_precision for ranking in rankings)

    total = math.fsum(counts.support for counts in outcomes)
    mix = [counts.support / total for counts in outcomes]
    plain_log_loss, plain_squared = _losses_of_priors(priors, mix)
    majority = priors.index(max(priors))
    # With two classes the convention is the error of one probability, which is half that of both.
    scale = 0.5 if len(shares) == 2 else 1.0
    return Figures(
        rows=rows,
        accuracy=math.fsum(counts.tp for counts in outcomes) / total,
        baseline_accuracy=mix[majority],
        auc=headline(aucs, target),
        average_precision=headline(precisions, target),
        log_loss=defined(log_loss),
        baseline_log_loss=defined(plain_log_loss),
        brier=defined(scale * squared),
        baseline_brier=defined(scale * plain_squared),
        labels=labels,
        majority=majority,
        cells=cells,
        class_aucs=aucs,
        class_average_precisions=precisions,
        curves=tuple(ranking.curve for ranking in rankings if ranking.curve),
    )


def _confusion(
    engine: Engine, groups: Expr, target: Target
) -> tuple[tuple[str, ...], tuple[Cell, ...], bool]:
    """The labels, the cells, and whether all weights are whole numbers."""
    found = [
        (label, name and respelled(name, target.type), predicted, weight, whole)
        for label, name, predicted, weight, whole in engine.rows(
            render("metrics/confusion", groups=groups)
        )
    ]
    unseen = {name for label, name, *_ in found if label is None}
    labels = (*target.classes, *sorted(unseen, key=lambda name: class_order(name, target.type)))
    places = {name: place for place, name in enumerate(labels)}
    cells = [
        (places[name] if label is None else label, predicted, steady(weight))
        for label, name, predicted, weight, _ in found
    ]
    return labels, tuple(sorted(cells)), all(whole for *_, whole in found)


def _losses_of_priors(priors: Baseline, mix: Sequence[float]) -> tuple[float, float]:
    """The log loss and squared error of giving every row the priors. `mix` is the labels' shares."""
    given = [*priors, *[0.0] * (len(mix) - len(priors))]
    pairs = list(zip(mix, given, strict=True))
    return (
        math.fsum(-share * math.log(min(max(p, _CLAMP), 1 - _CLAMP)) for share, p in pairs),
        math.fsum(share * (1 - p) ** 2 + (1 - share) * p**2 for share, p in pairs),
    )
