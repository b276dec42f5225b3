"""Grows trees level by level. Learners differ only in the search and the limits that they pass."""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import numpy as np

from sqlminer.counting.histograms import Histograms
from sqlminer.counting.kernel import Branching, Children, Kernel
from sqlminer.counting.statistics import Statistics
from sqlminer.sql.expressions import Expr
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
    levels_on_trust: float = math.inf
    """Down to here, a split that does not beat chance is tried, since those below it may."""


@dataclass(frozen=True)
class Growth:
    roots: list[Node]
    was_cut_short: bool
    """This and the rest are of the first tree. Whether `max_leaves` kept a leaf from splitting."""
    grown_leaves: int
    top: Histograms
    """The histograms at the root."""


class GrowingTree:
    """Its splits are those that taking the best leaf first chooses among the proposals so far."""

    def __init__(self, root: Node, limits: GrowthLimits, statistics: Statistics) -> None:
        self.root = root
        self.horizon = limits.max_depth
        """The depth at which growth pauses."""
        self.proposals: dict[Node, Proposal] = {}
        self._limits, self._statistics = limits, statistics
        self._depths = {root: 0}
        self._chosen: list[Node] = []
        self._offered: list[Node] = []
        self._most_leaves = 1

    @property
    def was_cut_short(self) -> bool:
        chosen = set(self._chosen)
        return any(leaf in self.proposals and leaf not in chosen for leaf in self.root.leaves())

    def offer(self, node: Node, proposal: Proposal | None) -> None:
        limits, depth = self._limits, self._depths[node]
        if proposal is None or not self.is_open(node):
            return
        if limits.min_gain and proposal.gain < limits.min_gain * self._statistics.weight(
            node.totals
        ):
            return
        if depth < limits.levels_on_trust or proposal.gain > proposal.chance:
            self.proposals[node] = proposal
            self._offered.append(node)
            self._most_leaves += len(proposal.children) - 1
            for child in proposal.children:
                self._depths[child] = depth + 1

    def choose_splits(self) -> None:
        added, self._offered = self._offered, []
        if self._most_leaves <= self._limits.max_leaves:
            self._chosen += added
        elif added:
            for node in self._chosen:
                node.make_leaf()
            added = self._chosen = _best_first(self.root, self.proposals, self._limits.max_leaves)
        for node in added:
            node.split, node.children = self.proposals[node].split, self.proposals[node].children
            node.chance = self.proposals[node].chance

    def is_open(self, node: Node) -> bool:
        """Whether a node is worth counting."""
        return self._depths[node] < self.horizon and _may_split(
            node, self._statistics, self._limits
        )

    def resume(self) -> list[Node]:
        """Lifts the horizon, and gives the leaves that were waiting at it."""
        paused, self.horizon = self.horizon, self._limits.max_depth
        return [n for n in self.root.leaves() if self._depths[n] == paused and self.is_open(n)]

    def finish(self) -> Node:
        _remove_chance_splits(self.root, self.proposals)
        return self.root


Placed = list[tuple[GrowingTree, Node]]
"""The nodes of a level, each with its tree."""


def grow(
    kernel: Kernel,
    level: Histograms,
    search: Search,
    criterion: Criterion,
    limits: GrowthLimits,
    what: str = "The tree",
    place: Callable[[Placed], Expr] | None = None,
) -> Growth:
    """Grows a tree from each node of `level`, which the kernel has just counted."""
    statistics, top = kernel.statistics, level.part(0, 1)
    totals, rows = statistics.totals(level.node_sums), statistics.rows(level.node_sums)
    trees = [
        GrowingTree(Node(totals[:, root], float(rows[root])), limits, statistics)
        for root in range(level.nodes)
    ]
    extend(kernel, level, [(tree, tree.root) for tree in trees], search, what, place)
    roots = [tree.finish() for tree in trees]
    for root in roots:
        _remove_useless_splits(root, criterion)
    return Growth(roots, trees[0].was_cut_short, len(roots[0].leaves()), top)


def extend(
    kernel: Kernel,
    level: Histograms,
    nodes: Placed,
    search: Search,
    what: str,
    place: Callable[[Placed], Expr] | None = None,
) -> None:
    """Splits the nodes of `level`, and their children in turn, down to each tree's horizon.

    `place` gives the placement of some nodes. Without it, the kernel stores one for each level.
    """
    for depth in count(1) if kernel.staged.bins else ():
        kernel.progress.step(f"{what}, level {depth}")
        for (tree, node), proposal in zip(nodes, _search_in_parts(search, level), strict=True):
            tree.offer(node, proposal)
        for tree in dict.fromkeys(tree for tree, _ in nodes):
            tree.choose_splits()
        branchings, parents = [], []
        for number, (tree, node) in enumerate(nodes):
            if node.split and any(wanted := list(map(tree.is_open, node.children))):
                sizes = [child.rows for child in node.children]
                branchings.append(Branching(number, node.split, sizes, wanted))
                parents.append((tree, node))
        if not branchings:
            return
        level, nodes = _descend(kernel, level, branchings, parents, place)


def _descend(
    kernel: Kernel,
    level: Histograms,
    branchings: list[Branching],
    parents: Placed,
    place: Callable[[Placed], Expr] | None,
) -> tuple[Histograms, Placed]:
    def named(children: Children) -> Placed:
        return [(parents[at][0], parents[at][1].children[branch]) for at, branch in children]

    placing = (lambda children: place(named(children))) if place else None
    level, children = kernel.descend(level, branchings, placing)
    return level, named(children)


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

    offered = [root]
    while leaves < max_leaves:
        for node in offered:
            if proposal := proposals.get(node):
                gain_per_leaf = (proposal.gain - proposal.chance) / (len(proposal.children) - 1)
                heapq.heappush(queue, (-gain_per_leaf, next(arrivals), node))
        if not queue:
            break
        node = heapq.heappop(queue)[2]
        offered = proposals[node].children
        if leaves + len(offered) - 1 > max_leaves:
            offered = []
            continue
        chosen.append(node)
        leaves += len(offered) - 1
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
        if node.children and not node.chance and not any(child.children for child in node.children):
            scores = criterion(np.stack([node.totals, *(c.totals for c in node.children)], axis=1))
            if scores[1:].sum() - scores[0] <= _ROUNDING * abs(scores[0]):
                node.make_leaf()
