"""How many rows choose a tree's splits: as many as can still change its quality."""

import math

import numpy as np

from sqlminer.data.budget import first_tree_rows, is_worth_regrowing, rows_needed
from sqlminer.data.dataset import Dataset
from sqlminer.data.profile import Profile
from sqlminer.data.sampling import stratified
from sqlminer.engines.workspace import Workspace
from sqlminer.learners.options import BinOptions, TreeOptions
from sqlminer.learners.rare_bins import rows_for_rare_bins
from sqlminer.learners.tree_growth import Grown
from sqlminer.learners.tree_plan import Recipe, leaf_cap
from sqlminer.trees.chance import best_cut_gain, chance_under

_STEP = 1.1
_USUAL_RANGES = 255


def first_rows(data: Dataset, options: TreeOptions, recipe: Recipe) -> int:
    if options.by is not None:
        return data.rows  # a sample would leave a small group nothing to learn from
    leaves = min(leaf_cap(options, recipe), 2 ** (options.max_depth or recipe.max_depth))
    return options.sample_rows(data.rows, first_tree_rows(data.rows, leaves))


def more_rows(
    space: Workspace,
    data: Dataset,
    options: BinOptions,
    recipe: Recipe,
    profile: Profile,
    grown: Grown,
) -> int | None:
    """The size of a larger sample, if the tree that was grown shows a need for one."""
    rows = grown.plan.rows
    if options.sample not in (None, "auto") or rows >= data.rows:
        return None
    needed = max(_rows_for_splits(data, grown, recipe), rows_for_rare_bins(space, data, profile))
    return min(needed, data.rows) if is_worth_regrowing(rows, needed) else None


def _rows_for_splits(data: Dataset, grown: Grown, recipe: Recipe) -> int:
    """Leaves get their figures from all rows, so a sample's noise costs only in the choice of splits."""
    statistics, criterion, root = grown.kernel.statistics, recipe.criterion, grown.root
    leaves = np.stack([leaf.totals for leaf in root.leaves()], axis=1)
    at_root = float(criterion(root.totals))
    if statistics.has_classes:
        loss = float(criterion(np.diag(root.totals)).sum()) - at_root
    else:
        loss = float(statistics.squares(grown.top.node_sums)[0]) - at_root
    removed = float(criterion(leaves).sum()) - at_root
    left = loss - removed
    if left <= 1e-9 * loss or loss <= 0:
        return 0
    at_random = float(chance_under(statistics, criterion).noise(grown.top.node_sums)[0])
    noise = (
        float(best_cut_gain(np.array(_USUAL_RANGES))) * leaves.shape[1] * at_random * left / loss
    )
    by_chance = sum(node.chance for node in root.walk() if node.children)
    signal = max(removed - max(noise, by_chance), noise)
    # Most noise comes from the rare classes, and none of it goes once a class is sampled whole.
    parts = 1 - np.array(data.class_shares) if statistics.has_classes else np.ones(1)
    noise /= parts @ (1 / statistics.rates)
    rows = grown.plan.rows
    while rows < data.rows:
        avoidable = noise * parts @ (1 / stratified(data.class_rows, rows).rates - 1)
        if rows_needed(rows, avoidable, signal, left) <= rows:
            break
        rows = math.ceil(rows * _STEP)
    return rows
