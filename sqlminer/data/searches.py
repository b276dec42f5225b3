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

_CELLS_PER_EDGE = 4
_GRID_COST_IN_STEPS = 2
# Far more than the engine's rounding can move a value or its cell.
_SLACK = 1e-12


@dataclass(frozen=True)
class Grid:
    """x falls in cell round(half * z / (scale + |z|)) + half, where z = x - centre."""

    centre: float
    scale: float
    half: int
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
    least, lower, median, upper = edges[[0, len(edges) // 4, len(edges) // 2, -len(edges) // 4]]
    # The first suits a bell; the others suit long tails.
    shapes = [(median, upper - lower), (least, median - least), (lower, upper - lower)]
    gridded = [_on_grid(edges, slack, *shape) for shape in shapes if shape[1] > 1e-100]
    fewest = min(gridded, key=lambda search: search.steps, default=best)
    return fewest if fewest.steps + _GRID_COST_IN_STEPS < best.steps else best


def _on_grid(
    edges: NDArray[np.float64], slack: NDArray[np.float64], centre: float, scale: float
) -> Search:
    half = _CELLS_PER_EDGE * len(edges) // 2

    def cells(values: NDArray[np.float64], nudge: float) -> NDArray[np.float64]:
        z = values - centre
        return np.rint(half * (z / (scale + np.abs(z)) + nudge)) + half

    every_cell = np.arange(2 * half + 1)
    surely_below = np.searchsorted(cells(edges + slack, _SLACK), every_cell, "left")
    possibly_below = np.searchsorted(cells(edges - slack, -_SLACK), every_cell, "right")
    steps = int((possibly_below - surely_below).max()).bit_length()
    return Search(steps, Grid(float(centre), float(scale), half, surely_below + 1))
