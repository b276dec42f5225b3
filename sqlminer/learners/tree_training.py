"""Trains one tree: profile, stage, grow, count every row, prune, publish."""

from collections.abc import Mapping
from dataclasses import replace

from sqlminer.counting.kernel import Kernel
from sqlminer.counting.statistics import statistics_for
from sqlminer.data.dataset import Dataset
from sqlminer.data.draws import fold_number
from sqlminer.data.profile import profile_features
from sqlminer.data.staging import stage
from sqlminer.engines.workspace import Workspace
from sqlminer.learners import tree_pruning
from sqlminer.learners.fitted import Fit
from sqlminer.learners.options import TreeOptions
from sqlminer.learners.tree_figures import finished_tree
from sqlminer.learners.tree_notes import describe_training
from sqlminer.learners.tree_plan import Recipe, make_plan
from sqlminer.learners.tree_validation import validate_on
from sqlminer.learners.validation_source import open_validation
from sqlminer.trees.error_based import collapse, prune_by_error
from sqlminer.trees.grower import grow
from sqlminer.trees.nodes import Node
from sqlminer.trees.tally import Tally, tally


def fit_tree(space: Workspace, data: Dataset, options: TreeOptions, recipe: Recipe) -> Fit:
    plan, target = make_plan(data, options, recipe), data.target
    given = options.validation
    other_rows = None if given is None else open_validation(space, data, given)
    sampled = plan.sample.take(space, data)
    profile = profile_features(space, data, sampled, recipe.binning)
    statistics = statistics_for(data, plan.sample, weighted=recipe.fractional)
    carried = statistics.columns | ({"fold": fold_number(plan.folds)} if plan.folds else {})
    kernel = Kernel(space, stage(space, sampled, profile.bins, carried), statistics)
    search = recipe.search(profile.bins, statistics, plan.limits)
    growth = grow(kernel, kernel.count_roots(plan.folds), search, recipe.criterion, plan.limits)
    root = growth.roots[0]

    space.engine.progress.step("Pruning")
    if plan.prune == "error_based":
        prune_by_error(root, kernel, options.confidence_factor)
    elif plan.prune == "none" and recipe.always_collapse:
        collapse(root)
    space.engine.progress.step("Counting every row")
    counted = tally(space, root, profile.bins, target, data.units, data.training)
    if options.min_leaf_rows and not plan.sample.is_whole and not recipe.fractional:
        _enforce_leaf_size(root, counted, options.min_leaf_rows)

    validation = None
    if other_rows:
        validation = validate_on(space, other_rows, root, profile.bins, data)
    elif plan.folds:
        validation = tree_pruning.by_folds(kernel, growth.roots[1:], counted[root])
    elif plan.holds_apart:
        validation = tree_pruning.by_rows_apart(statistics, growth, counted, target)
    path = tree_pruning.prune(root, target, plan.prune, counted[root], validation, options.alpha)

    tree, fit = finished_tree(
        space, data, root, profile.bins, counted, recipe.criterion, growth.top, profile
    )
    sampled_rows = int(statistics.sampled_rows(growth.top.node_sums)[0])
    notes = describe_training(tree, data, options, plan, growth, sampled_rows)
    return replace(fit, notes=fit.notes + notes, path=path)


def _enforce_leaf_size(root: Node, counted: Mapping[Node, Tally], min_rows: int) -> None:
    """A sample only estimates a leaf's rows. Now that they are counted, the limit is kept exactly."""
    for node in root.walk():
        if sum(counted[child].rows.sum() >= min_rows for child in node.children) < 2:
            node.make_leaf()
