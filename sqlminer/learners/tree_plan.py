"""Settles what a tree learner's options leave open."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sqlminer.counting.statistics import Statistics
from sqlminer.data.bins import Bins
from sqlminer.data.budget import MIN_ROWS_TO_VALIDATE
from sqlminer.data.dataset import Dataset
from sqlminer.data.groups import Groups
from sqlminer.data.profile import Binning
from sqlminer.data.sampling import Sample, stratified
from sqlminer.data.target import require_classes
from sqlminer.learners.options import (
    MAX_DEPTH,
    MAX_LEAVES,
    BinOptions,
    GrowthOptions,
    Pruning,
    TreeOptions,
)
from sqlminer.trees.criteria import Criterion
from sqlminer.trees.grower import GrowthLimits, Search

MULTIWAY_LEAVES = 256  # room for a branch for every category that is kept

_TEN_FOLD_ROWS = 5_000
# Enough to choose among the trees of a pruning path: in all, and outside the largest class.
_ROWS_TO_JUDGE, _MINORITY_ROWS_TO_JUDGE = 20_000, 1_000
_RARE_SHARE = 0.2
_MOST_HELD_APART_PER_CLASS = 100_000
_MOST_CATEGORIES = 1022
_MOST_RANGES = 26_000


@dataclass(frozen=True)
class Recipe:
    """What sets one tree learner apart from the others."""

    search: Callable[[list[Bins], Statistics, GrowthLimits], Search]
    criterion: Criterion
    binning: Binning
    prune: Pruning = "cost_complexity"
    default_leaves: int = 64
    min_leaf_rows: int = 1
    max_depth: int = MAX_DEPTH
    fractional: bool = False
    always_collapse: bool = False
    limits_every_leaf: bool = True
    """Otherwise `min_leaf_rows` holds for two branches of each split."""


@dataclass(frozen=True)
class Plan:
    limits: GrowthLimits
    prune: Pruning
    rows: int
    """The size of sample that was asked for."""
    sample: Sample
    folds: int = 0
    folds_run: int = 0
    """The first few folds, which get a tree and judge the pruning."""
    holds_apart: bool = False
    """The rows outside the sample judge the pruning."""


def binning_for(
    data: Dataset, options: BinOptions, ranges: int | None = None, *, multiway: bool = False
) -> Binning:
    if options.exact:
        return Binning(None, None)
    ranges = options.max_bins or ranges or affordable_ranges(data)
    return Binning(ranges, max(ranges, MULTIWAY_LEAVES - 2 if multiway else _MOST_CATEGORIES))


def affordable_ranges(data: Dataset) -> int:
    """A level's histograms grow with columns times ranges. With missing, these fill whole bits."""
    return next((n for n in (255, 127, 63, 31) if n * len(data.candidates) <= _MOST_RANGES), 15)


def make_plan(
    data: Dataset, options: TreeOptions, recipe: Recipe, rows: int, groups: Groups | None
) -> Plan:
    """`rows` is the size of the sample, and the limits are of each group's tree."""
    _check_task(data, options)
    trees = len(groups.names) if groups else 1
    limits = GrowthLimits(
        max_depth=min(options.max_depth or MAX_DEPTH, recipe.max_depth),
        max_leaves=min(leaf_cap(options, recipe), MAX_LEAVES // trees),
        min_split_rows=max(options.min_split_rows, 2 * recipe.min_leaf_rows),
        min_gain=options.min_gain,
        max_purity=options.max_purity,
    )
    prune = _pruning(data, options, recipe)
    sample = stratified(data.class_rows, rows)
    judged_elsewhere = options.validation is not None or options.alpha is not None
    if prune in ("error_based", "none") or judged_elsewhere:
        return Plan(limits, prune, rows, sample)
    if prune == "reduced_error":
        apart = np.minimum(1 / 3, trees * _MOST_HELD_APART_PER_CLASS / data.class_rows)
        return Plan(
            limits, prune, rows, stratified(data.class_rows, rows, 1 - apart), holds_apart=True
        )
    spare = (1 - sample.rates) * data.class_rows
    if (spare >= np.minimum(_ROWS_TO_JUDGE, data.class_rows / 5)).all():
        return Plan(limits, prune, rows, sample, holds_apart=True)
    folds = min(10, rows) if rows <= _TEN_FOLD_ROWS else 5
    run = folds if options.exact else _folds_to_run(data, sample, folds, trees)
    return Plan(limits, prune, rows, sample, folds, run)


def _folds_to_run(data: Dataset, sample: Sample, folds: int, trees: int) -> int:
    sizes = sample.rates * data.class_rows / trees
    share = _ROWS_TO_JUDGE / sizes.sum()
    if len(sizes) > 1:
        share = max(share, _MINORITY_ROWS_TO_JUDGE / (sizes.sum() - sizes.max()))
    return min(math.ceil(folds * share), folds)


def leaf_cap(options: TreeOptions, recipe: Recipe) -> int:
    return options.max_leaves or (MAX_LEAVES if options.max_depth else recipe.default_leaves)


def must_beat_chance(options: TreeOptions) -> bool:
    """`exact` and `prune="none"` ask for the textbook tree."""
    return not options.exact and options.prune != "none"


def serves_rare_class(data: Dataset, options: TreeOptions) -> bool:
    """Gini barely tells a rate of 1% from one of 5%, and such rates are what ranks a rare class."""
    if not data.target.classes or not must_beat_chance(options):
        return False
    weights = np.multiply(data.class_sizes, data.target.class_weights)
    return bool(weights.min() < _RARE_SHARE * weights.sum())


def _pruning(data: Dataset, options: TreeOptions, recipe: Recipe) -> Pruning:
    if options.validation is not None or options.alpha is not None:
        return options.prune or "cost_complexity"
    if options.prune is None and data.rows < MIN_ROWS_TO_VALIDATE and data.target.classes:
        return "error_based"
    prune = options.prune or recipe.prune
    # With one row in every class, no row can be set aside.
    return "none" if data.class_rows.max() < 2 and prune != "error_based" else prune


def _check_task(data: Dataset, options: TreeOptions) -> None:
    check_criterion(data, options)
    asked = {
        "prune='error_based'": options.prune == "error_based",
        "max_purity": options.max_purity < 1,
    }
    for option, is_set in asked.items():
        if is_set:
            require_classes(data.target, option, "Drop the option")


def check_criterion(data: Dataset, options: GrowthOptions) -> None:
    if options.criterion is not None:
        require_classes(data.target, f"criterion={options.criterion!r}", "Drop the option")
