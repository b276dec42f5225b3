"""What each split saves on rows that it was, or was not, chosen on.

A node predicts from its own totals, and is judged on the totals in `judged`.
"""

from collections.abc import Callable, Mapping

import numpy as np

from sqlminer.counting.statistics import Floats
from sqlminer.trees.nodes import Node

Loss = Callable[[Floats, Floats], float]


def brier(fitted: Floats, judged: Floats) -> float:
    shares = fitted / fitted.sum()
    return float(judged.sum() * (1 + shares @ shares) - 2 * shares @ judged)


def log_loss(fitted: Floats, judged: Floats) -> float:
    """For the fitted rows themselves, since a class that they lack would cost without bound."""
    return float(-judged @ np.log(np.maximum(fitted / fitted.sum(), 1e-300)))


def squared_error(fitted: Floats, judged: Floats) -> float:
    """Less the judged rows' sum of squares, which no split changes."""
    mean = fitted[1] / fitted[0]
    return float(mean * (mean * judged[0] - 2 * judged[1]))


def errors(fitted: Floats, judged: Floats) -> float:
    return float(judged.sum() - judged[np.argmax(fitted)])


def as_leaves(root: Node, judged: Mapping[Node, Floats], loss: Loss) -> dict[Node, float]:
    """Each node's loss if it were a leaf."""
    found = {root: loss(root.totals, judged[root])}
    for node in root.walk():
        for child in node.children:
            fitted = child.totals if child.totals.any() else node.totals  # an empty branch
            found[child] = loss(fitted, judged[child])
    return found


def savings(root: Node, as_leaf: Mapping[Node, float]) -> dict[Node, float]:
    """For each split, its node's loss as a leaf less its children's as leaves."""
    return {
        node: as_leaf[node] - sum(as_leaf[child] for child in node.children)
        for node in root.walk()
        if node.children
    }
