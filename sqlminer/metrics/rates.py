"""The rates that follow from a confusion matrix.

A rate with nothing to divide by is 0, as with scikit-learn's zero_division=0.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import fsum
from numbers import Real

from sqlminer.errors import OptionError
from sqlminer.metrics.figures import Cell

AVERAGES = ("macro", "weighted")
_LARGEST_BETA = 1e100  # its square still fits a double


@dataclass(frozen=True)
class Outcomes:
    """The weights of one label against the rest."""

    tp: float
    fp: float
    fn: float
    tn: float

    @property
    def support(self) -> float:
        return self.tp + self.fn

    @property
    def others(self) -> float:
        return self.fp + self.tn

    @property
    def flagged(self) -> float:
        return self.tp + self.fp

    @property
    def total(self) -> float:
        return self.support + self.others

    @property
    def precision(self) -> float:
        return _rate(self.tp, self.flagged)

    @property
    def recall(self) -> float:
        return _rate(self.tp, self.support)

    @property
    def specificity(self) -> float:
        return _rate(self.tn, self.others)

    @property
    def accuracy(self) -> float:
        return _rate(self.tp + self.tn, self.total)

    def f_beta(self, beta: float) -> float:
        """(1 + b²)PR / (b²P + R), in counts, so that it holds where P or R has no value."""
        return _rate((1 + beta**2) * self.tp, beta**2 * self.support + self.flagged)


def outcomes_of(cells: Iterable[Cell], labels: int) -> list[Outcomes]:
    hits, missed, mistaken = ([0.0] * labels for _ in range(3))
    for actual, predicted, weight in cells:
        if actual == predicted:
            hits[actual] += weight
        else:
            missed[actual] += weight
            mistaken[predicted] += weight
    supports = [hit + miss for hit, miss in zip(hits, missed, strict=True)]
    # Summed, since the total less a label's own weight would round a light remainder away.
    others = [fsum(supports[:place] + supports[place + 1 :]) for place in range(labels)]
    return [
        Outcomes(tp, fp, fn, max(rest - fp, 0.0))
        for tp, fp, fn, rest in zip(hits, mistaken, missed, others, strict=True)
    ]


def averaged(
    values: Sequence[float | None], outcomes: Sequence[Outcomes], average: str
) -> float | None:
    """Over the labels that occur or are predicted, and for which the figure is defined."""
    pairs = [
        (value, counts.support if average == "weighted" else 1.0)
        for value, counts in zip(values, outcomes, strict=True)
        if value is not None and (counts.support or counts.flagged)
    ]
    total = fsum(weight for _, weight in pairs)
    return fsum(value * weight for value, weight in pairs) / total if total else None


def check_beta(beta: object) -> None:
    if not (isinstance(beta, Real) and 0 <= float(beta) <= _LARGEST_BETA):
        raise OptionError(
            f"beta must be a finite number from 0 up, not {beta!r}. "
            "Use 1 for F1, 2 to favour recall or 0.5 to favour precision."
        )


def _rate(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
