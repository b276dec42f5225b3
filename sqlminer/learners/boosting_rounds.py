"""How many trees boosting grows, on how many rows, and the growing of each."""

import math
from dataclasses import dataclass

import numpy as np

from sqlminer.counting.kernel import Kernel
from sqlminer.data.dataset import Dataset
from sqlminer.engines.workspace import Workspace
from sqlminer.learners import ensemble_parts as parts
from sqlminer.learners.boosting_state import BoostingState
from sqlminer.learners.column_draws import plan_draws
from sqlminer.learners.options import BoostingOptions
from sqlminer.trees.binary_search import BinarySearch
from sqlminer.trees.chance import Chance
from sqlminer.trees.criteria import newton
from sqlminer.trees.grower import GrowthLimits, Search, grow
from sqlminer.trees.lookahead import hidden_root, starting_at
from sqlminer.trees.nodes import Node

# For a million rows. Larger tables can afford up to three times as much.
_POOL_ROWS = 300_000
_TREES = 24
_ROWS_PER_TREE = 52_000
_MIN_ROWS_PER_TREE = 30
_STRONG_L2 = 100.0  # long steps would otherwise fit the noise of small leaves

_LOOKAHEAD_ROWS = 16_000
_LOOKAHEAD_FEATURES = 20
_TREES_BETWEEN_LOOKAHEADS = 4


@dataclass(frozen=True)
class Settings:
    trees: int
    learning_rate: float
    l2: float
    row_share: float
    min_leaf_rows: int
    limits: GrowthLimits
    lookahead_share: float | None
    """Set on large tables, whose few trees must each count."""


def pool_rows(data: Dataset) -> int:
    return int(_POOL_ROWS * parts.work_factor(data))


def settle(data: Dataset, options: BoostingOptions, rows: int) -> Settings:
    """Each level of a tree costs a query, so a large table gets fewer and stronger trees."""
    is_large, growth = not data.is_small, parts.work_factor(data) ** 0.5
    trees = options.trees or (round(_TREES * growth) if is_large else 100)
    min_leaf_rows = options.min_leaf_rows or int(np.clip(rows // 12, 1, 20))
    share = 1.0 if options.sample == "all" or options.exact else _ROWS_PER_TREE * growth / rows
    share = options.row_share or share
    depth, leaves = (5 if growth > 1.3 else 4, 31) if is_large else (8, 31)
    return Settings(
        trees=trees,
        learning_rate=options.learning_rate or float(np.clip(10 / trees, 0.05, 0.5)),
        l2=(_STRONG_L2 if is_large else 1.0) if options.l2 is None else options.l2,
        row_share=min(1.0, max(share, _MIN_ROWS_PER_TREE / rows)),
        min_leaf_rows=min_leaf_rows,
        limits=parts.member_limits(options, depth, leaves, min_leaf_rows),
        lookahead_share=_LOOKAHEAD_ROWS / rows if is_large and not options.exact else None,
    )


class RoundGrower:
    def __init__(
        self,
        space: Workspace,
        data: Dataset,
        state: BoostingState,
        settings: Settings,
        options: BoostingOptions,
        noise: float,
    ) -> None:
        self._space, self._state, self._settings, self._options = space, state, settings, options
        self._random = np.random.default_rng(options.seed)
        self._next_lookahead = 1
        self.draws = plan_draws(
            space,
            data,
            options,
            state.staged,
            state.statistics,
            newton(settings.l2),
            _chance(noise),
            lambda kernel: kernel.start(state.placement(0, 1.0), 1),
        )

    def next_tree(self, number: int, noise: float) -> Node:
        state, settings = self._state, self._settings
        drawn = self.draws.draw(self._random)
        count = math.ceil(self._options.column_share * len(drawn))
        columns = sorted(self._random.permutation(drawn)[:count].tolist())
        staged, criterion = state.staged.only(columns), newton(settings.l2)
        chance = _chance(noise) if settings.lookahead_share else None
        greedy = BinarySearch(
            staged.bins, state.statistics, criterion, settings.min_leaf_rows, chance
        )
        with self._space.nested() as inner:
            kernel = Kernel(inner, staged, state.statistics)
            first = self._look_ahead(kernel, greedy, number)
            level = kernel.start(state.placement(number, settings.row_share), 1)
            search: Search = greedy if first is None else starting_at(first, level, greedy)
            root = grow(
                kernel, level, search, criterion, settings.limits, f"Tree {number + 1}"
            ).roots[0]
        root.renumber_features(columns)
        return root

    def _look_ahead(self, kernel: Kernel, search: BinarySearch, number: int) -> int | None:
        """Again for the next tree while it finds something, and otherwise only now and then."""
        share = self._settings.lookahead_share
        if share is None or number < self._next_lookahead or self._settings.limits.max_depth < 2:
            return None
        features = self._random.permutation(len(search.bins))[:_LOOKAHEAD_FEATURES].tolist()
        found = hidden_root(
            kernel, kernel.start(self._state.placement(number, share), 1), search, features
        )
        self._next_lookahead = number + (_TREES_BETWEEN_LOOKAHEADS if found is None else 1)
        return found


def _chance(noise: float) -> Chance:
    return Chance(lambda sums: np.full(sums.shape[1], noise))
