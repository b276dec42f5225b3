"""Chooses the columns that a round of boosting counts."""

import math

import numpy as np

from sqlminer.learners.options import BoostingOptions

_IDLE_ROUNDS = 3
# Trees that see different columns make different mistakes. A few columns may all be needed at once.
_SHARE, _LEAST_COLUMNS = 0.6, 8


class ActiveColumns:
    """Draws from the columns that have lately beaten chance, and a few others that take turns."""

    def __init__(self, columns: int, options: BoostingOptions) -> None:
        self._share = options.column_share
        if options.exact or options.sample == "all":
            self._share = options.column_share or 1.0
        self._idle = np.full(columns, _IDLE_ROUNDS - 1)
        self._random = np.random.default_rng(options.seed)

    def keep(self, column: int) -> None:
        self._idle[column] = 0

    def draw(self) -> list[int]:
        columns = len(self._idle)
        shuffled = self._random.permutation(columns)
        if self._share:
            return sorted(shuffled[: math.ceil(self._share * columns)].tolist())
        is_idle = self._idle[shuffled] >= _IDLE_ROUNDS
        turns = max(math.isqrt(columns) + 2, _LEAST_COLUMNS - int((~is_idle).sum()))
        candidates = self._random.permutation([*shuffled[~is_idle], *shuffled[is_idle][:turns]])
        drawn = candidates[: max(math.ceil(_SHARE * len(candidates)), _LEAST_COLUMNS)]
        self._idle[drawn] += 1
        return sorted(drawn.tolist())
