"""Plans how SQL finds a number's bin.

A binary search by nested CASE costs more than all the counting that follows. Instead, arithmetic
drops a value into a cell of a grid, a list gives the first bin that the cell can touch, and one or
two exact comparisons settle it. The grid only saves steps: the comparisons alone decide the code.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sqlminer.data.bins import Ranges
from sqlminer.sql.types import NUMBERS, kind_of

_CELLS_PER_EDGE = 6
_GRID_COST_IN_STEPS = 2
# Far more than the engine's rounding can move a value or its cell.
_SLACK = 1e-12


@dataclass(frozen=True)
class Grid:
    """x falls in cell round(slope * f(x - centre) + first), counted from 1.

    f(z) is z or, for long tails, z / (|z| + scale). Outside the cells, x is beyond every edge.
    """

    centre: float
    scale: float | None
    slope: float
    first: float
    first_codes: NDArray[np.int64]


@dataclass(frozen=True)
class Search:
    steps: int
    """Comparisons, each of which halves the codes that remain."""
    grid: Grid | None = None


def plan_search(bins: Ranges) -> Search:
    best = Search(len(bins.edges).bit_length())
    if kind_of(bins.feature.type) not in NUMBERS or best.steps <= _GRID_COST_IN_STEPS + 1:
        return best
    edges = np.array(bins.edges, dtype=float)
    if not np.abs(edges).max() < 1e100:
        return best
    slack = np.abs(edges) * (1e-6 if bins.feature.type == "FLOAT" else _SLACK)
    least, lower, median = edges[[0, len(edges) // 4, len(edges) // 2]].tolist()
    spread = float(edges[-len(edges) // 4]) - lower
    if min(spread, lower - least) < 1e-100:
        return best
    shapes = [(least, None), (median, spread), (least, median - least), (least, lower - least)]
    fewest = min((_on_grid(edges, slack, *shape) for shape in shapes), key=lambda s: s.steps)
    return fewest if fewest.steps + _GRID_COST_IN_STEPS < best.steps else best


def _on_grid(
    edges: NDArray[np.float64], slack: NDArray[np.float64], centre: float, scale: float | None
) -> Search:
    def bent(values: NDArray[np.float64]) -> NDArray[np.float64]:
        z = values - centre
        return z if scale is None else z / (np.abs(z) + scale)

    cells = _CELLS_PER_EDGE * len(edges)
    lowest, highest = bent(edges - slack), bent(edges + slack)
    slope = float((cells - 1) / (highest.max() - lowest.min()))
    first = float(1 - slope * lowest.min())
    every_cell = np.arange(1, cells + 1)
    surely_below = np.searchsorted(np.rint(slope * highest + first + 1e-6), every_cell, "left")
    possibly_below = np.searchsorted(np.rint(slope * lowest + first - 1e-6), every_cell, "right")
    steps = int((possibly_below - surely_below).max()).bit_length()
    return Search(steps, Grid(centre, scale, slope, first, surely_below + 1))
