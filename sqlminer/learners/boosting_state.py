"""The table that boosting works on: staged rows, each with its scores so far."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from sqlminer.counting.gradients import Gradients, gradients_in
from sqlminer.counting.statistics import Floats
from sqlminer.data.staging import Staged
from sqlminer.data.units import power_of_two_above
from sqlminer.engines.workspace import Workspace
from sqlminer.learners.ensemble_parts import is_drawn
from sqlminer.sql import expressions as sql
from sqlminer.sql.arithmetic import row_sum
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.trees.members import leaf_number
from sqlminer.trees.nodes import Node

Slope = TypeVar("Slope")

_ROWS_FOR_A_LOSS = 50_000
_LARGEST_GRADIENT = 4  # a numeric target is scaled into [-1, 1]
# Above the first number of classes, a tree's splits are chosen on the second of random sums of them.
_MANY_OUTPUTS, _SKETCHES = 20, 8


@dataclass(frozen=True)
class Losses:
    """Means by weight. A numeric target is in its scaled units."""

    training: float
    validation: float | None
    noise: float
    """The expected gain of a useless split."""


class BoostingState:
    def __init__(self, space: Workspace, staged: Staged, loss: str, start: Floats) -> None:
        self.staged = staged
        self._space = space
        self._loss = loss
        self._shape = {"outputs": range(len(start)), "words": range(staged.words)}
        scores = [sql.alias(sql.double(value), "score_" + str(k)) for k, value in enumerate(start)]
        self._table = space.store(
            render("select", columns=[sql.star(), *scores], table=staged.table)
        )
        heaviest, median = space.engine.row(render("ensembles/weights", rows=self._table))
        # A few huge weights must not make every other row look negligible beside the L2 term.
        self.typical_weight: float = min(median, 1.0)
        # The engine sums in 64 bits, which is faster, when it can see that no sum could overflow.
        steps = 2.0**61 / power_of_two_above(
            space.rows_in(self._table) * heaviest * _LARGEST_GRADIENT
        )
        self.is_sketched = len(start) > _MANY_OUTPUTS
        self._counted = _SKETCHES if self.is_sketched else len(start)
        counted = _by_name(range(self._counted), range(self._counted))
        self.statistics: Gradients = gradients_in({n: sql.column(n) for n in counted}, steps)

    def placement(self, number: int, share: float) -> Expr:
        """A fresh share of the training rows for each tree, with the gradients to split on."""
        hessians, gradients = self._each_output("hessian_"), self._each_output("gradient_")
        if self._loss == "squared":
            low, high = sql.number(-_LARGEST_GRADIENT), sql.number(_LARGEST_GRADIENT)
            gradients = [sql.call("least", sql.call("greatest", *gradients, low), high)]
        if self.is_sketched:
            hessians, gradients = _sketch(hessians, gradients, number)
        return self._placed(number, share, _by_name(hessians, gradients))

    def leaf_totals(self, root: Node, number: int, share: float) -> dict[Node, Floats]:
        """Every output's, over the rows that the tree of this number was grown on."""
        if not self.is_sketched:
            return {leaf: leaf.totals for leaf in root.leaves()}
        summed = _by_name(self._each_output("hessian_"), self._each_output("gradient_"))
        query = render(
            "ensembles/leaf_sums",
            placement=self._placed(number, share, summed),
            leaf=leaf_number(root, self.staged),
            names=list(summed),
        )
        sums = np.array(self._space.engine.rows(query)) / self.statistics.weight_steps
        return dict(zip(root.leaves(), sums, strict=True))

    def _placed(self, number: int, share: float, summed: dict[str, Expr]) -> Expr:
        drawn = is_drawn(sql.column("identity"), number, share)
        slopes = self._slopes(sql.all_of([sql.negation(sql.column("apart")), drawn]))
        steps = self.statistics.weight_steps
        return render(
            "ensembles/gradients", slopes=slopes, steps=steps, summed=summed, **self._shape
        )

    def losses(self) -> Losses:
        """The training loss is estimated on a fixed sample, where there are many rows."""
        share = _ROWS_FOR_A_LOSS / self._space.rows_in(self._table)
        steps = self.statistics.weight_steps / 2**10  # a loss can be far larger than a gradient
        judged = sql.any_of([sql.column("apart"), is_drawn(sql.column("identity"), -2, share)])
        squares = [sql.times(each, each) for each in self._each_output("gradient_")]
        hessians = self._each_output("hessian_")
        if len(squares) == 1:
            sums = {
                "squares": sql.call("least", *squares, sql.number(1000)),
                "hessians": hessians[0],
            }
        else:
            sums = {"squares": row_sum(squares), "hessians": row_sum(hessians)}
        query = render("ensembles/losses", slopes=self._slopes(judged), steps=steps, **sums)
        found = {row[0]: row[1:] for row in self._space.engine.rows(query)}
        weight, loss, squared, hessian = found[False]
        apart = found[True][1] / (found[True][0] or 1) if True in found else None
        return Losses(loss / weight, apart, self._counted * squared / max(hessian, 1))

    def median_residuals(self, root: Node) -> dict[Node, Floats]:
        found: dict[int, float] = dict(
            self._space.engine.rows(
                render("ensembles/medians", rows=self._table, leaf=leaf_number(root, self.staged))
            )
        )
        return {leaf: np.array([found[number]]) for number, leaf in enumerate(root.leaves(), 1)}

    def advance(self, root: Node, values: dict[Node, Floats]) -> None:
        by_output = np.array([values[leaf] for leaf in root.leaves()]).T.tolist()
        steps = [sql.look_up(each, "DOUBLE", sql.column("leaf")) for each in by_output]
        query = render(
            "ensembles/advance",
            rows=self._table,
            leaf=leaf_number(root, self.staged),
            values=steps,
            **self._shape,
        )
        previous, self._table = self._table, self._space.store(query)
        self._space.drop(previous)

    def _slopes(self, condition: Expr) -> Expr:
        odds = self._each_output("odds_")
        return render(
            "ensembles/slopes/" + self._loss,
            rows=render("select", table=self._table, where=condition),
            total=row_sum(odds),
            own_odds=sql.pick(odds, sql.plus(sql.column("outcome"), sql.number(1))),
            **self._shape,
        )

    def _each_output(self, kind: str) -> list[Expr]:
        return [sql.column(kind + str(k)) for k in range(len(self._shape["outputs"]))]


def _by_name(hessians: Iterable[Slope], gradients: Iterable[Slope]) -> dict[str, Slope]:
    kinds = {"hessian_": hessians, "gradient_": gradients}
    return {kind + str(k): each for kind, own in kinds.items() for k, each in enumerate(own)}


def _sketch(
    hessians: list[Expr], gradients: list[Expr], seed: int
) -> tuple[list[Expr], list[Expr]]:
    """Each class joins one sum, with a random sign. That keeps a split's gain, on average."""
    random = np.random.default_rng(seed)
    signs = random.choice([-1.0, 1.0], len(gradients))
    groups = np.array_split(random.permutation(len(gradients)), _SKETCHES)
    return (
        [sql.total([hessians[k] for k in group]) for group in groups],
        [
            sql.total([sql.times(sql.double(signs[k]), gradients[k]) for k in group])
            for group in groups
        ],
    )
