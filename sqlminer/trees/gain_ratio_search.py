"""C4.5's split search, with the constants of Quinlan's release 8 as Weka's J48 has them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sqlminer.counting.histograms import Histograms
from sqlminer.counting.splits import SPREAD, Split
from sqlminer.counting.statistics import Floats, Integers, Statistics
from sqlminer.data.bins import Bins, Ranges
from sqlminer.trees.chance import Chance
from sqlminer.trees.criteria import entropy, weighted_log
from sqlminer.trees.multiway import branch_counts, sums_by_branch, value_branches
from sqlminer.trees.nodes import Node, Proposal
from sqlminer.trees.segments import Segments, first_best_column, segments_of

TOLERANCE = 1e-6
_BELOW_AVERAGE_ALLOWED = 1e-3
_MANY_VALUES_PER_ROW = 0.3
_SIDE_SHARE_OF_CLASS = 0.1
_LARGEST_MIN_SIDE = 25


@dataclass(frozen=True)
class _Scores:
    """For each segment. Both scores are times the node's weight."""

    gain: Floats
    """-inf where the column cannot split the node."""
    branch_logs: Floats
    """The sum of w log w over the branches' known weights."""
    last_left: Integers
    """For a number, the last entry on the low side of its best cut."""


@dataclass(frozen=True)
class GainRatioSearch:
    bins: list[Bins]
    statistics: Statistics
    min_branch_weight: float
    max_branches: float
    training_rows: int
    spread_missing: bool
    spread_unseen: bool
    chance: Chance | None = None
    """Categories pay for it out of their gain, as a number does for its choice of cut."""

    def __call__(self, level: Histograms) -> list[Proposal | None]:
        shape = level.nodes, level.features
        has_missing = level.codes[level.starts] == 0
        weights = np.repeat(self.statistics.totals(level.node_sums).sum(axis=0), level.features)
        missing = self.statistics.totals(level.sums[:, level.starts]).sum(axis=0) * has_missing
        scores = self._score(level, has_missing.astype(np.int64), weights)
        valid = scores.gain > -np.inf
        gain = np.where(valid, scores.gain, 0.0) / weights
        split_info = (weighted_log(weights) - scores.branch_logs - weighted_log(missing)) / weights
        ratio = np.divide(gain, split_info, out=np.zeros_like(gain), where=split_info > 1e-12)

        averaged = valid.reshape(shape) & self._enters_average()
        entering = averaged.sum(axis=1)
        average = (gain.reshape(shape) * averaged).sum(axis=1) / np.maximum(entering, 1)
        eligible = gain.reshape(shape) >= average[:, None] - _BELOW_AVERAGE_ALLOWED
        ratios = np.where(eligible & (entering > 0)[:, None], ratio.reshape(shape), 0.0)
        return [
            self._propose(level, scores, node, feature)
            if ratios[node, feature] > TOLERANCE
            else None
            for node, feature in enumerate(first_best_column(ratios, TOLERANCE).tolist())
        ]

    def _enters_average(self) -> NDArray[np.bool_]:
        limit = _MANY_VALUES_PER_ROW * self.training_rows - TOLERANCE
        usual = np.array([isinstance(b, Ranges) or len(b.values) < limit for b in self.bins])
        return usual if usual.any() else ~usual

    def _score(self, level: Histograms, skip: Integers, weights: Floats) -> _Scores:
        count = len(level.starts)
        scores = _Scores(np.full(count, -np.inf), np.zeros(count), np.zeros(count, dtype=np.int64))
        ordered = np.tile([isinstance(bins, Ranges) for bins in self.bins], level.nodes)
        splittable = level.lengths - skip > 1
        fits = branch_counts(level, self.bins, missing_has_branch=False) <= self.max_branches
        numbers = segments_of(level, ordered & splittable, skip)
        if len(numbers.ids):
            self._score_numbers(level, numbers, weights[numbers.ids], scores)
        categories = segments_of(level, ~ordered & splittable & fits, skip)
        if len(categories.ids):
            self._score_categories(level, categories, scores)
        return scores

    def _score_categories(self, level: Histograms, known: Segments, scores: _Scores) -> None:
        totals = self.statistics.totals(level.sums.take(known.entries, axis=1))
        weights = totals.sum(axis=0)
        large = known.total((weights >= self.min_branch_weight - TOLERANCE).astype(np.int64))
        gain = known.total(entropy(totals)) - entropy(known.total(totals))
        is_valid = large >= 2
        if self.chance:
            gain -= self.chance.multiway_gains(level).ravel()[known.ids]
            is_valid &= gain > 0
        scores.gain[known.ids] = np.where(is_valid, gain, -np.inf)
        scores.branch_logs[known.ids] = known.total(weighted_log(weights))

    def _score_numbers(
        self, level: Histograms, known: Segments, node_weights: Floats, scores: _Scores
    ) -> None:
        sums = level.sums.take(known.entries, axis=1)
        whole, running = known.total(sums), known.running_total(sums)
        left, right, both = map(
            self.statistics.totals, (running, known.each(whole) - running, whole)
        )
        low, high = left.sum(axis=0), right.sum(axis=0)
        side = _SIDE_SHARE_OF_CLASS * both.sum(axis=0) / self.statistics.classes
        side = np.maximum(np.minimum(side, _LARGEST_MIN_SIDE), self.min_branch_weight) - TOLERANCE
        candidate = np.minimum(low, high) >= known.each(side)
        after = np.where(candidate, entropy(left) + entropy(right), -np.inf)
        best = known.first_best(after, TOLERANCE * node_weights)
        # Choosing among many cuts has to pay for itself (the MDL correction).
        cost = np.log2(np.maximum(known.total(candidate.astype(np.int64)), 1))
        gain = after[best] - entropy(both) - cost
        valid = (gain > TOLERANCE * node_weights) & (
            self.statistics.sampled_rows(whole) >= 2 * side
        )
        scores.gain[known.ids] = np.where(valid, gain, -np.inf)
        scores.branch_logs[known.ids] = weighted_log(low[best]) + weighted_log(high[best])
        scores.last_left[known.ids] = known.entries[best]

    def _propose(self, level: Histograms, scores: _Scores, node: int, feature: int) -> Proposal:
        bins, entries = self.bins[feature], level.segment(node, feature)
        segment = node * level.features + feature
        cut = None
        if isinstance(bins, Ranges):
            last = scores.last_left[segment]
            cut = bins.cut_between(*level.codes[last : last + 2].tolist())
            first = entries.start + (level.codes[entries.start] == 0)
            bounds = [0, last + 1 - first]
            sums = np.add.reduceat(level.sums[:, first : entries.stop], bounds, axis=1)
            codes, slots = [1, 2], 3
        else:
            codes = value_branches(bins, level.codes[entries], missing_has_branch=False)
            sums, slots = sums_by_branch(level, entries, codes, bins.size), bins.size

        totals, rows = self.statistics.totals(sums), self.statistics.rows(sums)
        weights = totals.sum(axis=0)
        heaviest = int(weights.argmax())
        branch_of = {code: branch for branch, code in enumerate(codes)}
        branch_of[0] = SPREAD if self.spread_missing else heaviest
        unseen = SPREAD if self.spread_unseen else heaviest
        split = Split(
            feature, cut, tuple(branch_of.get(s, unseen) for s in range(slots)), len(codes)
        )

        missing = level.node_sums[:, node] - sums.sum(axis=1)
        shares = np.arange(len(codes)) == heaviest
        if self.spread_missing:  # as the kernel spreads them: by the rows' own weights
            own = (totals.T / self.statistics.emphasis).sum(axis=1)
            shares = own / own.sum()
        totals = totals + np.outer(self.statistics.totals(missing), shares)
        rows = rows + self.statistics.rows(missing) * shares
        children = [Node(totals[:, i], float(rows[i])) for i in range(len(codes))]
        return Proposal(split, float(scores.gain[segment]), children)
