"""Which metric judges between models, and which way is better."""

from collections.abc import Sequence

from sqlminer.data.target import Target
from sqlminer.data.units import significant
from sqlminer.errors import OptionError, suggest
from sqlminer.selection.cross_validation import Contender

_OF_CLASSES = ("accuracy", "auc", "f1", "precision", "recall", "log_loss", "brier")
_OF_NUMBERS = ("rmse", "mae", "r2")
_LOWER_IS_BETTER = ("log_loss", "brier", "rmse", "mae")


def metrics_of(target: Target) -> tuple[str, ...]:
    return _OF_CLASSES if target.classes else _OF_NUMBERS


def check_metric(metric: str | None, contenders: Sequence[Contender]) -> None:
    decisions = {repr((each.options.threshold, each.options.costs)) for each in contenders}
    if metric is None and len(decisions) > 1:
        raise OptionError(
            "The default metric cannot see a threshold or costs. Name one, such as metric='f1'."
        )
    known = (*_OF_CLASSES, *_OF_NUMBERS)
    if metric is not None and metric not in known:
        raise OptionError(f"There is no metric {metric!r}. {suggest(str(metric), known)}")


def metric_for(metric: str | None, target: Target) -> str:
    metrics = metrics_of(target)
    metric = metric or ("brier" if target.classes else "rmse")
    if metric not in metrics:
        raise OptionError(f"{metric} is not a metric of {target.task}. Use: {', '.join(metrics)}.")
    return metric


def as_loss(metric: str, value: float | None) -> float:
    """Lower is better, and figures that differ only by rounding are equal."""
    loss = float("inf") if value is None else value if metric in _LOWER_IS_BETTER else -value
    return significant(loss, 12)
