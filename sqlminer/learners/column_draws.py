"""On a large, wide table, a few trees at a time are grown on a draw of the columns.

A column's chance of being drawn rises with what it gains anywhere in a small trial tree. Those that
matter are in nearly every draw, and the rest take turns.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sqlminer.counting.histograms import Histograms
from sqlminer.counting.kernel import Kernel
from sqlminer.counting.statistics import Floats, Statistics
from sqlminer.data.dataset import Dataset
from sqlminer.data.staging import Staged
from sqlminer.engines.workspace import Workspace
from sqlminer.learners.options import GrowthOptions
from sqlminer.trees.binary_search import BinarySearch
from sqlminer.trees.chance import Chance, chance_under
from sqlminer.trees.criteria import Criterion
from sqlminer.trees.grower import GrowthLimits, grow
from sqlminer.trees.nodes import Proposal

_WIDE_COLUMNS = 150
_LEAST_DRAWN, _MOST_DRAWN = 50, 300
_TRIAL = GrowthLimits(max_depth=4)
_BEYOND_LUCK = 6


@dataclass(frozen=True)
class ColumnDraws:
    merits: Floats
    """1 for a column that gains no more than chance would."""
    count: int

    @property
    def takes_all(self) -> bool:
        return self.count >= len(self.merits)

    @property
    def notes(self) -> list[str]:
        note = f"Each tree saw {self.count} of the columns, most often the useful ones."
        return [] if self.takes_all else [note]

    def draw(self, random: np.random.Generator) -> list[int]:
        """Without replacement: the first to arrive, where merit speeds a column up."""
        if self.takes_all:
            return list(range(len(self.merits)))
        arrivals = random.exponential(size=len(self.merits)) / self.merits**2
        return sorted(np.argsort(arrivals)[: self.count].tolist())


def plan_draws(
    space: Workspace,
    data: Dataset,
    options: GrowthOptions,
    staged: Staged,
    statistics: Statistics,
    criterion: Criterion,
    chance: Chance | None = None,
    count_root: Callable[[Kernel], Histograms] = Kernel.count_roots,
) -> ColumnDraws:
    columns = len(staged.bins)
    if columns <= _WIDE_COLUMNS or options.exact or options.sample == "all":
        return ColumnDraws(np.ones(columns), columns)
    with space.nested() as inner:
        kernel = Kernel(inner, staged, statistics)
        chance = chance or chance_under(statistics, criterion)
        merits = _merits(kernel, count_root(kernel), criterion, chance)
    useful = int((merits > _BEYOND_LUCK).sum())
    return ColumnDraws(merits, int(np.clip(2 * useful, _LEAST_DRAWN, _MOST_DRAWN)))


def _merits(kernel: Kernel, root: Histograms, criterion: Criterion, chance: Chance) -> Floats:
    search = BinarySearch(kernel.staged.bins, kernel.statistics, criterion, chance=chance)
    excesses: list[Floats] = []

    def noting_gains(level: Histograms) -> list[Proposal | None]:
        by_chance = replace(chance, margin=1.0).gains(level, search.ordered)
        gains = search.best_prefixes(level).gains.reshape(by_chance.shape)
        excesses.extend(
            np.divide(gains, by_chance, out=np.ones_like(gains), where=by_chance > 0) - 1
        )
        return search(level)

    grow(kernel, root, noting_gains, criterion, _TRIAL, "A trial tree")
    return np.asarray(1 + np.maximum(np.sum(excesses, axis=0) / len(excesses) ** 0.5, 0))
