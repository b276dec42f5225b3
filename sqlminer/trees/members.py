"""What an ensemble needs of a grown tree: its values on staged rows, and its published nodes."""

from collections.abc import Callable, Mapping

import numpy as np

from sqlminer.counting.statistics import Floats, Statistics
from sqlminer.data.bins import Bins
from sqlminer.data.staging import Staged
from sqlminer.data.target import Target
from sqlminer.data.units import significant
from sqlminer.models.tree import TreeNode
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.trees.criteria import Criterion
from sqlminer.trees.nodes import Node
from sqlminer.trees.publishing import publish


def leaf_number(root: Node, staged: Staged) -> Expr:
    """A staged row's place among the leaves, from 1. The tree must split two ways."""
    numbers = {leaf: number for number, leaf in enumerate(root.leaves(), 1)}

    def case(node: Node) -> Expr:
        if node.split is None:
            return sql.number(numbers[node])
        split, field = node.split, staged.fields[node.split.feature]
        # Masked where it lies, which spares a shift in the usual test.
        code = sql.bit_and(
            sql.column("word_" + str(field.word)), sql.number(field.mask << field.shift)
        )
        if split.cut is None:
            slot = sql.plus(sql.shift_right(code, sql.number(field.shift)), sql.number(1))
            right = sql.look_up(split.branch_of_slot, "BOOLEAN", slot)
        else:
            right = sql.greater(code, sql.number(split.cut << field.shift))
            if split.branch_of_slot[0]:
                right = sql.any_of([right, sql.equals(code, sql.number(0))])
        return sql.case([(right, case(node.children[1]))], case(node.children[0]))

    return case(root)


def rounded(values: Floats) -> Floats:
    """To twelve digits, which shortens the SQL and the stored model by a third."""
    return np.array([significant(value, 12) + 0.0 for value in values.tolist()])


def leaf_values(root: Node, estimate: Callable[[Floats], Floats]) -> dict[Node, Floats]:
    """From each leaf's totals or, where it has no rows, its parent's."""
    totals = {root: root.totals}
    for node in root.walk():
        totals |= {child: child.totals if child.rows else totals[node] for child in node.children}
    return {leaf: rounded(estimate(totals[leaf])) for leaf in root.leaves()}


def publish_member(
    root: Node,
    of_leaves: Mapping[Node, Floats],
    bins: list[Bins],
    target: Target,
    statistics: Statistics,
    criterion: Criterion,
    say: float = 1.0,
) -> tuple[TreeNode, ...]:
    """An inner node's values are the mean of its rows'. `say` scales the gains, for importance."""
    nodes = root.bottom_up()
    totals = np.stack([node.totals for node in nodes], axis=1)
    scores = dict(zip(nodes, criterion(totals).tolist(), strict=True))
    weights = dict(zip(nodes, statistics.weight(totals).tolist(), strict=True))
    values, filled = dict(of_leaves), {}
    for node in nodes:
        gain = 0.0
        if node.children:
            shares = np.array([weights[child] + 1e-300 for child in node.children])
            values[node] = rounded(
                shares / shares.sum() @ np.array([values[c] for c in node.children])
            )
            gain = say * max(sum(scores[child] for child in node.children) - scores[node], 0.0)
        filled[node] = TreeNode(
            rows=round(node.rows), values=tuple(values[node].tolist()), gain=significant(gain, 6)
        )
    return publish(root, bins, target, filled).nodes
