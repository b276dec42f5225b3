"""Bagging and random forests: trees on bootstraps, many of them counted in each scan.

A bootstrap is a Poisson weight hashed from the row and the tree, so no table is copied for it.
"""

import math
from dataclasses import replace
from itertools import accumulate

import numpy as np

from sqlminer.counting.histograms import Histograms
from sqlminer.counting.kernel import Kernel
from sqlminer.counting.statistics import Floats, statistics_for
from sqlminer.data import budget
from sqlminer.data.dataset import Dataset
from sqlminer.data.staging import restage, stage
from sqlminer.data.target import require_classes
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import OptionError
from sqlminer.learners import ensemble_parts as parts
from sqlminer.learners.c45 import c45_recipe
from sqlminer.learners.cart import cart_recipe
from sqlminer.learners.column_draws import plan_draws
from sqlminer.learners.fitted import Fit
from sqlminer.learners.id3 import id3_recipe
from sqlminer.learners.options import (
    BaggingOptions,
    C45Options,
    ForestOptions,
    GrowthOptions,
    VotingOptions,
)
from sqlminer.learners.tree_plan import Recipe, affordable_ranges, check_criterion
from sqlminer.models.ensemble import Ensemble, scored_classes
from sqlminer.models.tree import TreeNode
from sqlminer.sql import expressions as sql
from sqlminer.sql.arithmetic import random_bits
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.trees.binary_search import BinarySearch
from sqlminer.trees.chance import ManyCategoryChance, chance_under
from sqlminer.trees.grower import grow
from sqlminer.trees.members import leaf_values, publish_member, split_gains
from sqlminer.trees.nodes import Node

_RECIPES = {"cart": cart_recipe, "c45": c45_recipe, "id3": id3_recipe}
# The view of a larger forest would take more than a few seconds to plan.
_TREES, _DEPTH, _LEAVES = 24, 24, 1_250
# Small trees are cheap, so more of them are grown until the forest has this many leaves.
_MOST_TREES, _LEAST_LEAVES = 100, 14_000
_RANGES = 63
_TREES_PER_DRAW = 5
_MOST_COPIES = 7
# On fewer rows a bootstrap could come out empty.
_MIN_BOOTSTRAP_ROWS = 30
# These bound the trees that grow together, and so the memory of the engine and of Python.
_PLACED_ROWS = 4_000_000
_OPEN_LEAVES = 32_000
_OPEN_CELLS = 200_000_000
_CHANCES = 2**32


def fit_bagging(space: Workspace, data: Dataset, options: BaggingOptions) -> Fit:
    if options.base != "cart":
        require_classes(data.target, options.base, "Use base='cart'")
    return _fit(space, data, options, options.base, 1.0)


def fit_random_forest(space: Workspace, data: Dataset, options: ForestOptions) -> Fit:
    return _fit(
        space, data, options, "cart", options.column_share or (0.3 if data.target.classes else 0.7)
    )


def _fit(
    space: Workspace, data: Dataset, options: VotingOptions, base: str, column_share: float
) -> Fit:
    check_criterion(data, options)
    if options.voting == "majority" and not data.target.classes:
        raise OptionError("voting='majority' needs classes. Drop it: numbers are averaged.")
    recipe = _recipe(data, options, base)
    limits = parts.member_limits(options, _DEPTH, _LEAVES, recipe.min_leaf_rows)
    rows = budget.rows_for_a_member(min(limits.max_leaves, 2**limits.max_depth))
    pool = parts.draw_pool(
        space, data, options, recipe.binning, budget.forest_pool_rows(data.rows, rows)
    )
    bins, target = pool.profile.bins, data.target
    features = tuple(each.feature for each in bins)
    if not bins:
        start = (
            parts.priors_of(data)[scored_classes(target)]
            if target.classes
            else parts.baseline_of(space, data)
        )
        model = Ensemble(
            target, (), (), tuple(map(float, start)), "shares" if target.classes else "number"
        )
        return parts.finish(space, data, pool, model, [], [])

    statistics = statistics_for(data, pool.sample, weighted=True)
    staged = stage(space, pool.rows, bins, statistics.columns | {"identity": parts.identity()})
    statistics = replace(
        statistics, rates=np.ones(statistics.classes)
    )  # limits are in a tree's own rows
    draws = plan_draws(space, data, options, staged, statistics, recipe.criterion)

    takes_all = options.sample == "all" or options.exact
    rate = options.row_share or (1.0 if takes_all else min(1.0, rows / pool.size))
    rate = max(rate, min(1.0, _MIN_BOOTSTRAP_ROWS / pool.size))
    cutoffs = _poisson_cutoffs(rate)
    if pool.size < _MIN_BOOTSTRAP_ROWS:
        cutoffs = [0, *cutoffs[:-1]]  # every row is in at least once
    leaves = min(limits.max_leaves, 2**limits.max_depth, pool.size)
    cells = statistics.classes * sum(each.size for each in bins) * min(draws.count / len(bins), 1)
    open_leaves = min(_OPEN_LEAVES, _OPEN_CELLS / cells)
    together = max(1, int(min(_PLACED_ROWS / (rate * pool.size), open_leaves / leaves)))
    together = together if draws.takes_all else min(together, _TREES_PER_DRAW)

    def estimate(totals: Floats) -> Floats:
        if not target.classes:
            return np.array([totals[1] / totals[0]])
        shares = totals / totals.sum(axis=0)
        if options.voting == "majority":
            shares = np.eye(len(totals))[totals.argmax(axis=0)].T
        return np.asarray(shares[scored_classes(target)])

    members: list[tuple[TreeNode, ...]] = []
    grown: list[Node] = []
    random, trees = np.random.default_rng(options.seed), options.trees or _TREES
    while (first := len(members)) < trees:
        columns = draws.draw(random)
        with space.nested() as inner:
            own = restage(inner, staged, columns, [*statistics.columns, "identity"])
            search = recipe.search(own.bins, statistics, limits)
            if isinstance(search, BinarySearch) and column_share < 1:
                search = replace(search, column_share=column_share, random=random)
            if isinstance(search, BinarySearch) and not options.exact:
                chance = ManyCategoryChance(chance_under(statistics, recipe.criterion))
                search = replace(search, chance=chance)
            kernel = Kernel(inner, own, statistics)
            roots = _count_bootstraps(kernel, range(first, min(first + together, trees)), cutoffs)
            growth = grow(
                kernel, roots, search, recipe.criterion, limits, f"Trees from {first + 1}"
            )
        grown += growth.roots
        for tree in growth.roots:
            if not draws.takes_all:
                tree.renumber_features(columns)
            values = leaf_values(tree, estimate)
            members.append(
                publish_member(
                    tree, values, split_gains(tree, recipe.criterion), bins, target, statistics
                )
            )
        if options.trees is None and len(members) == _TREES:
            leaves = sum(len(nodes) + 1 for nodes in members) // 2
            trees = int(np.clip(_TREES * _LEAST_LEAVES // leaves, _TREES, _MOST_TREES))

    # A row's group would be in the bootstrap even when the row is not.
    has_strangers = cutoffs[0] > 0 and not options.group

    def is_out(tree: int) -> Expr:
        return sql.greater(sql.number(cutoffs[0]), _chance(parts.identity(), sql.number(tree)))

    start = (data.units.centre,) * len(members[0][0].values)
    model = Ensemble(
        target, features, tuple(members), start, "shares" if target.classes else "number", trees
    )
    return parts.finish(
        space, data, pool, model, draws.notes, grown, is_out if has_strangers else None
    )


def _count_bootstraps(kernel: Kernel, trees: range, cutoffs: list[int]) -> Histograms:
    placement = render(
        "ensembles/bootstrap",
        staged=kernel.staged,
        measures=kernel.statistics.measures,
        has_label=kernel.statistics.has_classes,
        first=trees.start,
        trees=render("each_number", name="tree", start=trees.start, end=trees.stop),
        chance=_chance(sql.column("identity"), sql.column("tree")),
        cutoffs=cutoffs,
    )
    return kernel.start(placement, len(trees))


def _recipe(data: Dataset, options: VotingOptions, base: str) -> Recipe:
    """Members are not pruned, and send a missing value down one branch."""
    shared = {name: getattr(options, name) for name in GrowthOptions.__struct_fields__}
    if not options.exact and base != "id3":
        shared["max_bins"] = options.max_bins or min(_RANGES, affordable_ranges(data))
    return _RECIPES[base](data, C45Options(**shared, prune="none", missing="branch"))


def _chance(row: Expr, tree: Expr) -> Expr:
    """A whole number below _CHANCES."""
    return sql.cast(random_bits([row, sql.cast(tree, "BIGINT")], 32), "BIGINT")


def _poisson_cutoffs(rate: float) -> list[int]:
    """A row has one copy for each cutoff that its chance reaches."""
    shares = (
        math.exp(-rate) * rate**copies / math.factorial(copies) for copies in range(_MOST_COPIES)
    )
    return [round(below * _CHANCES) for below in accumulate(shares)]
