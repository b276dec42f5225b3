"""Vectorised sums and maxima over runs of histogram entries."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from sqlminer.counting.histograms import Histograms, spans
from sqlminer.counting.statistics import Floats, Integers

Array = TypeVar("Array", bound=NDArray[Any])


@dataclass(frozen=True)
class Segments:
    """Some of a level's segments, each with its entries in some order."""

    ids: Integers
    lengths: Integers
    entries: Integers

    @cached_property
    def starts(self) -> Integers:
        return np.cumsum(self.lengths) - self.lengths

    def each(self, values: Array) -> Array:
        """A value for each segment, repeated for each of its entries."""
        return np.repeat(values, self.lengths, axis=-1)  # type: ignore[return-value]

    def total(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts, axis=-1)  # type: ignore[return-value]

    def running_total(self, sums: Integers) -> Integers:
        # Each segment starts by taking back the one before, so one pass serves them all.
        steps = sums.copy()
        steps[:, self.starts[1:]] -= self.total(sums)[:, :-1]
        return np.cumsum(steps, axis=1, out=steps)

    def first_best(self, values: Floats, tolerance: Floats | float) -> Integers:
        """For each segment, the first position whose value is level with its greatest."""
        best = np.maximum.reduceat(values, self.starts)
        level = np.flatnonzero(values >= self.each(best - tolerance))
        return level[np.searchsorted(level, self.starts)]

    def sorted_by(self, keys: Floats) -> "Segments":
        order = np.lexsort((keys, self.each(self.ids)))
        return Segments(self.ids, self.lengths, self.entries[order])


def segments_of(
    histograms: Histograms, chosen: NDArray[np.bool_], skip: Integers | int = 0
) -> Segments:
    """The chosen segments in code order, each without its first `skip` entries."""
    starts, lengths = histograms.starts + skip, histograms.lengths - skip
    ids = np.flatnonzero(chosen & (lengths > 0))
    starts, lengths = starts[ids], lengths[ids]
    return Segments(ids, lengths, spans(starts, lengths))


def first_best_column(values: Floats, tolerance: Floats | float) -> Integers:
    """For each row of a table, the first column that is level with the greatest."""
    return np.asarray((values >= (values.max(axis=1) - tolerance)[:, None]).argmax(axis=1))


def rounding_error(*scores: Floats) -> Floats:
    """Gains that differ by less than this are equal on paper."""
    return np.asarray(1e-12 * sum(np.abs(np.nan_to_num(s, neginf=0.0)) for s in scores))
