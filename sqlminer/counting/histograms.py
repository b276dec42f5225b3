"""Sums by node, feature and bin, held sparsely: only the bins that have rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sqlminer.counting.statistics import Integers


@dataclass(frozen=True)
class Histograms:
    """Entries are sorted by node, feature and code. A run of one node and feature is a segment.

    Every row has a code for every feature, so each node has one segment for each feature.
    With many classes `sums` is mostly zeros, so it is filled in only for the part being searched.
    """

    offsets: Integers
    """Where each feature's codes start on one shared axis of bins; the last is its length."""
    classes: int
    cells: Integers
    """(node * bins + bin) * classes + class, in order, wherever there are rows."""
    cell_sums: Integers
    """The count of rows and then each measure, by cell."""

    @property
    def features(self) -> int:
        return len(self.offsets) - 1

    @property
    def bins(self) -> int:
        return int(self.offsets[-1])

    @property
    def nodes(self) -> int:
        return int(self.cells[-1]) // self.cells_per_node + 1 if len(self.cells) else 0

    @property
    def cells_per_node(self) -> int:
        return self.bins * self.classes

    @property
    def size(self) -> int:
        """About that of `sums`."""
        return len(self.cell_sums) * self.classes * min(len(self.cells), self.nodes * self.bins)

    @cached_property
    def keys(self) -> Integers:
        """node * bins + bin, for each entry."""
        return self.cells if self.classes == 1 else self._key_of_cell[self._opens_entry]

    @cached_property
    def sums(self) -> Integers:
        """Statistics by entries."""
        if self.classes == 1:
            return self.cell_sums
        labels = self.cells - self._key_of_cell * self.classes
        entries = np.cumsum(self._opens_entry) - 1
        return by_class(self.cell_sums, self.classes, labels, entries, len(self.keys))

    @cached_property
    def _key_of_cell(self) -> Integers:
        return self.cells // self.classes

    @cached_property
    def _opens_entry(self) -> NDArray[np.bool_]:
        return np.diff(self._key_of_cell, prepend=-1) > 0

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
    def first_codes(self) -> Integers:
        return self.keys[self.starts] - self._first_keys

    def codes_in(self, segment: int, entries: Integers) -> list[int]:
        codes: list[int] = (self.keys[entries] - self._first_keys.item(segment)).tolist()
        return codes

    @cached_property
    def node_sums(self) -> Integers:
        """Every feature has all the rows, so the first is enough."""
        starts, lengths = self.starts[:: self.features], self.lengths[:: self.features]
        first = self.sums.take(spans(starts, lengths), axis=1)
        return np.add.reduceat(first, np.cumsum(lengths) - lengths, axis=1)

    @cached_property
    def _first_keys(self) -> Integers:
        return (np.arange(self.nodes)[:, None] * self.bins + self.offsets[:-1]).ravel()

    def segment(self, node: int, feature: int) -> slice:
        index = node * self.features + feature
        return slice(self.starts[index], self.starts[index] + self.lengths[index])

    def of_nodes(self, nodes: Integers) -> "Histograms":
        """These nodes, which may repeat, numbered from 0."""
        bounds = np.searchsorted(self.cells, np.arange(self.nodes + 1) * self.cells_per_node)
        starts, lengths = bounds[nodes], np.diff(bounds)[nodes]
        taken = spans(starts, lengths)
        shifts = np.repeat((np.arange(len(nodes)) - nodes) * self.cells_per_node, lengths)
        sums = self.cell_sums.take(taken, axis=1)
        return replace(self, cells=self.cells[taken] + shifts, cell_sums=sums)

    def without_empty_nodes(self) -> tuple["Histograms", list[int]]:
        """The nodes that have rows, numbered from 0, and the numbers that they had."""
        bounds = np.searchsorted(self.cells, np.arange(self.nodes + 1) * self.cells_per_node)
        filled = np.flatnonzero(np.diff(bounds))
        return self if len(filled) == self.nodes else self.of_nodes(filled), filled.tolist()

    def part(self, first: int, last: int) -> "Histograms":
        """The nodes from `first` up to `last`, numbered from 0."""
        low, high = first * self.cells_per_node, last * self.cells_per_node
        start, end = np.searchsorted(self.cells, [low, high])
        sums = self.cell_sums[:, start:end]
        return replace(self, cells=self.cells[start:end] - low, cell_sums=sums)


def by_class(
    sums: Integers, classes: int, labels: Integers, entries: Integers, size: int
) -> Integers:
    """From a row for each measure to one for each measure and class, with `size` entries."""
    filled = np.zeros((len(sums), classes * size), dtype=np.int64)
    places = labels * size + entries
    for target, measure in zip(filled, sums, strict=True):
        target[places] = measure
    return filled.reshape(-1, size)


def spans(starts: Integers, lengths: Integers) -> Integers:
    """The positions in each span, end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts - np.cumsum(lengths) + lengths, lengths)


def with_remainders(
    counted: Histograms, parents: Histograms, parent_of_counted: Integers
) -> Histograms:
    """Appends each parent's sums less its counted children's, and uses `parents` up.

    A counted node whose parent is not among them has the parent -1.
    """
    width, sums = parents.cells_per_node, parents.cell_sums
    node = counted.cells // width
    taken = np.flatnonzero(parent_of_counted[node] >= 0)
    shifts = (parent_of_counted - np.arange(len(parent_of_counted))) * width
    places = np.searchsorted(parents.cells, (counted.cells + shifts[node])[taken])
    for remainder, siblings in zip(sums, counted.cell_sums, strict=True):
        np.subtract.at(remainder, places, siblings[taken])
    filled = np.flatnonzero(sums[0])
    return replace(
        parents,
        cells=np.concatenate(
            [counted.cells, parents.cells[filled] + len(parent_of_counted) * width]
        ),
        cell_sums=np.concatenate([counted.cell_sums, sums.take(filled, axis=1)], axis=1),
    )
