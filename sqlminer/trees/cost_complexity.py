"""Cost-complexity pruning: the nested subtrees that minimise loss + alpha * leaves."""

import heapq
from collections.abc import Mapping

import numpy as np

from sqlminer.counting.statistics import Floats
from sqlminer.data.units import significant
from sqlminer.trees.nodes import Node


def collapse_alphas(root: Node, saved: Mapping[Node, float]) -> dict[Node, float]:
    """For each split, the alpha at which it goes.

    A split and the stronger splits below it stand or fall as one block. Each node keeps a heap of
    the blocks under it, and takes in those that are worth more per leaf than it is.
    """
    blocks: dict[Node, list[tuple[float, float, int]]] = {}
    alphas = {}
    for node in root.bottom_up():
        *smaller, heap = sorted((blocks.pop(c) for c in node.children), key=len) or [[]]
        for block in (block for other in smaller for block in other):
            heapq.heappush(heap, block)
        if node.children:
            saving, leaves = max(saved[node], 0.0), len(node.children) - 1
            while heap and -heap[0][0] >= saving / leaves:
                _, more_saving, more_leaves = heapq.heappop(heap)
                saving, leaves = saving + more_saving, leaves + more_leaves
            # Rounded so that splits which are level on paper go together.
            alphas[node] = significant(saving / leaves, 10)
            heapq.heappush(heap, (-saving / leaves, saving, leaves))
        blocks[node] = heap
    for node in root.walk():
        for child in node.children:
            if child.children:
                alphas[child] = min(alphas[child], alphas[node])
    return alphas


def sum_surviving(alphas: Mapping[Node, float], values: Mapping[Node, float], at: Floats) -> Floats:
    """For each alpha in `at`, the sum of `values` over the splits that outlast it."""
    nodes = sorted(alphas, key=lambda node: -alphas[node])
    running = np.cumsum([0.0] + [values[node] for node in nodes])
    return np.asarray(running[np.searchsorted([-alphas[node] for node in nodes], -at, "left")])


def typical_alphas(path: Floats) -> Floats:
    """An alpha from the middle of the range over which each candidate tree is the best."""
    return np.append(np.sqrt(path[:-1]) * np.sqrt(path[1:]), np.inf)


def prune_at(root: Node, alphas: Mapping[Node, float], alpha: float) -> None:
    for node in root.walk():
        if node.children and alphas[node] <= alpha:
            node.make_leaf()
