"""The table that boosting works on: staged rows, each with its scores so far."""

from dataclasses import dataclass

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

_ROWS_FOR_A_LOSS = 50_000
_LARGEST_GRADIENT = 4  # a numeric target is scaled into [-1, 1]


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
        self._shape = {"loss": loss, "outputs": range(len(start)), "words": range(staged.words)}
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
        names = [kind + str(k) for kind in ("hessian_", "gradient_") for k in range(len(start))]
        self.statistics: Gradients = gradients_in({name: sql.column(name) for name in names}, steps)

    def placement(self, number: int, share: float) -> Expr:
        """A fresh share of the training rows for each tree, with their gradients."""
        steps, bound = self.statistics.weight_steps, _LARGEST_GRADIENT
        drawn = is_drawn(sql.column("identity"), number, share)
        slopes = self._slopes(sql.all_of([sql.negation(sql.column("apart")), drawn]))
        return render("ensembles/gradients", slopes=slopes, steps=steps, bound=bound, **self._shape)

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
        return Losses(loss / weight, apart, len(self._shape["outputs"]) * squared / max(hessian, 1))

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
