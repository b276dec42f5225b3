"""Sums by node, feature and bin, held sparsely: only the bins that have rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sqlminer.counting.statistics import Integers


@dataclass(frozen=True)
class Histograms:
    """Entries are sorted by node, feature and code. A run of one node and feature is a segment.

    Every row has a code for every feature, so each node has one segment for each feature.
    """

    offsets: Integers
    """Where each feature's codes start on one shared axis of bins; the last is its length."""
    keys: Integers
    """node * bins + bin, for each entry."""
    sums: Integers
    """Statistics by entries."""

    @property
    def features(self) -> int:
        return len(self.offsets) - 1

    @property
    def bins(self) -> int:
        return int(self.offsets[-1])

    @property
    def nodes(self) -> int:
        return int(self.keys[-1]) // self.bins + 1 if len(self.keys) else 0

    @cached_property
    def starts(self) -> Integers:
        """The first entry of segment node * features + feature."""
        return np.searchsorted(self.keys, self._first_keys)

    @cached_property
    def lengths(self) -> Integers:
        return np.diff(self.starts, append=len(self.keys))

    @cached_property
    def codes(self) -> Integers:
        return self.keys - np.repeat(self._first_keys, self.lengths)

    @cached_property
    def node_sums(self) -> Integers:
        return np.add.reduceat(self.sums, self.starts, axis=1)[:, :: self.features]

    @cached_property
    def _first_keys(self) -> Integers:
        return (np.arange(self.nodes)[:, None] * self.bins + self.offsets[:-1]).ravel()

    def segment(self, node: int, feature: int) -> slice:
        index = node * self.features + feature
        return slice(self.starts[index], self.starts[index] + self.lengths[index])

    def of_nodes(self, nodes: Integers) -> "Histograms":
        """These nodes, which may repeat, numbered from 0."""
        bounds = np.searchsorted(self.keys, np.arange(self.nodes + 1) * self.bins)
        starts, lengths = bounds[nodes], np.diff(bounds)[nodes]
        entries = spans(starts, lengths)
        shifts = np.repeat((np.arange(len(nodes)) - nodes) * self.bins, lengths)
        return Histograms(
            self.offsets, self.keys[entries] + shifts, self.sums.take(entries, axis=1)
        )

    def part(self, first: int, last: int) -> "Histograms":
        """The nodes from `first` up to `last`, numbered from 0."""
        start, end = np.searchsorted(self.keys, [first * self.bins, last * self.bins])
        keys = self.keys[start:end] - first * self.bins
        return Histograms(self.offsets, keys, self.sums[:, start:end])


def spans(starts: Integers, lengths: Integers) -> Integers:
    """The positions in each span, end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts - np.cumsum(lengths) + lengths, lengths)


def with_remainders(
    counted: Histograms, parents: Histograms, parent_of_counted: Integers, classes: int
) -> Histograms:
    """Appends each parent's sums less its counted children's, and uses `parents` up.

    A counted node whose parent is not among them has the parent -1.
    """
    bins, sums = parents.bins, parents.sums
    node = counted.keys // bins
    entries = np.flatnonzero(parent_of_counted[node] >= 0)
    shifts = (parent_of_counted - np.arange(len(parent_of_counted))) * bins
    places = np.searchsorted(parents.keys, (counted.keys + shifts[node])[entries])
    for remainder, siblings in zip(sums, counted.sums, strict=True):
        np.subtract.at(remainder, places, siblings[entries])
    filled = np.flatnonzero(sums[:classes].any(axis=0))
    return Histograms(
        parents.offsets,
        np.concatenate([counted.keys, parents.keys[filled] + len(parent_of_counted) * bins]),
        np.concatenate([counted.sums, sums.take(filled, axis=1)], axis=1),
    )
