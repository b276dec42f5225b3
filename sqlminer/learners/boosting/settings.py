"""Settles what boosting's options leave open."""

from dataclasses import dataclass, replace

import numpy as np

from sqlminer.data import budget
from sqlminer.data.dataset import Dataset
from sqlminer.errors import OptionError
from sqlminer.learners.boosting.losses import Loss
from sqlminer.learners.boosting.samples import MANY_OUTPUTS
from sqlminer.learners.ensemble_parts import member_limits
from sqlminer.learners.options import BoostingOptions
from sqlminer.trees.grower import GrowthLimits

# A level costs one statement however many leaves it has, so a few large trees are the cheapest.
DEFAULT_TREES, _DEPTH, _LEAVES = 50, 9, 108
_TOTAL_RATE = 11.0
_L2 = 1.0
_MIN_LEAF_ROWS = 5
_LEVELS_ON_TRUST = 3


@dataclass(frozen=True)
class Settings:
    trees: int
    learning_rate: float
    l2: float
    min_leaf_rows: int
    limits: GrowthLimits
    shrinks: bool
    """Whether a split's step shrinks with its gain above chance."""
    has_main_effects: bool
    sets_rows_apart: bool


def settle(data: Dataset, options: BoostingOptions, loss: Loss, rows: int) -> Settings:
    trees = options.trees or DEFAULT_TREES
    # A handful of rows could otherwise not be split at all.
    min_leaf_rows = options.min_leaf_rows or int(np.clip(rows // 12, 1, _MIN_LEAF_ROWS))
    limits = member_limits(options, _DEPTH, _LEAVES, min_leaf_rows)
    return Settings(
        trees=trees,
        learning_rate=options.learning_rate or learning_rate_for(trees),
        l2=_L2 if options.l2 is None else options.l2,
        min_leaf_rows=min_leaf_rows,
        limits=replace(limits, levels_on_trust=_LEVELS_ON_TRUST),
        shrinks=options.l2 is None and not options.exact,
        has_main_effects=_has_main_effects(options, loss),
        sets_rows_apart=_sets_rows_apart(options, trees, rows),
    )


def learning_rate_for(trees: float) -> float:
    return float(np.clip(_TOTAL_RATE / trees, 0.05, 0.5))


def _has_main_effects(options: BoostingOptions, loss: Loss) -> bool:
    is_possible = loss.is_smooth and loss.outputs <= MANY_OUTPUTS
    if options.main_effects and not is_possible:
        raise OptionError(
            f"main_effects needs a smooth loss and at most {MANY_OUTPUTS} classes. Drop it."
        )
    if options.main_effects is not None:
        return options.main_effects
    # A user who shapes the trees gets a model of those trees alone.
    shapes = options.max_depth, options.max_leaves, options.min_leaf_rows, options.min_gain
    return is_possible and not (any(shapes) or options.min_split_rows > 2 or options.exact)


def _sets_rows_apart(options: BoostingOptions, trees: int, rows: int) -> bool:
    if options.validation is not None or options.early_stopping is False:
        return False
    if options.early_stopping and rows < budget.MIN_ROWS_TO_VALIDATE:
        raise OptionError(
            f"Early stopping needs {budget.MIN_ROWS_TO_VALIDATE} rows. Drop it, or give validation rows."
        )
    could_stop = trees > options.patience and options.target_loss is None
    return bool(options.early_stopping) or (could_stop and rows >= budget.MIN_ROWS_TO_VALIDATE)
