"""Trains one tree, or one for each group: profile, stage, grow, count every row, prune, publish."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from sqlminer.data.dataset import Dataset
from sqlminer.data.groups import find_groups
from sqlminer.data.profile import profile_features
from sqlminer.engines.workspace import Workspace
from sqlminer.learners import tree_pruning, tree_sample
from sqlminer.learners.fitted import Fit
from sqlminer.learners.options import TreeOptions
from sqlminer.learners.tree_figures import finished_tree
from sqlminer.learners.tree_growth import Grown, grow_trees
from sqlminer.learners.tree_notes import describe_groups, describe_training
from sqlminer.learners.tree_plan import Recipe, make_plan, serves_rare_class
from sqlminer.learners.tree_validation import validations_of
from sqlminer.learners.validation_source import open_validation
from sqlminer.trees.error_based import collapse, prune_by_error
from sqlminer.trees.nodes import Node, recount
from sqlminer.trees.tally import Tally, tally


def fit_tree(
    recipe_for: Callable[[Dataset, Any], Recipe],
    space: Workspace,
    data: Dataset,
    options: TreeOptions,
) -> Fit:
    groups = None if options.by is None else find_groups(space.engine, data, options.by)
    learned = groups.others if groups else data
    recipe, target = recipe_for(learned, options), data.target
    plan = make_plan(data, options, recipe, tree_sample.first_rows(data, options, recipe), groups)
    given = options.validation
    other_rows = None if given is None else open_validation(space, data, given)
    sampled = plan.sample.take(space, data)
    profile = profile_features(space, learned, sampled, recipe.binning)
    grown = grow_trees(space, data, sampled, profile.bins, recipe, plan, groups)
    while rows := tree_sample.more_rows(space, data, options, recipe, profile, grown):
        plan = make_plan(data, options, recipe, rows, groups)
        sampled = plan.sample.take(space, data)
        grown = grow_trees(space, data, sampled, profile.bins, recipe, plan, groups)

    space.engine.progress.step("Pruning")
    for number, root in enumerate(grown.roots):
        if plan.prune == "error_based" and root.children:
            with space.nested() as inner:
                prune_by_error(root, grown.kernel_of(inner, number), options.confidence_factor)
        elif plan.prune == "none" and recipe.always_collapse:
            collapse(root)
    space.engine.progress.step("Counting every row")
    counted = tally(space, grown.root, grown.bins, target, data.units, data.training)
    is_estimated = options.min_leaf_rows and not plan.sample.is_whole and not recipe.fractional
    if is_estimated and _enforce_leaf_size(space, grown, counted, recipe):
        counted = tally(space, grown.root, grown.bins, target, data.units, data.training)

    validations = validations_of(space, data, grown, counted, other_rows)
    has_rare_class = serves_rare_class(data, options)
    judge = tree_pruning.Judge(target, recipe.criterion, has_rare_class=has_rare_class)
    paths = [
        tree_pruning.prune(root, judge, plan.prune, counted[root], validation, options.alpha)
        for root, validation in zip(grown.roots, validations, strict=True)
    ]
    tree, fit = finished_tree(
        space, data, grown.root, grown.bins, counted, recipe.criterion, grown.top, profile
    )
    if groups:
        return replace(fit, notes=[*fit.notes, describe_groups(groups, target)])
    notes = describe_training(tree, data, options, plan, grown.growth, grown.sampled_rows)
    return replace(fit, notes=fit.notes + notes, path=paths[0])


def _enforce_leaf_size(
    space: Workspace, grown: Grown, counted: Mapping[Node, Tally], recipe: Recipe
) -> bool:
    """A sample only estimates a leaf's rows. Now that they are counted, the limit is kept exactly.

    Tells whether any rows have moved to other leaves.
    """
    any_moved = False
    for number, root in enumerate(grown.roots):
        has_moved = False
        for node in root.bottom_up():
            sizes = {child: counted[child].rows.sum() for child in node.children}
            large = [child for child, rows in sizes.items() if rows >= recipe.min_leaf_rows]
            has_small = any(0 < rows < recipe.min_leaf_rows for rows in sizes.values())
            if len(sizes) == 2 and len(large) == 1 and large[0].children:
                # The large side's splits are sound, and can take the small side's rows too.
                node.split, node.children, has_moved = large[0].split, large[0].children, True
            elif len(large) < 2 or (has_small and recipe.limits_every_leaf):
                node.make_leaf()
        if has_moved:
            with space.nested() as inner:
                for node, own in recount(grown.kernel_of(inner, number), [root]).items():
                    node.totals, node.rows = own.totals, own.rows
        any_moved |= has_moved
    return any_moved
