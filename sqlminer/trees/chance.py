"""The gain that a column shows by chance, which grows with the number of ways to split on it.

Deep in a tree, the best subset of fifty useless categories often beats a useful threshold.
Comparing columns by their gain above chance buys as much accuracy as twice the rows would.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from sqlminer.counting.histograms import Histograms
from sqlminer.counting.statistics import Floats, Integers, Statistics
from sqlminer.trees import criteria
from sqlminer.trees.criteria import Criterion
from sqlminer.trees.segments import Segments

# The luckiest of several useless columns has to lose, not only the average one.
_MARGIN = 1.5
# Parting normal noise by its sign explains this share of its variance.
_BY_SIGN = 2 / math.pi
_BINS_OF_FEW_CATEGORIES = 34


@dataclass(frozen=True)
class Chance:
    noise: Callable[[Integers], Floats]
    """From a node's sums, the expected gain of one split that has nothing to do with the target."""
    rows: Callable[[Integers], Integers]
    """From a node's sums, its rows. With about one in each category, a subset can fit any noise."""
    of_each_side: bool = False
    """Also charge each side its own noise, which is all the gain of cutting off an outlier."""
    margin: float = _MARGIN

    def gains(self, level: Histograms, ordered: NDArray[np.bool_]) -> Floats:
        """By node and feature."""
        bins = level.lengths.reshape(level.nodes, level.features)
        sparsity = bins / self.rows(level.node_sums)[:, None]
        # In units of one fixed split's gain: the best cut of noise, and its split by sign.
        best_subset = (_BY_SIGN + (1 - _BY_SIGN) * sparsity) * (bins - 1)
        freedom = np.where(ordered, np.minimum(_any_cut_gain(bins), best_subset), best_subset)
        return np.asarray(self.margin * freedom * self.noise(level.node_sums)[:, None])

    def discounts(
        self,
        level: Histograms,
        ordered: NDArray[np.bool_],
        order: Segments,
        left: Integers,
        right: Integers,
    ) -> Floats:
        """For each prefix of `order`, how much less than `gains` it shows by chance."""
        discounts = np.zeros(len(order.entries))
        if self.of_each_side:
            in_node = self.noise(level.node_sums)[order.ids // level.features]
            discounts += order.each(in_node) - self.noise(left) - self.noise(right)
        if not ordered[order.ids[0] % level.features]:
            # There are far fewer ways to set a few categories apart than to halve them all. The
            # square root allows for small categories, which have the wildest outcomes.
            taken = np.arange(1, len(order.entries) + 1) - order.each(order.starts)
            shares = taken / order.each(order.lengths)
            bits = np.maximum(-criteria.entropy(np.stack([shares, 1 - shares])), 0)
            halving = self.gains(level, ordered).ravel()[order.ids]
            discounts += order.each(halving) * (1 - np.sqrt(bits))
        return discounts

    def multiway_gains(self, level: Histograms) -> Floats:
        """By node and feature, when each value has a branch of its own."""
        bins = level.lengths.reshape(level.nodes, level.features)
        return np.asarray(self.margin * (bins - 1) * self.noise(level.node_sums)[:, None])


@dataclass(frozen=True)
class ManyCategoryChance:
    """For ensembles, which average or correct a weak split but cannot undo a memorised column.

    Only a column of many categories must beat chance.
    """

    chance: Chance

    def gains(self, level: Histograms, ordered: NDArray[np.bool_]) -> Floats:
        has_many = ~ordered & (np.diff(level.offsets) > _BINS_OF_FEW_CATEGORIES)
        if not has_many.any():
            return np.zeros((level.nodes, level.features))
        return np.asarray(self.chance.gains(level, ordered) * has_many)


def best_cut_gain(bins: Integers) -> Floats:
    """What the best cut of noise in so many ordered bins gains, in units of one fixed split's gain."""
    return np.asarray(np.minimum(_any_cut_gain(bins), 1 + _BY_SIGN * (bins - 2)))


def _any_cut_gain(bins: Integers) -> Floats:
    return np.asarray(1 + 0.8 * np.log(bins))


def chance_under(statistics: Statistics, criterion: Criterion) -> Chance:
    noise = partial(_noise, statistics=statistics, criterion=criterion)
    return Chance(noise, statistics.sampled_rows, not statistics.has_classes)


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
