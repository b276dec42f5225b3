"""What an ensemble keeps of a grown tree: its values, its gains and its published nodes."""

from collections.abc import Callable, Mapping
from operator import mul

import numpy as np

from sqlminer.counting.statistics import Floats, Statistics
from sqlminer.data.bins import Bins
from sqlminer.data.target import Target
from sqlminer.data.units import significant
from sqlminer.models.tree import TreeNode
from sqlminer.trees.criteria import Criterion
from sqlminer.trees.nodes import Node
from sqlminer.trees.publishing import publish


_DIGITS = 12  # which shortens the SQL and the stored model by a third


def rounded(values: Floats) -> Floats:
    return np.array([significant(value, _DIGITS) + 0.0 for value in values.tolist()])


def leaf_values(root: Node, estimate: Callable[[Floats], Floats]) -> dict[Node, Floats]:
    """From each leaf's totals or, where it has no rows, its parent's."""
    totals = {root: root.totals}
    for node in root.walk():
        totals |= {child: child.totals if child.rows else totals[node] for child in node.children}
    return {leaf: rounded(estimate(totals[leaf])) for leaf in root.leaves()}


def split_gains(root: Node, criterion: Criterion, say: float = 1.0) -> dict[Node, float]:
    nodes = list(root.walk())
    totals = np.stack([node.totals for node in nodes], axis=1)
    scores = dict(zip(nodes, criterion(totals).tolist(), strict=True))
    return {
        node: say * max(sum(scores[child] for child in node.children) - scores[node], 0.0)
        for node in nodes
        if node.children
    }


def publish_member(
    root: Node,
    of_leaves: Mapping[Node, Floats],
    gains: Mapping[Node, float],
    bins: list[Bins],
    target: Target,
    statistics: Statistics,
) -> tuple[TreeNode, ...]:
    """An inner node's values are the mean of its rows'. `gains` are the splits' importance."""
    nodes = list(root.walk())
    places = {node: place for place, node in enumerate(nodes)}
    weights = statistics.weight(np.stack([node.totals for node in nodes], axis=1)) + 1e-100
    values = [of_leaves[node].tolist() if not node.children else [] for node in nodes]
    for node in reversed(nodes):
        if below := [places[child] for child in node.children]:
            shares = [float(weights[place]) for place in below]
            total = sum(shares)
            values[places[node]] = [
                significant(sum(map(mul, shares, column)) / total, _DIGITS) + 0.0
                for column in zip(*(values[place] for place in below), strict=True)
            ]
    filled = {
        node: TreeNode(
            rows=round(node.rows), values=tuple(own), gain=significant(gains.get(node, 0.0), 6)
        )
        for node, own in zip(nodes, values, strict=True)
    }
    return publish(root, bins, target, filled).nodes
