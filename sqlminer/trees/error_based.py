"""C4.5's pruning: pessimistic error estimates, with subtree raising."""

import math
from statistics import NormalDist

from sqlminer.counting.kernel import Kernel
from sqlminer.trees.nodes import Node, recount

_SIMPLER_WINS_WITHIN = 0.1 + 1e-6
_NO_FEWER_ERRORS_WITHIN = 1e-3


def collapse(root: Node) -> None:
    """Removes the subtrees that make no fewer training errors than a leaf would."""
    errors: dict[Node, float] = {}
    for node in root.bottom_up():
        errors[node] = sum(errors[c] for c in node.children) if node.children else _errors(node)
    for node in root.walk():
        if errors[node] >= _errors(node) - _NO_FEWER_ERRORS_WITHIN:
            node.make_leaf()


def prune_by_error(root: Node, kernel: Kernel, confidence: float) -> None:
    """Prunes children before parents. All nodes that wait for new counts share one query."""
    collapse(root)
    estimate = _Estimator(confidence)
    settled: dict[Node, float] = {}  # the estimated errors of subtrees that are done
    while waiting := _settle(root, settled, estimate):
        counts = _count_raised(root, waiting, kernel)
        for node, heaviest in waiting.items():
            raised = sum(estimate(counts[leaf]) for leaf in heaviest.leaves())
            if not _decide(node, raised, settled, estimate):
                for moved in heaviest.walk():
                    moved.totals, moved.rows = counts[moved].totals, counts[moved].rows
                    del settled[moved]
                node.split, node.children = heaviest.split, heaviest.children


class _Estimator:
    """The upper confidence bound on a leaf's errors."""

    def __init__(self, confidence: float) -> None:
        self._confidence = confidence
        self._z = NormalDist().inv_cdf(1 - confidence)

    def __call__(self, node: Node) -> float:
        return self._bound(float(node.totals.sum()), _errors(node))

    def _bound(self, weight: float, errors: float) -> float:
        if weight < 1e-6:
            return 0.0
        if errors < 1:
            flawless = weight * (1 - math.pow(self._confidence, 1 / weight))
            return flawless + errors * (self._bound(max(weight, 1), 1) - flawless)
        if errors + 0.5 >= weight:
            return weight
        rate, z = (errors + 0.5) / weight, self._z
        spread = z * math.sqrt(rate * (1 - rate) / weight + z**2 / (4 * weight**2))
        return weight * (rate + z**2 / (2 * weight) + spread) / (1 + z**2 / weight)


def _errors(node: Node) -> float:
    return float(node.totals.sum() - node.totals.max())


def _settle(root: Node, settled: dict[Node, float], estimate: _Estimator) -> dict[Node, Node]:
    """Decides all that needs no counting. Returns the nodes that do, with their heaviest child."""
    waiting = {}
    for node in root.bottom_up():
        if node in settled or not all(child in settled for child in node.children):
            continue
        if not node.children:
            settled[node] = estimate(node)
            continue
        most = max(child.totals.sum() for child in node.children)
        heaviest = [child for child in node.children if child.totals.sum() >= most - 1e-6][-1]
        if heaviest.children:
            waiting[node] = heaviest
        else:
            _decide(node, estimate(node), settled, estimate)  # raising a leaf makes a leaf
    return waiting


def _decide(node: Node, raised: float, settled: dict[Node, float], estimate: _Estimator) -> bool:
    """Settles the node as a leaf or as it is, unless its heaviest child should take its place."""
    as_leaf, as_is = estimate(node), sum(settled[child] for child in node.children)
    if as_leaf <= min(as_is, raised) + _SIMPLER_WINS_WITHIN:
        node.make_leaf()
        settled[node] = as_leaf
    elif raised > as_is + _SIMPLER_WINS_WITHIN:
        settled[node] = as_is
    return node in settled


def _count_raised(root: Node, waiting: dict[Node, Node], kernel: Kernel) -> dict[Node, Node]:
    needed = {node for heaviest in waiting.values() for node in heaviest.walk()}
    for node in root.bottom_up():
        if node in waiting or any(child in needed for child in node.children):
            needed.add(node)
    return recount(kernel, [root], stand_in=lambda n: waiting.get(n, n) if n in needed else None)
