"""The gain that a column shows by chance, which grows with the number of ways to split on it.

Deep in a tree, the best subset of fifty useless categories often beats a useful threshold.
Comparing columns by their gain above chance buys as much accuracy as twice the rows would.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sqlminer.counting.histograms import Histograms
from sqlminer.counting.statistics import Floats, Integers, Statistics
from sqlminer.trees import criteria
from sqlminer.trees.criteria import Criterion

# The luckiest of several useless columns has to lose, not only the average one.
_MARGIN = 1.5


@dataclass(frozen=True)
class Chance:
    noise: Callable[[Integers], Floats]
    """From a node's sums, the expected gain of one split that has nothing to do with the target."""
    of_each_side: bool = False
    """Also charge each side its own noise, which is all the gain of cutting off an outlier."""
    margin: float = _MARGIN

    def gains(self, level: Histograms, ordered: NDArray[np.bool_]) -> Floats:
        """By node and feature."""
        bins = level.lengths.reshape(level.nodes, level.features)
        # In units of one fixed split's gain: the best cut of noise, and its split by sign.
        best_cut, best_subset = 1 + 0.8 * np.log(bins), 2 / math.pi * (bins - 1)
        freedom = np.where(ordered, np.minimum(best_cut, best_subset), best_subset)
        return np.asarray(self.margin * freedom * self.noise(level.node_sums)[:, None])


def best_cut_gain(bins: Integers) -> Floats:
    """What the best cut of noise in so many ordered bins gains, in units of one fixed split's gain."""
    return np.asarray(np.minimum(1 + 0.8 * np.log(bins), 1 + 2 / math.pi * (bins - 2)))


def chance_under(statistics: Statistics, criterion: Criterion) -> Chance:
    return Chance(lambda sums: _noise(sums, statistics, criterion), not statistics.has_classes)


def _noise(sums: Integers, statistics: Statistics, criterion: Criterion) -> Floats:
    totals = statistics.totals(sums)
    if not statistics.has_classes:
        scatter = np.maximum(statistics.squares(sums) - criteria.squared_error(totals), 0)
        return np.asarray(scatter / np.maximum(statistics.sampled_rows(sums) - 1, 1))
    shares = totals / totals.sum(axis=0)
    row_weights = totals / np.maximum(sums[: statistics.classes], 1)
    if criterion is criteria.entropy:
        return np.asarray((row_weights * (1 - shares)).sum(axis=0) / math.log(4))
    distances = 1 - 2 * shares + (shares**2).sum(axis=0)
    return np.asarray((row_weights * shares * distances).sum(axis=0))
