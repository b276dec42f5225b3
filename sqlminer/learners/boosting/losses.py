"""The losses that boosting minimises. A new loss is one class here, and one template."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from sqlminer.counting.statistics import Floats
from sqlminer.data import budget
from sqlminer.data.dataset import Dataset
from sqlminer.errors import OptionError
from sqlminer.learners.boosting.leaf_values import Shrinkage, Steps, newton_steps
from sqlminer.learners.ensemble_parts import log_priors
from sqlminer.sql import expressions as sql
from sqlminer.sql.arithmetic import row_sum
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.trees.nodes import Node

if TYPE_CHECKING:
    from sqlminer.learners.boosting.state import BoostingState, Measures

# A few rows are wild if one has this share of the loss, and lies this many ranges beyond the rest.
_WILD_ROWS, _WILD_SHARE, _WILD_RANGES = 4, 0.2, 10


class Loss:
    """Scores are `shift` + `scale` times what training works with."""

    name: ClassVar[str]
    link: ClassVar[Literal["number", "log_odds"]]
    is_smooth: ClassVar[bool] = True
    """Whether its Hessian tells how far to step."""
    negligible: ClassVar[float] = 1e-4
    """A share of the starting loss below which there is nothing left to learn."""

    def __init__(self, data: Dataset) -> None:
        self._data = data
        self.outputs = 1
        self.shift, self.scale = 0.0, 1.0

    def outcome(self, target: Expr) -> Expr:
        """The target as the template reads it."""
        raise NotImplementedError

    def with_gradients(self, rows: Expr) -> Expr:
        """Adds `loss` and, for each output, its negative gradient and its Hessian."""
        return render("boosting/losses/" + self.name, rows=rows)

    def start(self, at_zero: BoostingState) -> Floats:
        """The best constant scores."""
        raise NotImplementedError

    def clips_wild_targets(self, state: BoostingState, first: Measures) -> bool:
        """Whether `outcome` has changed, so that the rows must be staged again."""
        return False

    def leaf_steps(
        self, state: BoostingState, roots: list[Node], shrinkages: list[Shrinkage]
    ) -> list[Steps]:
        """For the tree of each fit, which the state has just placed its rows in."""
        return list(map(newton_steps, roots, shrinkages))

    def in_users_units(self, loss: float) -> float:
        return loss


class _LogLoss(Loss):
    name = "logistic"
    link = "log_odds"

    def outcome(self, target: Expr) -> Expr:
        return sql.cast(self._data.target.class_index(target), "SMALLINT")

    def start(self, at_zero: BoostingState) -> Floats:
        return log_priors(self._data)


class _SoftmaxLoss(_LogLoss):
    name = "softmax"

    def __init__(self, data: Dataset) -> None:
        super().__init__(data)
        self.outputs = len(data.target.classes)

    def with_gradients(self, rows: Expr) -> Expr:
        odds = [sql.column("odds_" + str(k)) for k in range(self.outputs)]
        own_odds = sql.pick(odds, sql.plus(sql.column("outcome"), sql.number(1)))
        shape = {"outputs": range(self.outputs), "total": row_sum(odds), "own_odds": own_odds}
        return render("boosting/losses/softmax", rows=rows, **shape)


class _RegressionLoss(Loss):
    link = "number"

    def __init__(self, data: Dataset) -> None:
        super().__init__(data)
        self.shift, self.scale = data.units.centre, data.units.max_deviation

    def outcome(self, target: Expr) -> Expr:
        centred = sql.minus(sql.cast(target, "DOUBLE"), sql.double(self.shift))
        return sql.over(centred, sql.double(self.scale))


class _SquaredLoss(_RegressionLoss):
    name = "squared"
    negligible = 1e-8
    _usual: tuple[float, float] | None = None

    def outcome(self, target: Expr) -> Expr:
        outcome = super().outcome(target)
        if self._usual is None:
            return outcome
        low, high = self._usual
        reach = _WILD_RANGES * (high - low)
        arms = [
            (sql.greater(outcome, sql.double(high + reach)), sql.double(high)),
            (sql.greater(sql.double(low - reach), outcome), sql.double(low)),
        ]
        return sql.case(arms, outcome)

    def clips_wild_targets(self, state: BoostingState, first: Measures) -> bool:
        """Too few rows to fill a leaf would otherwise be all that every tree tries to fit."""
        if first.worst_share < _WILD_SHARE or self._data.rows < budget.MIN_ROWS_TO_VALIDATE:
            return False
        query = render("boosting/usual_range", rows=state.staged.table, few=_WILD_ROWS)
        low, high = state.engine.row(query)
        self._usual = (low, high) if low < high else None
        return self._usual is not None

    def start(self, at_zero: BoostingState) -> Floats:
        hessian, gradient, _ = at_zero.measure().totals
        return np.array([gradient / hessian])

    def in_users_units(self, loss: float) -> float:
        return 2 * loss * self.scale**2


class _AbsoluteLoss(_RegressionLoss):
    name = "absolute"
    is_smooth = False

    def start(self, at_zero: BoostingState) -> Floats:
        return np.array([at_zero.median_residuals()[0]])

    def leaf_steps(
        self, state: BoostingState, roots: list[Node], shrinkages: list[Shrinkage]
    ) -> list[Steps]:
        medians = iter(state.median_residuals())
        return [
            replace(newton, of_leaves={leaf: np.array([next(medians)]) for leaf in root.leaves()})
            for root, newton in zip(roots, map(newton_steps, roots, shrinkages), strict=True)
        ]

    def in_users_units(self, loss: float) -> float:
        return loss * self.scale


def loss_for(data: Dataset, asked: str | None) -> Loss:
    classes = len(data.target.classes)
    fitting: dict[str, type[Loss]] = {"squared": _SquaredLoss, "absolute": _AbsoluteLoss}
    if classes > 2:
        fitting = {"softmax": _SoftmaxLoss}
    elif classes:  # with two classes, they are one loss
        fitting = {"logistic": _LogLoss, "softmax": _LogLoss}
    if asked is not None and asked not in fitting:
        raise OptionError(
            f"loss={asked!r} does not fit this target. Use {' or '.join(map(repr, fitting))}."
        )
    return fitting[asked or next(iter(fitting))](data)
