"""Counts raw rows in every node of a tree, with one pass of its scoring SQL."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from sqlminer.counting.kernel import Kernel
from sqlminer.counting.statistics import Floats, Integers, Statistics, statistics_in
from sqlminer.data.bins import Bins
from sqlminer.data.labelled import Labelled
from sqlminer.data.staging import stage
from sqlminer.data.target import Target
from sqlminer.data.units import Units
from sqlminer.engines.workspace import Workspace
from sqlminer.models.tree_sql import rule_scoring
from sqlminer.sql import expressions as sql
from sqlminer.sql.arithmetic import exact_sum
from sqlminer.sql.templates import render
from sqlminer.trees.nodes import Node, recount
from sqlminer.trees.publishing import publish


@dataclass
class Tally:
    """The rows of one node, by class, in the units of their own weights."""

    rows: Integers
    """Those that follow a single path to a leaf."""
    weights: Floats
    amount: Fraction = Fraction(0)
    squares: float = 0.0
    """For a numeric target, the weighted sums of the distance from the centre and of its square."""

    def __add__(self, other: "Tally") -> "Tally":
        amount, squares = self.amount + other.amount, self.squares + other.squares
        return Tally(self.rows + other.rows, self.weights + other.weights, amount, squares)

    def totals(self, target: Target) -> Floats:
        if target.classes:
            return np.multiply(self.weights, target.class_weights)
        return np.array([self.weights[0], float(self.amount)])

    def offset(self) -> Fraction:
        """The mean's distance from the centre."""
        return self.amount / Fraction(self.weights[0]) if self.weights[0] else Fraction(0)

    def mean_square(self) -> float:
        return self.squares / float(self.weights.sum())

    def scatter(self) -> float:
        """The squared error about the node's own mean."""
        error = self.squares - float(self.amount * self.offset())
        return error if error > 1e-13 * self.squares else 0.0  # less is rounding


def tally(
    space: Workspace, root: Node, bins: list[Bins], target: Target, units: Units, rows: Labelled
) -> dict[Node, Tally]:
    scoring = rule_scoring(publish(root, bins, target), rows.inputs, "_")
    label = target.class_index(sql.column("y")) if target.classes else sql.number(0)
    columns = [
        sql.star(),
        sql.alias(scoring.prediction, "rule_id"),
        sql.alias(label, "label"),
    ]
    ruled = rows.with_query(scoring.select(rows.query, columns))
    query = render(
        "tally",
        rows=ruled.query,
        weight=exact_sum(units.weight(units.fine_weight)) if rows.weighted else None,
        amount=None if target.classes else exact_sum(units.amount(units.fine_amount)),
        square=units.square(),
    )
    classes, leaves = len(target.classes) or 1, root.leaves()
    spread = Node(root.totals, 0)  # stands for the rows that have no single rule
    found = {n: Tally(np.zeros(classes, np.int64), np.zeros(classes)) for n in [*leaves, spread]}
    for rule_id, index, count, weight, amount, squares in space.engine.rows(query):
        if index is None:
            continue
        leaf = found[leaves[rule_id - 1] if rule_id else spread]
        leaf.rows[index] = count
        leaf.weights[index] = weight / units.fine_weight if rows.weighted else count
        leaf.amount, leaf.squares = amount / Fraction(units.fine_amount), squares
    for node in root.bottom_up():
        if node.children:
            found[node] = sum((found[c] for c in node.children[1:]), found[node.children[0]])
    if found[spread].rows.any():
        whole = found[root] + found[spread]
        statistics = statistics_in(target, units, whole.rows, whole.weights, weighted=True)
        is_known = sql.negation(sql.is_null(sql.column("label")))
        blended = ruled.where(sql.all_of([sql.is_null(sql.column("rule_id")), is_known]))
        found |= _with_fractions(space, root, bins, statistics, blended, found)
    del found[spread]
    return found


def _with_fractions(
    space: Workspace,
    root: Node,
    bins: list[Bins],
    statistics: Statistics,
    blended: Labelled,
    found: dict[Node, Tally],
) -> dict[Node, Tally]:
    """Adds to the weights of the rows that have one rule those of the rows that have none."""

    def settled(node: Node) -> int:
        return round(float(found[node].weights.sum()) * statistics.weight_steps)

    with space.nested() as inner:
        kernel = Kernel(inner, stage(inner, blended, bins, statistics.columns), statistics)
        counted = recount(kernel, [root], settled=settled)
    return {
        node: Tally(found[node].rows, found[node].weights + own.totals / statistics.emphasis)
        for node, own in counted.items()
    }
