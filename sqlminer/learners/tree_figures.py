"""Turns the count of every training row into a tree's figures."""

from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from sqlminer.data.dataset import Dataset
from sqlminer.metrics.scored import scored_groups
from sqlminer.models.tree import Tree, TreeNode
from sqlminer.models.tree_sql import rule_outputs
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import comparable_type, typed_list
from sqlminer.trees.criteria import Criterion
from sqlminer.trees.nodes import Node
from sqlminer.trees.tally import Tally


def node_figures(
    root: Node, counted: Mapping[Node, Tally], data: Dataset, criterion: Criterion
) -> dict[Node, TreeNode]:
    nodes = list(root.walk())
    totals = np.stack([counted[node].totals(data.target) for node in nodes], axis=1)
    scores = dict(zip(nodes, criterion(totals).tolist(), strict=True))
    if data.target.classes:
        impurity = float(criterion(np.diag(totals[:, 0])).sum()) - scores[root]
    else:
        # A sum of doubles differs in its last digits from run to run, and the model must not.
        impurity = float(f"{counted[root].scatter():.8g}")
    figures = {}
    for node in nodes:
        tally, gain = counted[node], 0.0
        if node.children and impurity > 0:
            gain = max(sum(scores[child] for child in node.children) - scores[node], 0) / impurity
        figures[node] = TreeNode(
            rows=int(tally.rows.sum()),
            weights=tuple(tally.weights.tolist()),
            mean=None
            if data.target.classes
            else float(Fraction(data.units.centre) + tally.offset()),
            gain=gain,
        )
    return figures


def scored_leaves(tree: Tree, root: Node, counted: Mapping[Node, Tally]) -> Expr:
    """The scored training rows, as one row for each leaf and class: no second pass is needed."""
    target = tree.target
    groups = [
        (
            rule_id,
            index + 1 if target.classes else tree.mean(leaf),
            tally.rows[index],
            tally.weights[index],
            tally.scatter(),
        )
        for (leaf, rule_id), node in zip(tree.rule_ids.items(), root.leaves(), strict=True)
        for tally in [counted[node]]
        for index in np.flatnonzero(tally.rows)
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
    return scored_groups(scoring, target, table, *map(sql.column, "nws"))
