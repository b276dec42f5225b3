"""Turns a pruned tree and the count of every training row into a fit, with its figures."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from sqlminer.counting.histograms import Histograms
from sqlminer.data.bins import Bins
from sqlminer.data.dataset import Dataset
from sqlminer.data.profile import Profile
from sqlminer.data.sampling import stratified
from sqlminer.data.units import significant
from sqlminer.engines.workspace import Workspace
from sqlminer.learners.fitted import MEASURED_ON_A_SAMPLE, Fit
from sqlminer.learners.judging import scored_sample
from sqlminer.metrics.scored import scored_groups
from sqlminer.models.tree import Tree, TreeNode
from sqlminer.models.tree_sql import rule_outputs
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import comparable_type, typed_list
from sqlminer.trees.criteria import Criterion
from sqlminer.trees.nodes import Node
from sqlminer.trees.publishing import publish, with_vocabulary
from sqlminer.trees.tally import Tally, tally

_MEASURED_ROWS = 100_000


def finished_tree(
    space: Workspace,
    data: Dataset,
    root: Node,
    bins: list[Bins],
    counted: Mapping[Node, Tally],
    criterion: Criterion,
    top: Histograms,
    profile: Profile,
) -> tuple[Tree, Fit]:
    """`counted` is from before the pruning, and `top` is the histograms of the root."""
    if counted[root].rows.sum() < data.rows and len(list(root.walk())) < len(counted):
        # A row that was blended at a split which is now gone has a single rule again.
        counted = tally(space, root, bins, data.target, data.units, data.training)
    tree = publish(root, bins, data.target, _node_figures(root, counted, data, criterion))
    tree = with_vocabulary(tree, bins, top)
    scored, notes = partial(_scored_leaves, tree, root, counted), profile.notes
    baseline = data.class_shares if data.target.classes else (tree.mean(0),)
    fit = Fit(tree, baseline, profile.left_out, notes, [], scored, pilot=profile.pilot)
    if counted[root].rows.sum() == data.rows:
        return tree, fit
    # A blended row has outputs of its own, so rows are scored one by one.
    measured = stratified(data.class_rows, data.rows_to_measure(_MEASURED_ROWS))
    if measured.is_whole:
        return tree, replace(fit, scored=None)
    sampled = scored_sample(space, data, tree, measured, None)
    return tree, replace(fit, scored=sampled, notes=[*notes, MEASURED_ON_A_SAMPLE])


def _node_figures(
    root: Node, counted: Mapping[Node, Tally], data: Dataset, criterion: Criterion
) -> dict[Node, TreeNode]:
    nodes = list(root.walk())
    totals = np.stack([counted[node].totals(data.target) for node in nodes], axis=1)
    scores = dict(zip(nodes, criterion(totals).tolist(), strict=True))
    if data.target.classes:
        impurity = float(criterion(np.diag(totals[:, 0])).sum()) - scores[root]
    else:
        impurity = significant(counted[root].scatter(), 8)
    figures = {}
    for node in nodes:
        own, gain = counted[node], 0.0
        if node.children and impurity > 0:
            gain = max(sum(scores[child] for child in node.children) - scores[node], 0) / impurity
        figures[node] = TreeNode(
            rows=int(own.rows.sum()),
            weights=tuple(own.weights.tolist()),
            mean=None if data.target.classes else float(Fraction(data.units.centre) + own.offset()),
            gain=gain,
        )
    return figures


def _scored_leaves(tree: Tree, root: Node, counted: Mapping[Node, Tally]) -> tuple[Expr, None]:
    """The scored training rows, as one row for each leaf and class: no second pass is needed."""
    target = tree.target
    groups = [
        (
            rule_id,
            index + 1 if target.classes else tree.mean(leaf),
            own.rows[index],
            own.weights[index],
            own.scatter(),
        )
        for (leaf, rule_id), node in zip(tree.rule_ids.items(), root.leaves(), strict=True)
        for own in [counted[node]]
        for index in np.flatnonzero(own.rows)
    ]
    rule_ids, labels, rows, weights, scatters = zip(*groups, strict=True)
    table = sql.inline_table(
        {
            "rule": sql.packed_list(rule_ids, "INTEGER"),
            "actual": sql.packed_list(labels, "BIGINT" if target.classes else "DOUBLE"),
            "n": sql.packed_list(rows, "BIGINT"),
            "w": sql.packed_list(weights, "DOUBLE"),
            "s": sql.packed_list(scatters, "DOUBLE"),
        }
    )
    actual = sql.column("actual")
    if target.classes:
        classes = typed_list(target.classes, comparable_type(target.type))
        actual = sql.call("list_extract", classes, actual)
    table = render("select", columns=[sql.star(), sql.alias(actual, "y")], query=table)
    scoring = rule_outputs(tree, sql.column("rule"))
    return scored_groups(scoring, target, table, *map(sql.column, "nws")), None
