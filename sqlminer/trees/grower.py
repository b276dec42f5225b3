"""Grows trees level by level. Learners differ only in the search and the limits that they pass."""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import numpy as np

from sqlminer.counting.histograms import Histograms
from sqlminer.counting.kernel import Branching, Kernel
from sqlminer.counting.statistics import Statistics
from sqlminer.trees.criteria import Criterion
from sqlminer.trees.nodes import Node, Proposal

Search = Callable[[Histograms], list[Proposal | None]]

# Searching a level in parts of about this many sums keeps numpy's temporaries in the cache.
_SUMS_PER_SEARCH = 100_000
_ROUNDING = 1e-12


@dataclass(frozen=True)
class GrowthLimits:
    max_depth: int
    max_leaves: float = math.inf
    min_split_rows: float = 2
    min_gain: float = 0.0
    max_purity: float = 1.0


@dataclass(frozen=True)
class Growth:
    roots: list[Node]
    was_cut_short: bool
    """This and the rest are of the first tree. Whether `max_leaves` kept a leaf from splitting."""
    grown_leaves: int
    top: Histograms
    """The histograms at the root."""


def grow(
    kernel: Kernel,
    level: Histograms,
    search: Search,
    criterion: Criterion,
    limits: GrowthLimits,
    what: str = "The tree",
) -> Growth:
    """Grows a tree from each node of `level`, which the kernel has just counted."""
    statistics = kernel.statistics
    totals, rows = statistics.totals(level.node_sums), statistics.rows(level.node_sums)
    roots = [Node(totals[:, root], float(rows[root])) for root in range(level.nodes)]
    top = level.part(0, 1)
    nodes = roots
    proposals: dict[Node, Proposal] = {}
    accepted: set[Node] = set()
    for depth in range(1, limits.max_depth + 1 if kernel.staged.bins else 0):
        kernel.progress.step(f"{what}, level {depth}")
        for node, proposal in zip(nodes, _search_in_parts(search, level), strict=True):
            if proposal and _may_split(node, statistics, limits):
                weight = statistics.weight(node.totals)
                if limits.min_gain == 0 or proposal.gain >= limits.min_gain * weight:
                    proposals[node] = proposal
        accepted = {n for root in roots for n in _best_first(root, proposals, limits.max_leaves)}
        branchings, parents = [], []
        for number, node in enumerate(nodes):
            if node in accepted and depth < limits.max_depth:
                children = proposals[node].children
                wanted = [_may_split(child, statistics, limits) for child in children]
                if any(wanted):
                    sizes = [child.rows for child in children]
                    branchings.append(Branching(number, proposals[node].split, sizes, wanted))
                    parents.append(children)
        if not branchings:
            break
        level, places = kernel.descend(level, branchings)
        nodes = [parents[position][branch] for position, branch in places]

    for node in accepted:
        node.split, node.children = proposals[node].split, proposals[node].children
        node.chance = proposals[node].chance
    for root in roots:
        _remove_chance_splits(root, proposals)
        _remove_useless_splits(root, criterion)
    leaves = roots[0].leaves()
    cut_short = any(leaf in proposals and leaf not in accepted for leaf in leaves)
    return Growth(roots, cut_short, len(leaves), top)


def _search_in_parts(search: Search, level: Histograms) -> list[Proposal | None]:
    step = max(1, level.nodes * _SUMS_PER_SEARCH // level.size)
    return [
        p for first in range(0, level.nodes, step) for p in search(level.part(first, first + step))
    ]


def _may_split(node: Node, statistics: Statistics, limits: GrowthLimits) -> bool:
    if node.rows < limits.min_split_rows - 1e-6:
        return False
    if not statistics.has_classes:
        return True
    totals = node.totals.tolist()  # numpy is slow on a handful of numbers
    return bool(max(totals) < sum(totals) * (limits.max_purity - _ROUNDING))


def _best_first(root: Node, proposals: dict[Node, Proposal], max_leaves: float) -> list[Node]:
    """The nodes that splitting the best leaf first, up to `max_leaves`, would split.

    Run after each level on the proposals so far, it spares counting below the nodes that it leaves
    out: later proposals can only push those further back.
    """
    chosen, leaves, arrivals = [], 1, count()
    queue: list[tuple[float, int, Node]] = []

    def offer(node: Node) -> None:
        if proposal := proposals.get(node):
            gain_per_leaf = (proposal.gain - proposal.chance) / (len(proposal.children) - 1)
            heapq.heappush(queue, (-gain_per_leaf, next(arrivals), node))

    offer(root)
    while queue and leaves < max_leaves:
        node = heapq.heappop(queue)[2]
        children = proposals[node].children
        if leaves + len(children) - 1 <= max_leaves:
            chosen.append(node)
            leaves += len(children) - 1
            for child in children:
                offer(child)
    return chosen


def _remove_chance_splits(root: Node, proposals: dict[Node, Proposal]) -> None:
    """A split that does not beat chance stays only if those below it make up for that, as in XOR."""
    surplus: dict[Node, float] = {}
    for node in root.bottom_up():
        if node.children:
            own = proposals[node]
            surplus[node] = own.gain - own.chance + sum(surplus.get(c, 0) for c in node.children)
            if own.chance and surplus[node] <= 0:
                node.make_leaf()
                del surplus[node]


def _remove_useless_splits(root: Node, criterion: Criterion) -> None:
    """A split without gain is tried, as XOR needs one, but stays only if a later split gains."""
    for node in root.bottom_up():
        if node.children and not any(child.children for child in node.children):
            scores = criterion(np.stack([node.totals, *(c.totals for c in node.children)], axis=1))
            if scores[1:].sum() - scores[0] <= _ROUNDING * abs(scores[0]):
                node.make_leaf()
