"""Split criteria. Each scores totals (statistics by entries); higher is purer.

A split's gain, times its node's weight, is its children's scores less the node's own.
"""

from collections.abc import Callable

import numpy as np

from sqlminer.counting.gradients import gradients_of, hessians_of
from sqlminer.counting.statistics import Floats

Criterion = Callable[[Floats], Floats]

_TINY = 1e-300


def gini(totals: Floats) -> Floats:
    squares = np.einsum("k...,k...->...", totals, totals)
    return np.asarray(squares / np.maximum(totals.sum(axis=0), _TINY))


def entropy(totals: Floats) -> Floats:
    return np.asarray(weighted_log(totals).sum(axis=0) - weighted_log(totals.sum(axis=0)))


def squared_error(totals: Floats) -> Floats:
    return np.asarray(totals[1] ** 2 / np.maximum(totals[0], _TINY))


def weighted_log(weights: Floats) -> Floats:
    return weights * np.log2(np.maximum(weights, _TINY))


def newton(l2: float) -> Criterion:
    """For boosting: twice the loss that a Newton step would remove."""

    def score(totals: Floats) -> Floats:
        gradients = gradients_of(totals)
        steps = gradients / (hessians_of(totals) + max(l2, 1e-9))
        return np.asarray(np.einsum("k...,k...->...", gradients, steps))

    return score
