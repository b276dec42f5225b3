"""A tree on bin codes while it is grown and pruned."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from sqlminer.counting.kernel import Kernel
from sqlminer.counting.splits import Route, Split
from sqlminer.counting.statistics import Floats


@dataclass(eq=False, slots=True)
class Node:
    totals: Floats
    rows: float
    split: Split | None = None
    children: list["Node"] = field(default_factory=list)
    chance: float = 0.0
    """That of the proposal that split it."""

    def make_leaf(self) -> None:
        self.split, self.children = None, []

    def walk(self) -> Iterator["Node"]:
        """Each node before its children. A node made a leaf meanwhile is not entered."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)

    def renumber_features(self, features: Sequence[int]) -> None:
        """For a tree that was grown on these features alone."""
        for node in self.walk():
            if node.split:
                node.split = replace(node.split, feature=features[node.split.feature])

    def bottom_up(self) -> list["Node"]:
        return list(self.walk())[::-1]

    def leaves(self) -> list["Node"]:
        return [node for node in self.walk() if not node.children]


@dataclass(frozen=True)
class Proposal:
    """A node's best split."""

    split: Split
    gain: float
    """The fall in impurity, times the node's weight."""
    children: list[Node]
    chance: float = 0.0
    """The gain that the split must exceed to be more than noise."""


def recount(
    kernel: Kernel,
    roots: Sequence[Node],
    *,
    by_fold: bool = False,
    stand_in: Callable[[Node], Node | None] = lambda node: node,
    settled: Callable[[Node], int] = lambda _: 0,
) -> dict[Node, Node]:
    """Each node's totals over the kernel's rows, as a childless node.

    `stand_in` gives the node that takes a node's rows, or None to follow them no further.
    `settled` gives a node's weight of other rows, in the kernel's steps.
    """
    nodes = [stand_in(root) or root for root in roots]
    routes = []
    for number, node in enumerate(nodes):  # grows as it goes
        children = []
        for branch, child in enumerate(node.children):
            taker = stand_in(child)
            children.append(len(nodes) if taker else -1 - branch)
            nodes += [taker] if taker else []
        if node.split:
            routes.append(Route(number, node.split, children, list(map(settled, node.children))))
    sums = kernel.count_nodes(routes, len(nodes), by_fold=by_fold)
    totals, rows = kernel.statistics.totals(sums), kernel.statistics.rows(sums)
    return {node: Node(totals[:, i], float(rows[i])) for i, node in enumerate(nodes)}
