"""Gradients and hessians as the kernel's statistics, for boosting."""

from dataclasses import dataclass

import numpy as np

from sqlminer.counting.statistics import Floats, Integers, Statistics
from sqlminer.sql.expressions import Expr


@dataclass(frozen=True)
class Gradients(Statistics):
    """Totals are the hessian of each output, and then its negative gradient."""

    @property
    def measures(self) -> list[str]:
        return list(self.columns)

    def totals(self, sums: Integers) -> Floats:
        return sums[1:] / self.weight_steps

    def weight(self, totals: Floats) -> Floats:
        return np.asarray(totals[: len(totals) // 2].sum(axis=0))

    def outcomes(self, totals: Floats) -> Floats:
        hessians, gradients = np.split(totals, 2)
        return np.asarray(gradients / (hessians.sum(axis=0) + 1e-9))


def gradients_in(columns: dict[str, Expr], steps: float) -> Gradients:
    """`columns` hold whole steps, `steps` of them to 1."""
    return Gradients(columns, False, np.ones(1), np.ones(1), steps, steps, steps)
