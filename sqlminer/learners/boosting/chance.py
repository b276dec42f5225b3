"""The gain that a split of gradients shows by chance, from each node's own noise."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sqlminer.counting.gradients import Gradients, gradients_of, hessians_of
from sqlminer.counting.histograms import Histograms
from sqlminer.counting.statistics import Floats, Integers
from sqlminer.trees.chance import best_cut_gain

# The luckiest of several useless columns has to lose, so a split pays this many deviations more.
_DEVIATIONS = 2.0


@dataclass(frozen=True)
class GradientChance:
    statistics: Gradients
    l2: float

    def noise(self, totals: Floats, rows: Floats) -> tuple[Floats, Floats]:
        """The expected gain of one fixed, useless split, and the scale on which it varies."""
        hessians = hessians_of(totals)
        scatter = totals[-1] - (gradients_of(totals) ** 2).sum(axis=0) / np.maximum(rows, 1)
        variance = np.maximum(scatter, 0) / np.maximum(hessians.sum(axis=0), 1e-100)
        freedom = hessians / (hessians + 2 * self.l2 + 1e-100)
        return variance * freedom.sum(axis=0), variance * np.sqrt((freedom**2).sum(axis=0))

    def gains(self, level: Histograms, ordered: NDArray[np.bool_]) -> Floats:
        """By node and feature."""
        bins = level.lengths.reshape(level.nodes, level.features)
        excess = best_cut_gain(bins) - 1 + _DEVIATIONS
        if not ordered.all():
            subsets = 1 + 2 / math.pi * (self._effective_bins(level).reshape(bins.shape) - 2)
            excess = np.where(ordered, excess, subsets - 1 + _DEVIATIONS * np.sqrt(subsets))
        mean, scale = self.node_noise(level.node_sums)
        return np.asarray(mean[:, None] + excess * scale[:, None])

    def node_noise(self, sums: Integers) -> tuple[Floats, Floats]:
        return self.noise(self.statistics.totals(sums), self.statistics.rows(sums))

    def _effective_bins(self, level: Histograms) -> Floats:
        """Categories of unequal size offer chance fewer ways than their number."""
        hessians = hessians_of(level.sums[1:]).sum(axis=0, dtype=float)
        roots = np.add.reduceat(np.sqrt(hessians), level.starts)
        weights = np.maximum(np.add.reduceat(hessians, level.starts), 1)
        return np.asarray(np.maximum(roots**2 / weights, 2))
