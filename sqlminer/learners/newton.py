"""Newton's method for a convex loss whose curvature costs far more to measure than its slope.

Between measurements, the slopes seen so far correct the last curvature, as in L-BFGS.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sqlminer.counting.statistics import Floats

Slopes = Callable[[Floats], tuple[float, Floats]]
Solver = Callable[[Floats], Floats]
"""Multiplies by an inverse of the curvature."""

_MOST_STEPS = 300
_MOST_HALVINGS = 30
_MEMORY = 30
_FIRST_REACH = 2.0
_NOISE = 1e-13  # of a sum of doubles


@dataclass(frozen=True)
class Minimum:
    weights: Floats
    loss: float
    converged: bool


def minimise(
    slopes: Slopes,
    solver_at: Callable[[int, Floats], Solver],
    weights: Floats,
    tolerance: float,
    most_scans: float = math.inf,
    negligible: float = 0.0,
) -> Minimum:
    """Stops when about `tolerance` of the first loss is left to gain, or `negligible` of the
    present one.

    `solver_at` is given the step's number. It may return the same solver again.
    `most_scans` bounds the calls of `slopes`.
    """
    loss, slope = slopes(weights)
    scale, solver, last_gain = loss, None, 0.0
    reach, scans = _FIRST_REACH if len(weights) > 1 else math.inf, 1
    history: list[tuple[Floats, Floats]] = []
    for number in range(_MOST_STEPS):
        if (measured := solver_at(number, weights)) is not solver:
            solver, history = measured, []
        step = -_corrected(measured, history[-_MEMORY:], slope)
        gain = float(-np.vdot(step, slope)) / 2
        left = gain * min(1.0, gain / last_gain) if last_gain else gain
        limits = (tolerance, scale), (negligible, loss)
        if any(left <= share * whole and gain <= share**0.5 * whole for share, whole in limits):
            return Minimum(weights + step, max(loss - gain, 0.0), converged=True)
        step, is_cut = _within(reach, step, slope), False
        for _ in range(_MOST_HALVINGS):
            if (scans := scans + 1) > most_scans:
                return Minimum(weights, loss, converged=False)
            new_loss, new_slope = slopes(weights + step)
            if new_loss <= loss + 1e-4 * np.vdot(step, slope) + _NOISE * scale:
                break
            step, is_cut = step / (2 if new_loss < 2 * loss else 10), True
        else:
            break
        if len(weights) > 1:
            reach = max(float(np.abs(step).max()) * (1 if is_cut else 2), _FIRST_REACH)
        if np.vdot(step, new_slope - slope) > 0:
            history.append((step, new_slope - slope))
        weights, loss, slope, last_gain = weights + step, new_loss, new_slope, gain
    return Minimum(weights, loss, converged=False)


def _within(reach: float, step: Floats, slope: Floats) -> Floats:
    """A class that no row is given to has no curvature, and its huge step would stall the rest."""
    excess = np.abs(step).max(axis=1, keepdims=True) / reach
    shortened = step / np.maximum(excess, 1), step / max(excess.max(), 1)
    return min(shortened, key=lambda each: float(np.vdot(each, slope)))


def _corrected(solver: Solver, history: list[tuple[Floats, Floats]], slope: Floats) -> Floats:
    """The two-loop recursion."""
    shares = []
    for step, change in reversed(history):
        shares.append(np.vdot(step, slope) / np.vdot(step, change))
        slope = slope - shares[-1] * change
    direction = solver(slope)
    for (step, change), share in zip(history, reversed(shares), strict=True):
        direction = direction + (share - np.vdot(change, direction) / np.vdot(step, change)) * step
    return direction
