"""Splits with one branch for each value, and ID3's search for the best of them."""

from dataclasses import dataclass

import numpy as np

from sqlminer.counting.histograms import Histograms
from sqlminer.counting.splits import Split
from sqlminer.counting.statistics import Floats, Integers, Statistics
from sqlminer.data.bins import Bins, Categories
from sqlminer.trees.chance import Chance
from sqlminer.trees.criteria import Criterion
from sqlminer.trees.nodes import Node, Proposal
from sqlminer.trees.segments import first_best_column, rounding_error


def value_branches(bins: Bins, present: Integers, *, missing_has_branch: bool) -> list[int]:
    """The codes that get a branch: every value, and the pool and missing if the node has them."""
    codes = list(range(1, bins.size))
    if isinstance(bins, Categories) and present[-1] != bins.pool:
        codes.pop()
    return codes + [0] * bool(missing_has_branch and present[0] == 0)


def sums_by_branch(level: Histograms, entries: slice, codes: list[int], size: int) -> Integers:
    by_code = np.zeros((len(level.sums), size), dtype=np.int64)
    by_code[:, level.codes[entries]] = level.sums[:, entries]
    return by_code[:, codes]


def branch_counts(level: Histograms, bins: list[Bins], *, missing_has_branch: bool) -> Integers:
    """How many branches `value_branches` gives each segment."""
    sizes = np.tile([b.size for b in bins], level.nodes)
    has_pool = np.tile([isinstance(b, Categories) for b in bins], level.nodes)
    idle_pool = has_pool & (level.codes[level.starts + level.lengths - 1] != sizes - 1)
    missing = missing_has_branch & (level.codes[level.starts] == 0)
    return np.asarray(sizes - 1 - idle_pool + missing)


def multiway_gains(level: Histograms, statistics: Statistics, criterion: Criterion) -> Floats:
    """For each segment, the weighted gain of giving every code its own branch."""
    children = np.add.reduceat(criterion(statistics.totals(level.sums)), level.starts)
    return children - np.repeat(criterion(statistics.totals(level.node_sums)), level.features)


@dataclass(frozen=True)
class MultiwaySearch:
    bins: list[Bins]
    statistics: Statistics
    criterion: Criterion
    min_leaf_rows: int
    max_branches: float
    chance: Chance | None = None

    def __call__(self, level: Histograms) -> list[Proposal | None]:
        smallest = np.minimum.reduceat(self.statistics.rows(level.sums), level.starts)
        valid = (level.lengths > 1) & (smallest >= self.min_leaf_rows - 1e-6)
        valid &= branch_counts(level, self.bins, missing_has_branch=True) <= self.max_branches
        gains = np.where(valid, multiway_gains(level, self.statistics, self.criterion), -np.inf)
        gains = gains.reshape(level.nodes, level.features)
        scores = self.criterion(self.statistics.totals(level.node_sums))
        merits, bars = gains, np.zeros_like(gains)
        if self.chance:
            # The columns that beat chance compete by their plain gain, as in the textbook.
            bars = self.chance.multiway_gains(level)
            merits = np.where(gains > bars, gains, gains - bars)
        features = first_best_column(merits, rounding_error(scores, gains.max(axis=1)))
        return [
            self._propose(level, node, feature, gain, bars[node, feature])
            if gain > -np.inf
            else None
            for node, feature in enumerate(features.tolist())
            for gain in [float(gains[node, feature])]
        ]

    def _propose(
        self, level: Histograms, node: int, feature: int, gain: float, bar: float
    ) -> Proposal:
        bins, entries = self.bins[feature], level.segment(node, feature)
        codes = value_branches(bins, level.codes[entries], missing_has_branch=True)
        sums = sums_by_branch(level, entries, codes, bins.size)
        totals, rows = self.statistics.totals(sums), self.statistics.rows(sums)
        branch_of = {code: branch for branch, code in enumerate(codes)}
        largest = int(rows.argmax())
        slots = tuple(branch_of.get(code, largest) for code in range(bins.size))
        children = [Node(totals[:, i], float(rows[i])) for i in range(len(codes))]
        return Proposal(Split(feature, None, slots, len(codes)), gain, children, bar)
