"""Draws the rows that a round's trees grow on.

A row's probability rises with its gradient and its Hessian, and it is reweighted to make up for
that (minimal variance sampling). So a small sample keeps rare classes and badly fitted rows.
"""

import numpy as np

from sqlminer.counting.gradients import Gradients, gradient_statistics, hessians_of
from sqlminer.data.units import power_of_two_above, significant
from sqlminer.learners.boosting.state import BoostingState, Measures, weighted_size
from sqlminer.sql import expressions as sql
from sqlminer.sql.arithmetic import random_bits, row_sum
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render

# Above the first number of classes, a tree's splits are chosen on the second of random sums of them.
MANY_OUTPUTS, _SKETCHES = 20, 8
_HESSIAN_SHARE = 0.3  # of the gradients' say in a row's probability
_BITS = 32


def by_share(
    state: BoostingState, last: Measures, number: int, share: float
) -> tuple[Expr, Gradients]:
    """Every row has the same probability. `number` is the round's."""
    return _drawn(state, last, number, sql.double(share) if share < 1 else None)


def by_importance(
    state: BoostingState, last: Measures, number: int, rows: float
) -> tuple[Expr, Gradients]:
    """Up to about this many rows, going by the gradients of the round before."""
    size = max(last.gradient_size, 1e-100)
    per_size = significant(rows / size / (1 + _HESSIAN_SHARE), 4)
    hessian = max(float(hessians_of(last.totals).sum()), 1e-100)
    per_hessian = significant(per_size * _HESSIAN_SHARE * size / hessian, 4)
    importance = sql.plus(
        sql.times(sql.column("size"), sql.double(per_size)),
        sql.times(row_sum(state.each_output("hessian_")), sql.double(per_hessian)),
    )
    chance = sql.call("least", sql.times(sql.column("weight"), importance), sql.double(1))
    return _drawn(state, last, number, chance)


def _drawn(
    state: BoostingState, last: Measures, number: int, chance: Expr | None
) -> tuple[Expr, Gradients]:
    hessians, gradients = state.each_output("hessian_"), state.each_output("gradient_")
    if len(gradients) > MANY_OUTPUTS:
        hessians, gradients = _sketch(hessians, gradients, number)
    # Reweighting raises the sum of squares, though never above the square of the summed sizes.
    square_steps = 2.0**56 / power_of_two_above(max(last.gradient_size**2, 1e-200))
    statistics = gradient_statistics(len(gradients), state.steps, square_steps)
    is_drawn = sql.boolean(True)
    if chance:
        ticket = random_bits([sql.column("identity"), sql.number(number)], _BITS)
        limit = sql.times(sql.column("chance"), sql.double(2**_BITS))
        is_drawn = sql.greater(limit, sql.plus(sql.cast(ticket, "DOUBLE"), sql.double(0.5)))
    query = render(
        "boosting/sample",
        rows=state.training_rows(),
        chance=chance or sql.double(1),
        is_drawn=is_drawn,
        summed=dict(zip(statistics.columns, [*hessians, *gradients], strict=False)),
        steps=state.steps,
        scaled_size=weighted_size(sql.column("stands_for")),
        square_steps=square_steps,
        most_square=2.0**56,
        words=range(state.staged.words),
    )
    return query, statistics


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
