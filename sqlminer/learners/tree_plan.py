"""Settles what a tree learner's options leave open, from the size of the table."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sqlminer.counting.statistics import Statistics
from sqlminer.data.bins import Bins
from sqlminer.data.dataset import Dataset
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

TOO_FEW_TO_VALIDATE = 50
_TEN_FOLD_ROWS = 5_000
_MOST_HELD_APART_PER_CLASS = 100_000
_SAMPLE_ROWS_PER_LEAF = 750
_SAMPLE_BOUNDS = 120_000, 2_000_000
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


@dataclass(frozen=True)
class Plan:
    limits: GrowthLimits
    prune: Pruning
    sample: Sample
    folds: int = 0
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


def make_plan(data: Dataset, options: TreeOptions, recipe: Recipe) -> Plan:
    _check_task(data, options)
    limits = GrowthLimits(
        max_depth=min(options.max_depth or MAX_DEPTH, recipe.max_depth),
        max_leaves=options.max_leaves
        or (MAX_LEAVES if options.max_depth else recipe.default_leaves),
        min_split_rows=max(options.min_split_rows, 2 * recipe.min_leaf_rows),
        min_gain=options.min_gain,
        max_purity=options.max_purity,
    )
    prune = _pruning(data, options, recipe)
    budget = sample_rows(data, options, min(limits.max_leaves, 2**limits.max_depth))
    judged_elsewhere = options.validation is not None or options.alpha is not None
    if prune in ("error_based", "none") or judged_elsewhere:
        return Plan(limits, prune, stratified(data.class_rows, budget))
    is_small = data.is_small
    if prune == "cost_complexity" and budget >= data.rows and (is_small or options.exact):
        folds = min(10, data.rows) if data.rows <= _TEN_FOLD_ROWS else 5 if is_small else 3
        return Plan(limits, prune, stratified(data.class_rows, budget), folds)
    apart = np.minimum(1 / 3 if is_small else 1 / 5, _MOST_HELD_APART_PER_CLASS / data.class_rows)
    return Plan(limits, prune, stratified(data.class_rows, budget, 1 - apart), holds_apart=True)


def sample_rows(data: Dataset, options: BinOptions, leaves: float) -> int:
    """A larger tree needs more rows to choose its deep splits, and a larger table can spare more."""
    growth = min(max(1.0, data.rows / 1e6) ** 0.25, 2.0)
    usual = int(np.clip(leaves * _SAMPLE_ROWS_PER_LEAF, *_SAMPLE_BOUNDS) * growth)
    return options.sample_rows(data.rows, usual)


def _pruning(data: Dataset, options: TreeOptions, recipe: Recipe) -> Pruning:
    if options.validation is not None or options.alpha is not None:
        return options.prune or "cost_complexity"
    if options.prune is None and data.rows < TOO_FEW_TO_VALIDATE and data.target.classes:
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
