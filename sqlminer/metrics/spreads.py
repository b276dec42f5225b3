"""How a column's values, or a model's scores, were spread in training, and how far that moves."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from msgspec import Struct

from sqlminer.data.features import Feature
from sqlminer.metrics.figures import DECILES, Curve
from sqlminer.models.conditions import bin_number
from sqlminer.sql.expressions import Expr

SCORE = Feature("score", "DOUBLE", ordered=True)
CATEGORIES_APART = 20
"""In the PSI, rarer ones count as one."""

# A curve's thresholds are rounded, so an edge lies this far, relatively, below its threshold.
_SLACK = 1e-11


class Spread(Struct, frozen=True, omit_defaults=True):
    feature: Feature
    marks: tuple[str, ...]
    """The upper ends of all ranges but the last, or categories, commonest first."""
    counts: tuple[float, ...]
    """By code: missing values, one for each mark, and all the rest."""
    lists_all: bool = False
    """Whether the marks are every category that the counted rows had."""

    def code(self, value: Expr) -> Expr:
        return bin_number(self.feature, self.marks, value, missing=0)

    def psi(self, counts: Sequence[float]) -> float:
        """The population stability index. Half a row is added to each bin that either side uses."""
        both = np.array([self.counts, counts], dtype=float)
        if not self.feature.ordered:
            apart = CATEGORIES_APART + 1
            both = np.column_stack([both[:, :apart], both[:, apart:].sum(axis=1)])
        both = both[:, both.any(axis=0)] + 0.5
        before, now = both / both.sum(axis=1, keepdims=True)
        return float(((now - before) * np.log(now / before)).sum())


class Reference(Struct, frozen=True, omit_defaults=True):
    """The counts that later rows are compared with."""

    rows: int
    """How many training rows were counted."""
    columns: tuple[Spread, ...]
    predictions: Spread | None = None
    """Of a number. Those of classes come from the stored curves."""

    @property
    def spreads(self) -> list[Spread]:
        return [*self.columns, *filter(None, [self.predictions])]


def spread_of_scores(curve: Curve, rows: int) -> Spread:
    """In tenths, as far as ties allow."""
    above = np.add(curve.true_positives, curve.false_positives) * 1.0
    weights = np.diff(above, prepend=0.0)
    tenths = np.floor(DECILES * (above - weights / 2) / above[-1]).tolist()
    lowest, counts = list[float](), list[float]()
    for _, runs in groupby(zip(tenths, curve.thresholds, weights, strict=True), lambda r: r[0]):
        _, thresholds, parts = zip(*runs, strict=True)
        count = float(sum(parts) / above[-1] * rows)
        if lowest and thresholds[0] > lowest[-1] * (1 - 100 * _SLACK):
            lowest.pop()
            count += counts.pop()
        lowest.append(thresholds[-1])
        counts.append(count)
    edges = tuple(repr(threshold * (1 - _SLACK)) for threshold in lowest[-2::-1])
    return Spread(SCORE, edges, (0.0, *reversed(counts)))
