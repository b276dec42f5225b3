"""The bins of one feature. Code 0 always means missing."""

from bisect import bisect_right
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from sqlminer.data import scales
from sqlminer.data.features import Feature
from sqlminer.data.labelled import LARGEST_NUMBER


@dataclass(frozen=True)
class Ranges:
    """Code c, from 1, holds the values above edges[c - 2] and up to edges[c - 1]."""

    feature: Feature
    edges: tuple[str, ...]
    lows: tuple[str, ...]
    highs: tuple[str, ...]
    """The least and the greatest value that the profile saw in each range."""

    @property
    def size(self) -> int:
        return len(self.edges) + 2

    @property
    def centre(self) -> float:
        """A middling value of a number. Sums of squares around it lose few digits."""
        middle = float(self.lows[len(self.lows) // 2])
        return middle if abs(middle) < LARGEST_NUMBER else 0.0

    def cut_between(self, below: int, above: int) -> int:
        """The last code to send left, when a node has no rows between two codes: halfway."""
        if above == below + 1:
            return below
        lows, highs = self._positions
        halfway = scales.middle(highs[below - 1], lows[above - 1])
        return bisect_right(highs, halfway, below, above - 1)

    @cached_property
    def _positions(self) -> list[list[Decimal]]:
        bounds = self.lows, self.highs
        return [[scales.position(value, self.feature.type) for value in own] for own in bounds]


@dataclass(frozen=True)
class Categories:
    """Code c, from 1, is values[c - 1]. The last code is the pool of rare and unseen values."""

    feature: Feature
    values: tuple[str, ...]

    @property
    def size(self) -> int:
        return len(self.values) + 2

    @property
    def pool(self) -> int:
        return len(self.values) + 1


Bins = Ranges | Categories
