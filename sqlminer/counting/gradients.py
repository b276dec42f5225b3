"""Gradients and Hessians as the kernel's statistics, for boosting."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from sqlminer.counting.statistics import Floats, Integers, Statistics
from sqlminer.sql import expressions as sql

Sums = TypeVar("Sums", Floats, Integers)


@dataclass(frozen=True)
class Gradients(Statistics):
    """Totals are each output's Hessian, each one's negative gradient, and the squared gradients."""

    @property
    def measures(self) -> list[str]:
        return list(self.columns)

    def sampled_rows(self, sums: Integers) -> Integers:
        return np.asarray(sums[0])

    def rows(self, sums: Integers) -> Floats:
        return np.asarray(sums[0], dtype=float)

    def totals(self, sums: Integers) -> Floats:
        totals: Floats = np.multiply(sums[1:], 1 / self.weight_steps)
        totals[-1] *= self.weight_steps / self.square_steps
        return totals

    def weight(self, totals: Floats) -> Floats:
        return np.asarray(hessians_of(totals).sum(axis=0))

    def outcomes(self, totals: Floats) -> Floats:
        return np.asarray(gradients_of(totals) / (self.weight(totals) + 1e-9))


def hessians_of(totals: Sums) -> Sums:
    return totals[: len(totals) // 2]


def gradients_of(totals: Floats) -> Floats:
    return totals[len(totals) // 2 : -1]


def gradient_statistics(outputs: int, steps: float, square_steps: float) -> Gradients:
    """The columns hold whole steps, `steps` of them to 1."""
    names = [kind + str(k) for kind in ("hessian_", "gradient_") for k in range(outputs)]
    columns = {name: sql.column(name) for name in [*names, "square"]}
    return Gradients(columns, False, np.ones(1), np.ones(1), steps, steps, square_steps)
