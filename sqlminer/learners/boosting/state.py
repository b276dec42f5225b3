"""The table that boosting works on: staged rows, each with its scores so far.

It holds one fit, or two that grow side by side: the model's own, and a trial that is validated.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sqlminer.counting.statistics import Floats
from sqlminer.data.staging import Staged
from sqlminer.data.units import power_of_two_above, significant
from sqlminer.engines.workspace import Workspace
from sqlminer.learners.boosting.losses import Loss
from sqlminer.sql import expressions as sql
from sqlminer.sql.arithmetic import flushed, row_sum
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.trees.nodes import Node
from sqlminer.trees.walking import leaf_number

# A gradient is at most 4, and the rest leaves room for a sample whose weights exceed the table's.
_LARGEST_GRADIENT = 64
# Sums of doubles vary in their last digits with the threads, and must not change the model.
_DIGITS, _LOSS_DIGITS = 5, 9

Step = list[Expr]
"""What to add to each score."""


@dataclass(frozen=True)
class Measures:
    """Of the scores as they stand. All but the validation figures are of the model's own fit."""

    totals: Floats
    gradient_size: float
    """The sum of the gradients' lengths."""
    weight: float
    training_loss: float
    worst_share: float
    """The part of the training loss that is due to the worst row."""
    validation_loss: float | None
    validation_squares: Floats
    """By leaf, the squared gradients of the validation rows, as shares of their weight."""


class BoostingState:
    def __init__(self, space: Workspace, staged: Staged, loss: Loss, fits: int) -> None:
        self.staged, self.loss, self.fits = staged, loss, fits
        self.engine, self.rows = space.engine, fits * space.rows_in(staged.table)
        self._space, self._words = space, range(staged.words)
        self._table: Expr | None = None
        self._rows = render("boosting/fits", staged=staged.table, fits=fits, words=self._words)
        self._scores = [sql.double(0)] * loss.outputs
        heaviest, median = self.engine.row(render("boosting/weights", rows=staged.table))
        # A few huge weights must not make every other row look negligible beside the L2 term.
        self.typical_weight: float = min(median, 1.0)
        bound = space.rows_in(staged.table) * heaviest * _LARGEST_GRADIENT
        self.steps = 2.0**62 / power_of_two_above(bound)
        """Gradients and Hessians are summed as whole numbers, this many to 1."""

    def add(self, step: Step) -> None:
        """The step is written with the next tree's leaves, and until then added on each read."""
        self._scores = [sql.plus(score, own) for score, own in zip(self._scores, step, strict=True)]

    def add_leaf_values(self, values: Sequence[Floats]) -> None:
        """For the leaves of the trees that were placed last, in order."""
        self.add(looked_up(np.array(values), sql.column("leaf")))

    def write(self, roots: Sequence[Node] = ()) -> None:
        """Stores the scores and, given a tree for each fit, each row's leaf in it."""
        leaf = leaf_number(roots, sql.column("fit"), self.staged, self.rows) if roots else None
        query = self._advanced(leaf or sql.number(1))
        if self._table is None:
            self._table = self._space.store(query)
        else:
            self._space.rewrite(self._table, query)
        self._rows = render("select", table=self._table)
        self._scores = self.each_output("score_")

    def place(self, roots: Sequence[Node]) -> Measures:
        """Gives each node of these trees the totals of all its training rows."""
        self.write(roots)
        leaves = [leaf for root in roots for leaf in root.leaves()]
        measures, totals, rows = self._sum_leaves(self._rows, len(leaves))
        for leaf, own, count in zip(leaves, totals, rows.tolist(), strict=True):
            leaf.totals, leaf.rows = own, count
        for node in (node for root in roots for node in root.bottom_up() if node.children):
            left, right = node.children
            node.totals, node.rows = left.totals + right.totals, left.rows + right.rows
        return measures

    def measure(self) -> Measures:
        return self._sum_leaves(self._advanced(sql.number(1)), 1)[0]

    def training_rows(self, where: Expr | None = None) -> Expr:
        """With their gradients and Hessians, and `size`, the gradient's length."""
        condition = sql.all_of([sql.negation(sql.column("apart")), *filter(None, [where])])
        return self._with_gradients(
            render("select", query=self._advanced(sql.number(1)), where=condition)
        )

    def median_residuals(self) -> list[float]:
        """For each leaf."""
        if self._table is None:
            self.write()
        found = self.engine.rows(render("boosting/medians", rows=self._rows))
        return [median for _, median in sorted(found)]

    def spare_noise(self, rates: Floats) -> float:
        """The share of the noise that is due to sampling each class at these rates."""
        unsampled = sql.double(1 - rates[0])
        if len(rates) > 1:
            position = sql.plus(sql.column("outcome"), sql.number(1))
            unsampled = sql.look_up(1 - rates, "DOUBLE", position)
        shape = {"unsampled": unsampled, "weighted_size": weighted_size(sql.column("weight"))}
        (share,) = self.engine.row(
            render("boosting/spare_noise", rows=self.training_rows(), **shape)
        )
        return significant(share or 0.0, _DIGITS)

    def each_output(self, kind: str) -> list[Expr]:
        return [sql.column(kind + str(k)) for k in range(self.loss.outputs)]

    def _advanced(self, leaf: Expr) -> Expr:
        shape = {"words": self._words, "steps": self._scores, "leaf": leaf}
        return render("boosting/advance", rows=self._rows, **shape)

    def _with_gradients(self, rows: Expr) -> Expr:
        gradients = self.each_output("gradient_")
        size = sql.call("abs", gradients[0])
        if len(gradients) > 1:
            size = sql.call("sqrt", row_sum([sql.times(each, each) for each in gradients]))
        columns = [sql.star(), sql.alias(size, "size")]
        return render("select", columns=columns, query=self.loss.with_gradients(rows))

    def _sum_leaves(self, rows: Expr, leaves: int) -> tuple[Measures, Floats, Floats]:
        """Also the training rows' totals by leaf, and their number."""
        summed = [*self.each_output("hessian_"), *self.each_output("gradient_")]
        query = render(
            "boosting/leaf_sums",
            rows=self._with_gradients(rows),
            summed=summed,
            steps=self.steps,
            weighted_size=weighted_size(sql.column("weight")),
        )
        found = self.engine.arrays(query)
        # In a fixed order, so that the doubles add up alike.
        order = np.lexsort((found["is_apart"], found["leaf"], found["fit"]))
        found = {name: np.asarray(column, dtype=float)[order] for name, column in found.items()}
        leaf, is_apart = found["leaf"].astype(int) - 1, found["is_apart"] == 1
        is_own = ~is_apart & (found["fit"] == 0)
        sums = [found["sum_" + str(k + 1)] / self.steps for k in range(len(summed))]
        squares = np.array([significant(square, _DIGITS) for square in found["square"].tolist()])
        totals = np.array([*sums, squares]).T

        def mean_loss(chosen: NDArray[np.bool_]) -> float:
            return significant(
                found["loss"][chosen].sum() / found["weight"][chosen].sum(), _LOSS_DIGITS
            )

        def by_leaf(values: Floats, chosen: NDArray[np.bool_]) -> Floats:
            placed = np.zeros((leaves, *values.shape[1:]))
            placed[leaf[chosen]] = values[chosen]
            return placed

        judged_weight = significant(found["weight"][is_apart].sum(), _DIGITS)
        measures = Measures(
            totals=totals[is_own].sum(axis=0),
            gradient_size=significant(found["size"][is_own].sum(), _DIGITS),
            weight=significant(found["weight"][is_own].sum(), _DIGITS),
            training_loss=mean_loss(is_own),
            worst_share=found["worst"][is_own].max() / (found["loss"][is_own].sum() or 1),
            validation_loss=mean_loss(is_apart) if judged_weight else None,
            validation_squares=by_leaf(squares, is_apart) / (judged_weight or 1) ** 2,
        )
        return measures, by_leaf(totals, ~is_apart), by_leaf(found["row_count"], ~is_apart)


def looked_up(values: Floats, position: Expr) -> Step:
    """`values` has a row for each position, counted from 1, and a column for each output."""
    return [sql.look_up(own, "DOUBLE", position) for own in values.T.tolist()]


def weighted_size(weight: Expr) -> Expr:
    """A gradient's length times its weight, safe to square."""
    return flushed(sql.times(weight, sql.column("size")))
