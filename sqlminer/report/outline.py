"""What a page or a diagram says about each node of a tree."""

import heapq
from dataclasses import dataclass

from sqlminer.models.conditions import printable
from sqlminer.models.rules import lift, outcome_text
from sqlminer.models.tree import Tree
from sqlminer.report.colours import ACCENT, class_colour

_LINES_AT_FIRST = 32


@dataclass(frozen=True)
class Branch:
    test: str
    outcome: str
    rows: int
    share_of: str
    """The positive class or else the predicted one, which lift is of too."""
    share: float | None
    lift: float | None
    bar: float
    """The share or, for a number, the mean on a scale that holds zero and every node's mean."""
    colour: str
    bar_colour: str
    rule_id: int | None
    children: list[int]

    @property
    def facts(self) -> list[str]:
        rows = f"{self.rows:,} {'row' if self.rows == 1 else 'rows'}"
        return [rows] if self.share is None else [rows, f"{self.share_of} {self.share:.1%}"]


def branches(tree: Tree) -> list[Branch]:
    """In the order of the tree's nodes."""
    target, means = tree.target, [tree.mean(index) for index in range(len(tree.nodes))]
    lowest = min(0, *means)
    span = max(0, *means) - lowest

    def branch(index: int) -> Branch:
        share, share_of, colour, bar_colour = None, "", ACCENT, ACCENT
        if target.classes:
            predicted = tree.predicted_class(index)
            shown = predicted if target.positive is None else target.positive
            share, share_of = tree.probabilities(index)[shown], printable(target.classes[shown])
            colour, bar_colour = class_colour(target, predicted), class_colour(target, shown)
        return Branch(
            test=tree.describe(tree.condition(index)) if index else "All rows",
            outcome=outcome_text(tree, index),
            rows=tree.nodes[index].rows,
            share_of=share_of,
            share=share,
            lift=lift(tree, index),
            bar=(means[index] - lowest) / (span or 1) if share is None else share,
            colour=colour,
            bar_colour=bar_colour,
            rule_id=tree.rule_ids.get(index),
            children=tree.children[index],
        )

    return [branch(index) for index in range(len(tree.nodes))]


def unfolded(tree: Tree) -> set[int]:
    """The nodes that start open: those with the most rows, up to about a screen of lines."""
    opened: set[int] = set()
    waiting, lines = [(0, 0)], 1
    while waiting:
        _, node = heapq.heappop(waiting)
        below = tree.children[node]
        if node == 0 or lines + len(below) <= _LINES_AT_FIRST:
            opened.add(node)
            lines += len(below)
            for child in below:
                heapq.heappush(waiting, (-tree.nodes[child].rows, child))
    return opened
