"""CART's split search: the best two-way split of every node of a level.

Each kind of split is a prefix of some order of a segment's entries. Numbers are in code order with
missing first, and again with missing last. Categories, missing among them, are sorted by outcome.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sqlminer.counting.histograms import Histograms
from sqlminer.counting.splits import Split
from sqlminer.counting.statistics import Floats, Integers, Statistics
from sqlminer.data.bins import Bins, Categories, Ranges
from sqlminer.trees.chance import Chance
from sqlminer.trees.criteria import Criterion
from sqlminer.trees.nodes import Node, Proposal
from sqlminer.trees.segments import Segments, first_best_column, rounding_error, segments_of

_CLASS_ORDERS = 3
_POWER_ITERATIONS = 6


@dataclass(frozen=True)
class BestPrefixes:
    """For each segment: the best gain, and the order and stretch of it that gives that gain."""

    gains: Floats
    orders: list[Segments]
    order: Integers
    start: Integers
    end: Integers

    def sides(self, level: Histograms, segment: int) -> list[Integers]:
        """The entries of the prefix, and the rest."""
        start, end = self.start[segment], self.end[segment]
        entries = self.orders[self.order[segment]].entries
        return [entries[start:end], entries[end : start + level.lengths[segment]]]

    def sums_by_side(self, level: Histograms, segment: int) -> Integers:
        return np.stack([level.sums[:, side].sum(axis=1) for side in self.sides(level, segment)], 1)


@dataclass(frozen=True)
class BinarySearch:
    bins: list[Bins]
    statistics: Statistics
    criterion: Criterion
    min_leaf_rows: int = 1
    chance: Chance | None = None

    def __call__(self, level: Histograms) -> list[Proposal | None]:
        best = self.best_prefixes(level)
        gains = best.gains.reshape(level.nodes, level.features)
        scores = self.criterion(self.statistics.totals(level.node_sums))
        merits = gains - self.chance.gains(level, self._ordered) if self.chance else gains
        features = first_best_column(merits, rounding_error(scores, gains.max(axis=1)))
        # Impure classes may split without gain, as XOR needs. For numbers that may be a pure node.
        least = (
            np.full(level.nodes, -np.inf) if self.statistics.has_classes else rounding_error(scores)
        )
        return [
            self._propose(level, best, node, feature)
            if gains[node, feature] > least[node]
            else None
            for node, feature in enumerate(features.tolist())
        ]

    @cached_property
    def _ordered(self) -> NDArray[np.bool_]:
        return np.array([isinstance(bins, Ranges) for bins in self.bins])

    def best_prefixes(self, level: Histograms) -> BestPrefixes:
        count = len(level.starts)
        node_totals = self.statistics.totals(level.node_sums)
        node_rows, node_scores = self.statistics.rows(level.node_sums), self.criterion(node_totals)
        best = BestPrefixes(np.full(count, -np.inf), [], *np.zeros((3, count), dtype=np.int64))
        for order in self._orders(level):
            if not len(order.ids):
                continue
            nodes = order.ids // level.features
            left = order.running_total(level.sums.take(order.entries, axis=1))
            right = order.each(level.node_sums[:, nodes]) - left
            scores = self.criterion(self.statistics.totals(left))
            scores += self.criterion(self.statistics.totals(right))
            if self.chance and self.chance.of_each_side:
                noise = self.chance.noise
                scores -= noise(left) + noise(right) - order.each(noise(level.node_sums)[nodes])
            scores[order.starts + order.lengths - 1] = -np.inf
            if self.min_leaf_rows > 1:
                rows = self.statistics.rows(left)
                smaller = np.minimum(rows, order.each(node_rows[nodes]) - rows)
                scores[smaller < self.min_leaf_rows - 1e-6] = -np.inf
            tolerance = rounding_error(
                node_scores[nodes], np.maximum.reduceat(scores, order.starts)
            )
            ends = order.first_best(scores, tolerance)
            gains = scores[ends] - node_scores[nodes]
            better = gains > best.gains[order.ids] + tolerance
            ids = order.ids[better]
            best.gains[ids], best.order[ids] = gains[better], len(best.orders)
            best.start[ids], best.end[ids] = order.starts[better], ends[better] + 1
            best.orders.append(order)
        return best

    def _orders(self, level: Histograms) -> Iterator[Segments]:
        ordered = np.tile(self._ordered, level.nodes)
        splittable = level.lengths > 1
        yield segments_of(level, ordered & splittable)

        gappy = segments_of(level, ordered & (level.lengths > 2) & (level.codes[level.starts] == 0))
        rotated = gappy.entries + 1
        rotated[gappy.starts + gappy.lengths - 1] = gappy.entries[gappy.starts]
        yield Segments(gappy.ids, gappy.lengths, rotated)

        categories = segments_of(level, ~ordered & splittable)
        if len(categories.ids):
            totals = self.statistics.totals(level.sums.take(categories.entries, axis=1))
            yield from map(categories.sorted_by, self._outcomes(categories, totals))

    def _outcomes(self, categories: Segments, totals: Floats) -> Iterator[Floats]:
        """Sort keys for categories. For a number or two classes, the best subset is a prefix.

        With more classes no order is sure to hold it, so several are tried: by the share of each of
        the node's largest classes, and along the direction in which the shares vary most.
        """
        weights = self.statistics.weight(totals)
        shares = totals / weights
        if len(totals) <= 2:
            yield shares[-1]
            return
        overall = categories.total(totals)
        for largest in np.argsort(-overall, axis=0, kind="stable")[:_CLASS_ORDERS]:
            yield shares[categories.each(largest), np.arange(len(weights))]
        centred = shares - categories.each(overall / overall.sum(axis=0))
        along = centred[categories.each(overall.argmax(axis=0)), np.arange(len(weights))]
        for _ in range(_POWER_ITERATIONS):
            direction = categories.total(centred * (weights * along))
            direction /= np.maximum(np.abs(direction).max(axis=0), 1e-300)
            along = (centred * categories.each(direction)).sum(axis=0)
        yield along

    def _propose(self, level: Histograms, best: BestPrefixes, node: int, feature: int) -> Proposal:
        segment = node * level.features + feature
        bins = self.bins[feature]
        sides, sums = best.sides(level, segment), best.sums_by_side(level, segment)
        if isinstance(bins, Ranges) and level.codes[sides[0][-1]] == 0:
            # Missing against known: known is the low side of the highest cut.
            sides, sums = sides[::-1], sums[:, ::-1]
        totals, rows = self.statistics.totals(sums), self.statistics.rows(sums)
        left, right = (level.codes[side].tolist() for side in sides)
        larger = int(rows[1] > rows[0])
        if isinstance(bins, Categories):
            split = _subset_split(feature, bins, left, right, larger)
        else:
            split = _threshold_split(feature, bins, left, right, larger)
        children = [Node(totals[:, side], float(rows[side])) for side in (0, 1)]
        return Proposal(split, float(best.gains[segment]), children)


def _threshold_split(
    feature: int, bins: Ranges, left: list[int], right: list[int], larger: int
) -> Split:
    cut = bins.size - 1 if right == [0] else bins.cut_between(left[-1], right[0])
    missing = 0 if left[0] == 0 else 1 if right[-1] == 0 else larger
    return Split(feature, cut, (missing, 0, 1), 2)


def _subset_split(
    feature: int, bins: Categories, left: list[int], right: list[int], larger: int
) -> Split:
    seen = dict.fromkeys(left, 0) | dict.fromkeys(right, 1)
    unseen = seen.get(bins.pool, larger)
    branches = [seen.get(0, larger)] + [seen.get(code, unseen) for code in range(1, bins.size)]
    return Split(feature, None, tuple(branches), 2)
