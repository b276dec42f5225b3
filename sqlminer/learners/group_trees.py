"""Trains a tree for each group. They grow in the same queries, and are pruned each on its own.

The result is one tree whose root has a branch for each group, so it scores and reads as any other.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from sqlminer.counting.histograms import Histograms
from sqlminer.counting.kernel import Kernel
from sqlminer.counting.splits import Split
from sqlminer.counting.statistics import statistics_for
from sqlminer.data.bins import Categories
from sqlminer.data.dataset import Dataset
from sqlminer.data.draws import SMALL_TABLE_ROWS
from sqlminer.data.groups import Group, Groups, count_groups, find_groups, group_number
from sqlminer.data.profile import profile_features
from sqlminer.data.sampling import Sample
from sqlminer.data.staging import stage
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import DataError
from sqlminer.learners import tree_pruning
from sqlminer.learners.fitted import Fit
from sqlminer.learners.options import MAX_LEAVES, TreeOptions
from sqlminer.learners.tree_figures import finished_tree
from sqlminer.learners.tree_plan import Plan, Recipe, make_plan
from sqlminer.learners.tree_pruning import Trial, Validation
from sqlminer.learners.tree_validation import validate_on
from sqlminer.learners.validation_source import open_validation
from sqlminer.sql import expressions as sql
from sqlminer.sql.templates import render
from sqlminer.trees.error_based import collapse, prune_by_error
from sqlminer.trees.grower import Growth, grow
from sqlminer.trees.nodes import Node
from sqlminer.trees.tally import Tally, tally


@dataclass(frozen=True)
class _Grown:
    kernel: Kernel
    growth: Growth
    """The roots of the groups, and then those of their folds."""
    level: Histograms
    """Of those roots."""
    roots: list[Node]
    """Of the groups."""


def fit_group_trees(
    space: Workspace,
    data: Dataset,
    options: TreeOptions,
    recipe_for: Callable[[Dataset, Any], Recipe],
) -> Fit:
    groups, target = find_groups(space.engine, data, options.by or ""), data.target
    recipe = recipe_for(groups.others, options)
    plan = _plan(data, options, recipe, len(groups.names))
    given = options.validation
    other_rows = None if given is None else open_validation(space, data, given)
    sampled = plan.sample.take(space, data)
    profile = profile_features(space, groups.others, sampled, recipe.binning)
    own_bins = Categories(groups.feature, tuple(name for name in groups.names if name is not None))
    bins = [*profile.bins, own_bins]

    # A root must have rows, in every fold. A group of one row is a leaf anyway.
    sizes = count_groups(space.engine, groups.feature, sampled)
    members = [name for name in groups.names if sizes.get(name, 0) >= 2]
    if not members:
        raise DataError(
            f"No group of {groups.feature.column!r} has rows to learn from. Merge them."
        )
    statistics = statistics_for(data, plan.sample, weighted=recipe.fractional)
    member = group_number(groups.feature, members, sampled.inputs[groups.feature.column])
    added = {"member": member}
    if plan.folds:
        stratify = bool(target.classes)
        added["fold"] = render("fold_in_group", member=member, folds=plan.folds, stratify=stratify)
    columns = [*sampled.columns, *(sql.alias(value, name) for name, value in added.items())]
    has_root = sql.negation(sql.is_null(member))
    rows = sampled.with_query(
        render("select", columns=columns, query=sampled.query, where=has_root)
    )
    carried = statistics.columns | {name: sql.column(name) for name in added}
    kernel = Kernel(space, stage(space, rows, bins, carried), statistics)
    top = kernel.count_roots()
    grown = _grow(kernel, recipe, plan, len(members))
    root = _joined(groups, len(profile.bins), dict(zip(members, grown.roots, strict=True)))

    space.engine.progress.step("Pruning")
    _prune_by_own_errors(space, grown, plan, options, recipe)
    counted = tally(space, root, bins, target, data.units, data.training)
    judged = validate_on(space, other_rows, root, bins, data) if other_rows else None
    validations = _validations(grown, plan, counted, judged, data)
    for own, validation in zip(grown.roots, validations, strict=True):
        tree_pruning.prune(own, target, plan.prune, counted[own], validation, options.alpha)

    _, fit = finished_tree(space, data, root, bins, counted, recipe.criterion, top, profile)
    note = (
        f"One tree for each of the {len(groups.names):,} groups of {groups.feature.column}. A new "
        f"group gets the overall {'class shares' if target.classes else 'mean'}."
    )
    return replace(fit, notes=[*fit.notes, note])


def _plan(data: Dataset, options: TreeOptions, recipe: Recipe, groups: int) -> Plan:
    """A sample of the whole table would leave a small group nothing to learn from, or to prune on."""
    everything = options if options.exact else msgspec.structs.replace(options, sample="all")
    plan = make_plan(data, everything, recipe)
    limits = replace(plan.limits, max_leaves=min(plan.limits.max_leaves, MAX_LEAVES // groups))
    if not plan.holds_apart:
        return replace(plan, limits=limits)
    kept = 2 / 3 if data.rows <= SMALL_TABLE_ROWS else 4 / 5
    return replace(plan, limits=limits, sample=Sample(np.full(len(data.class_rows), kept)))


def _grow(kernel: Kernel, recipe: Recipe, plan: Plan, groups: int) -> _Grown:
    staged = kernel.staged
    placement = render(
        "place_by_group",
        staged=staged.table,
        words=range(staged.words),
        carried=list(kernel.statistics.columns),
        groups=groups,
        folds=plan.folds,
    )
    level = kernel.start(placement, groups * (1 + plan.folds))
    search = recipe.search(staged.bins, kernel.statistics, plan.limits)
    growth = grow(kernel, level, search, recipe.criterion, plan.limits, "The groups' trees")
    return _Grown(kernel, growth, level, growth.roots[:groups])


def _joined(groups: Groups, feature: int, roots: Mapping[Group, Node]) -> Node:
    """The last branch, which no training row takes, is for new groups."""
    totals = np.sum([root.totals for root in roots.values()], axis=0)
    children = [roots.get(name) or Node(totals * 0, 0) for name in groups.names]
    children.append(Node(totals * 0, 0))
    known = len(groups.names) - (None in groups.names)
    slots = (known, *range(known), len(children) - 1)
    rows = sum(root.rows for root in roots.values())
    return Node(totals, rows, Split(feature, None, slots, len(children)), children)


def _prune_by_own_errors(
    space: Workspace, grown: _Grown, plan: Plan, options: TreeOptions, recipe: Recipe
) -> None:
    staged = grown.kernel.staged
    for number, root in enumerate(grown.roots):
        if plan.prune == "error_based" and root.children:
            is_own = sql.equals(sql.column("member"), sql.number(number))
            with space.nested() as inner:
                table = inner.store(render("select", table=staged.table, where=is_own))
                kernel = Kernel(inner, replace(staged, table=table), grown.kernel.statistics)
                prune_by_error(root, kernel, options.confidence_factor)
        elif plan.prune == "none" and recipe.always_collapse:
            collapse(root)


def _validations(
    grown: _Grown,
    plan: Plan,
    counted: Mapping[Node, Tally],
    given: Validation | None,
    data: Dataset,
) -> Sequence[Validation | None]:
    """What judges each group's tree."""
    roots, folds = grown.roots, plan.folds
    if given:
        return [replace(given, trials=[Trial(root, given.trials[0].judged)]) for root in roots]
    if folds:
        trials = tree_pruning.by_folds(
            grown.kernel, grown.growth.roots[len(roots) :], counted[roots[0]]
        ).trials
        return [
            Validation(trials[number * folds : (number + 1) * folds], counted[root].mean_square())
            for number, root in enumerate(roots)
        ]
    if plan.holds_apart:
        growths = (
            replace(grown.growth, roots=[root], top=grown.level.part(number, number + 1))
            for number, root in enumerate(roots)
        )
        statistics = grown.kernel.statistics
        return [tree_pruning.by_rows_apart(statistics, g, counted, data.target) for g in growths]
    return [None] * len(roots)
