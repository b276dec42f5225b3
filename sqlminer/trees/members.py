"""What an ensemble keeps of a grown tree: its values, its gains and its published nodes."""

from collections.abc import Callable, Mapping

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
_GAIN_DIGITS = 6


def leaf_values(root: Node, estimate: Callable[[Floats], Floats]) -> dict[Node, Floats]:
    """From each leaf's totals or, where it has no rows, its parent's. `estimate` takes them all."""
    totals = {root: root.totals}
    for node in root.walk():
        for child in node.children:
            totals[child] = child.totals if child.rows else totals[node]
    leaves = root.leaves()
    return dict(zip(leaves, estimate(np.array([totals[leaf] for leaf in leaves]).T).T, strict=True))


def split_gains(root: Node, criterion: Criterion, say: float = 1.0) -> dict[Node, float]:
    nodes = list(root.walk())
    totals = np.array([node.totals for node in nodes]).T
    scores = dict(zip(nodes, criterion(totals).tolist(), strict=True))
    return {
        node: say
        * max(sum(scores[child] for child in node.children) - scores[node] - node.chance, 0.0)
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
    weights = statistics.weight(np.array([node.totals for node in nodes]).T) + 1e-100
    values = np.zeros((len(nodes), len(next(iter(of_leaves.values())))))
    values[[places[leaf] for leaf in of_leaves]] = list(of_leaves.values())
    parents, depths = np.zeros((2, len(nodes)), dtype=int)
    for place, node in enumerate(nodes):
        for child in node.children:
            parents[places[child]], depths[places[child]] = place, depths[place] + 1
    shares = weights / np.bincount(parents[1:], weights[1:], len(nodes)).clip(1e-100)[parents]
    for depth in range(depths.max(), 0, -1):
        below = np.flatnonzero(depths == depth)
        np.add.at(values, parents[below], values[below] * shares[below, None])
    rounded = zip(
        nodes,
        _rounded(values, _DIGITS),
        _rounded(np.array([[gains.get(node, 0.0)] for node in nodes]), _GAIN_DIGITS),
        strict=True,
    )
    filled = {n: TreeNode(rows=round(n.rows), values=own, gain=gain) for n, own, (gain,) in rounded}
    return publish(root, bins, target, filled).nodes


def _rounded(values: Floats, digits: int) -> list[tuple[float, ...]]:
    return [tuple([significant(value, digits) + 0.0 for value in row]) for row in values.tolist()]
