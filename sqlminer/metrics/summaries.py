"""A model's figures by name, by class and on average, as plain values."""

from collections.abc import Sequence
from typing import Any

from sqlminer.data.target import Target
from sqlminer.errors import OptionError
from sqlminer.metrics.evaluation import headline
from sqlminer.metrics.figures import Figures
from sqlminer.metrics.rates import AVERAGES, Outcomes, averaged, check_beta, outcomes_of

Scalars = dict[str, float | None]
Record = dict[str, Any]

_RATES = ("precision", "recall", "specificity", "f1")


def scalars(figures: Figures, target: Target) -> Scalars:
    """The model's figures that apply to the task."""
    if not target.classes:
        return {"rmse": figures.rmse, "mae": figures.mae, "r2": figures.r2}
    return {
        **_decisions(figures.accuracy, _outcomes(figures), target),
        "auc": figures.auc,
        "average_precision": figures.average_precision,
        "log_loss": figures.log_loss,
        "brier": figures.brier,
    }


def baseline_scalars(figures: Figures, target: Target) -> Scalars:
    """The same figures for always predicting the majority with the priors, or the mean."""
    if not target.classes:
        return {
            "rmse": figures.baseline_rmse,
            "mae": figures.baseline_mae,
            "r2": figures.baseline_r2,
        }
    cells = [(actual, figures.majority, weight) for actual, _, weight in figures.cells]
    outcomes = outcomes_of(cells, len(figures.labels))
    # One score for all rows ranks them by chance, so its precision is the class's share.
    shares = [c.support / c.total if c.support else None for c in outcomes[: len(target.classes)]]
    return {
        **_decisions(figures.baseline_accuracy, outcomes, target),
        "auc": None if figures.auc is None else 0.5,
        "average_precision": headline(shares, target),
        "log_loss": figures.baseline_log_loss,
        "brier": figures.baseline_brier,
    }


def f_beta(figures: Figures, target: Target, beta: float, average: str | None) -> float | None:
    check_beta(beta)
    if average is not None and average not in AVERAGES:
        raise OptionError(f"There is no average {average!r}. Use 'macro', 'weighted' or None.")
    outcomes = _outcomes(figures)
    values = [counts.f_beta(beta) for counts in outcomes]
    return averaged(values, outcomes, average) if average else _main(values, outcomes, target)


def class_records(figures: Figures, target: Target, beta: float = 1) -> list[Record]:
    """One for each label. A beta other than 1 adds `f_beta`."""
    check_beta(beta)
    require_classes(target, "Figures by class")
    aucs, precisions = (
        dict(enumerate(values)) for values in (figures.class_aucs, figures.class_average_precisions)
    )
    return [
        {
            "label": target.value_of(figures.labels[place]),
            "support": count_of(counts.support),
            **rates_of(counts),
            **({} if beta == 1 else {"f_beta": counts.f_beta(beta)}),
            "auc": aucs.get(place),
            "average_precision": precisions.get(place),
        }
        for place, counts in enumerate(_outcomes(figures))
    ]


def average_records(figures: Figures, target: Target, beta: float = 1) -> list[Record]:
    records, outcomes = class_records(figures, target, beta), _outcomes(figures)
    names = [name for name in records[0] if name not in ("label", "support")]
    return [
        {"average": average}
        | {name: averaged([r[name] for r in records], outcomes, average) for name in names}
        for average in AVERAGES
    ]


def rates_of(counts: Outcomes) -> dict[str, float]:
    rates = counts.precision, counts.recall, counts.specificity, counts.f_beta(1)
    return dict(zip(_RATES, rates, strict=True))


def count_of(weight: float) -> float:
    """An int where the weight is whole, as it is when rows have no weights."""
    whole = weight.is_integer() and weight < 2**53
    return int(weight) if whole else weight


def require_classes(target: Target, wanted: str) -> None:
    if not target.classes:
        raise OptionError(
            f"{wanted} need classes, but {target.expression!r} is a number. Read rmse, mae and r2."
        )


def _outcomes(figures: Figures) -> list[Outcomes]:
    return outcomes_of(figures.cells, len(figures.labels))


def _decisions(accuracy: float | None, outcomes: Sequence[Outcomes], target: Target) -> Scalars:
    rates = [rates_of(counts) for counts in outcomes]
    return {
        "accuracy": accuracy,
        "error_rate": None if accuracy is None else 1 - accuracy,
        **{name: _main([rate[name] for rate in rates], outcomes, target) for name in _RATES},
    }


def _main(values: Sequence[float], outcomes: Sequence[Outcomes], target: Target) -> float | None:
    """The positive class's value, or with no such class the macro average."""
    if target.positive is None:
        return averaged(values, outcomes, "macro")
    return values[target.positive] if outcomes[target.positive].total else None
