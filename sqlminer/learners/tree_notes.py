"""What a tree's summary says about how it was made."""

from sqlminer.data.dataset import Dataset
from sqlminer.data.groups import Groups
from sqlminer.data.target import Target
from sqlminer.learners.options import TreeOptions
from sqlminer.learners.tree_plan import Plan
from sqlminer.models.tree import Tree
from sqlminer.trees.grower import Growth

_BARELY_PRUNED = 0.9


def describe_training(
    tree: Tree, data: Dataset, options: TreeOptions, plan: Plan, growth: Growth, sampled: int
) -> list[str]:
    notes = []
    if not plan.sample.is_whole:
        chosen_on = (
            f"{sampled:,} rows" if options.sample == "all" else f"a sample of {sampled:,} rows"
        )
        notes.append(
            f"Splits were chosen on {chosen_on}; every leaf's figures count all {data.rows:,}."
        )
    notes.append(_pruning(data, options, plan, growth, sampled))
    barely_pruned = len(tree.leaves) >= _BARELY_PRUNED * growth.grown_leaves
    if options.max_leaves is None and growth.was_cut_short and barely_pruned:
        notes.append(
            f"The cap of {plan.limits.max_leaves:,} leaves, not pruning, ended the growth. "
            "Set max_leaves or max_depth to change it."
        )
    if tree.heights[0] == plan.limits.max_depth != options.max_depth:
        notes.append(f"Growth stopped at the limit of {plan.limits.max_depth} levels.")
    if len(tree.leaves) == 1 and plan.prune == "error_based" and growth.grown_leaves > 1:
        notes.append(
            "No split lowered the errors. prune='cost_complexity' keeps a rare class's rules."
        )
    if blended := data.rows - tree.nodes[0].rows:
        notes.append(
            f"{blended:,} rows lack a tested value. They are blended over the branches, "
            "and are in no rule's rows."
        )
    return notes


def describe_groups(groups: Groups, target: Target) -> str:
    return (
        f"One tree for each of the {len(groups.names):,} groups of {groups.feature.column}. A new "
        f"group gets the overall {'class shares' if target.classes else 'mean'}."
    )


def _pruning(data: Dataset, options: TreeOptions, plan: Plan, growth: Growth, sampled: int) -> str:
    if plan.prune == "none":
        return "Not pruned."
    start = f"Grown to {growth.grown_leaves:,} leaves, then pruned by"
    if plan.prune == "error_based":
        return f"{start} estimated error."
    method = "reduced error" if plan.prune == "reduced_error" else "cost-complexity"
    if options.alpha is not None:
        return f"{start} {method} at alpha {options.alpha:g}."
    if plan.folds_run < plan.folds:
        return f"{start} {method} with {plan.folds_run} of {plan.folds} cross-validation folds."
    if plan.folds:
        return f"{start} {method} with {plan.folds}-fold cross-validation."
    if plan.holds_apart:
        return f"{start} {method} on {data.rows - sampled:,} rows held apart."
    return f"{start} {method} on the validation rows."
