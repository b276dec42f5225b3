"""CART's split search: the best two-way split of every node of a level.

Each kind of split is a prefix of some order of a segment's entries. Numbers are in code order with
missing first, and again with missing last. Categories, missing among them, are sorted by outcome.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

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


class ChanceGains(Protocol):
    def gains(self, level: Histograms, ordered: NDArray[np.bool_]) -> Floats:
        """By node and feature, what the best split would gain from noise alone."""


@dataclass(frozen=True)
class BestPrefixes:
    """For each segment: the best gain, and the order and stretch of it that gives that gain."""

    gains: Floats
    orders: list[Segments]
    order: Integers
    start: Integers
    end: Integers
    left: Integers
    """The sums of that stretch."""
    discounts: Floats
    """How much less it would gain by chance than its column usually does."""

    def codes(self, level: Histograms, segment: int) -> tuple[list[int], list[int]]:
        """The codes of the prefix, and of the rest."""
        start, end = self.start.item(segment), self.end.item(segment)
        entries = self.orders[self.order.item(segment)].entries
        codes = level.codes_in(segment, entries[start : start + level.lengths.item(segment)])
        return codes[: end - start], codes[end - start :]

    def sums_by_side(self, level: Histograms, segments: Integers | int) -> Integers:
        """Statistics by segment and side."""
        left = self.left[:, segments]
        return np.stack([left, level.node_sums[:, segments // level.features] - left], axis=-1)


@dataclass(frozen=True)
class BinarySearch:
    bins: list[Bins]
    statistics: Statistics
    criterion: Criterion
    min_leaf_rows: int = 1
    chance: ChanceGains | None = None
    column_share: float = 1.0
    """Each node searches a share of the columns that `random` draws, as in a random forest."""
    random: np.random.Generator | None = None
    features: Sequence[int] | None = None
    """The number that splits give each feature, where only some of a table's are counted."""

    def __call__(self, level: Histograms) -> list[Proposal | None]:
        bars = np.zeros((level.nodes, level.features))
        if self.chance:
            bars = self.chance.gains(level, self.ordered)
        best = self.best_prefixes(level, self._drawn(level, bars.ravel()))
        gains = best.gains.reshape(level.nodes, level.features)
        scores = self.criterion(self.statistics.totals(level.node_sums))
        bars = np.maximum(bars - best.discounts.reshape(gains.shape), 0)
        merits = gains - bars
        features = first_best_column(merits, rounding_error(scores, gains.max(axis=1)))
        # Impure classes may split without gain, as XOR needs. For numbers that may be a pure node.
        least = (
            np.full(level.nodes, -np.inf) if self.statistics.has_classes else rounding_error(scores)
        )
        segments = np.arange(level.nodes) * level.features + features
        sums = best.sums_by_side(level, segments)
        totals, rows = self.statistics.totals(sums), self.statistics.rows(sums).tolist()
        proposals: list[Proposal | None] = [None] * level.nodes
        bar_of = bars.ravel()[segments].tolist()
        by_side = totals.transpose(1, 2, 0).copy()
        for node in np.flatnonzero(best.gains[segments] > least).tolist():
            children = list(map(Node, by_side[node], rows[node]))
            proposals[node] = self._propose(
                level, best, int(segments[node]), children, bar_of[node]
            )
        return proposals

    @cached_property
    def ordered(self) -> NDArray[np.bool_]:
        return np.array([isinstance(bins, Ranges) for bins in self.bins])

    def _drawn(self, level: Histograms, bars: Floats) -> NDArray[np.bool_] | None:
        """Among the columns that can split a node, so that it is never left with none."""
        if self.random is None:
            return None
        usable = level.lengths > 1
        if bars.any():
            usable &= (bars == 0) | (self.best_prefixes(level, bars > 0).gains > bars)
        tickets = self.random.random((level.nodes, level.features)) + ~usable.reshape(
            level.nodes, -1
        )
        last = max(1, round(self.column_share * level.features)) - 1
        return (
            np.asarray(tickets <= np.partition(tickets, last, axis=1)[:, [last]]).ravel() & usable
        )

    def best_prefixes(
        self, level: Histograms, searched: NDArray[np.bool_] | None = None
    ) -> BestPrefixes:
        count = len(level.starts)
        node_totals = self.statistics.totals(level.node_sums)
        node_rows, node_scores = self.statistics.rows(level.node_sums), self.criterion(node_totals)
        blank = np.zeros((3 + len(level.sums), count), dtype=np.int64)
        best = BestPrefixes(
            np.full(count, -np.inf), [], blank[0], blank[1], blank[2], blank[3:], np.zeros(count)
        )
        splittable = (level.lengths > 1) & (True if searched is None else searched)
        for order in self._orders(level, splittable):
            if not len(order.ids):
                continue
            nodes = order.ids // level.features
            left = order.running_total(level.sums.take(order.entries, axis=1))
            right = order.each(level.node_sums[:, nodes]) - left
            scores = self.criterion(self.statistics.totals(left))
            scores += self.criterion(self.statistics.totals(right))
            scores[order.starts + order.lengths - 1] = -np.inf
            if self.min_leaf_rows > 1:
                rows = self.statistics.rows(left)
                smaller = np.minimum(rows, order.each(node_rows[nodes]) - rows)
                scores[smaller < self.min_leaf_rows - 1e-6] = -np.inf
            tolerance = rounding_error(
                node_scores[nodes], np.maximum.reduceat(scores, order.starts)
            )
            discounts = np.zeros(len(scores))
            if isinstance(self.chance, Chance):
                discounts = self.chance.discounts(level, self.ordered, order, left, right)
            ends = order.first_best(scores + discounts, tolerance)
            gains = scores[ends] - node_scores[nodes]
            better = gains + discounts[ends] > (best.gains + best.discounts)[order.ids] + tolerance
            ids = order.ids[better]
            best.gains[ids], best.order[ids] = gains[better], len(best.orders)
            best.start[ids], best.end[ids] = order.starts[better], ends[better] + 1
            best.left[:, ids], best.discounts[ids] = left[:, ends[better]], discounts[ends[better]]
            best.orders.append(order)
        return best

    def _orders(self, level: Histograms, splittable: NDArray[np.bool_]) -> Iterator[Segments]:
        ordered = np.tile(self.ordered, level.nodes)
        yield segments_of(level, ordered & splittable)

        has_gaps = (level.lengths > 2) & (level.first_codes == 0)
        gappy = segments_of(level, ordered & splittable & has_gaps)
        rotated = gappy.entries + 1
        rotated[gappy.starts + gappy.lengths - 1] = gappy.entries[gappy.starts]
        yield Segments(gappy.ids, gappy.lengths, rotated)

        categories = segments_of(level, ~ordered & splittable)
        if len(categories.ids):
            totals = self.statistics.totals(level.sums.take(categories.entries, axis=1))
            yield from map(categories.sorted_by, self._outcomes(categories, totals))

    def _outcomes(self, categories: Segments, totals: Floats) -> Iterator[Floats]:
        """Sort keys for categories. For a number or two classes, the best subset is a prefix.

        With more classes no order is sure to hold it, so several are tried: by each of the shares that
        vary most, and along the direction in which the shares vary most.
        """
        weights, shares = self.statistics.weight(totals), self.statistics.outcomes(totals)
        if len(shares) <= 2:
            yield shares[-1]
            return
        means = categories.total(shares * weights) / np.maximum(categories.total(weights), 1e-300)
        centred = shares - categories.each(means)
        varied = np.argsort(-categories.total(centred**2 * weights), axis=0, kind="stable")
        keys = [
            centred[categories.each(k), np.arange(len(weights))] for k in varied[:_CLASS_ORDERS]
        ]
        yield from keys
        along = keys[0]
        for _ in range(_POWER_ITERATIONS):
            direction = categories.total(centred * (weights * along))
            direction /= np.maximum(np.abs(direction).max(axis=0), 1e-300)
            along = (centred * categories.each(direction)).sum(axis=0)
        yield along

    def _propose(
        self, level: Histograms, best: BestPrefixes, segment: int, children: list[Node], bar: float
    ) -> Proposal:
        feature, (left, right) = segment % level.features, best.codes(level, segment)
        bins = self.bins[feature]
        feature = feature if self.features is None else self.features[feature]
        if isinstance(bins, Ranges) and left[-1] == 0:
            # Missing against known: known is the low side of the highest cut.
            left, right, children = right, left, children[::-1]
        larger = int(children[1].rows > children[0].rows)
        if isinstance(bins, Categories):
            split = _subset_split(feature, bins, left, right, larger)
        else:
            split = _threshold_split(feature, bins, left, right, larger)
        return Proposal(split, float(best.gains[segment]), children, bar)


def _threshold_split(
    feature: int, bins: Ranges, left: list[int], right: list[int], larger: int
) -> Split:
    cut = bins.size - 1 if right[0] == 0 else bins.cut_between(left[-1], right[0])
    missing = 0 if left[0] == 0 else 1 if right[-1] == 0 else larger
    return Split(feature, cut, (missing, 0, 1), 2)


def _subset_split(
    feature: int, bins: Categories, left: list[int], right: list[int], larger: int
) -> Split:
    unseen = 0 if bins.pool in left else 1 if bins.pool in right else larger
    branches = [larger] + [unseen] * (bins.size - 1)
    for branch, codes in enumerate((left, right)):
        for code in codes:
            branches[code] = branch
    return Split(feature, None, tuple(branches), 2)
