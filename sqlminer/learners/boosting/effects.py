"""One column's main effect: a value for each bin, which moves only as far as it beats chance."""

import math
from dataclasses import dataclass

import numpy as np

from sqlminer.counting.gradients import gradients_of, hessians_of
from sqlminer.counting.splits import Split
from sqlminer.counting.statistics import Floats
from sqlminer.data.bins import Bins, Categories
from sqlminer.trees.chance import best_cut_gain
from sqlminer.trees.nodes import Node

_LARGEST_STEP = 2.0
_CATEGORY_VALUES = 48  # rounding hundreds of categories to these few keeps the model small
_USUAL_COLUMNS = 20


@dataclass
class Effect:
    bins: Bins
    values: Floats
    """By fit, code and output."""
    totals: Floats
    """By code, when the column first had an effect."""

    @classmethod
    def flat(cls, bins: Bins, totals: Floats) -> "Effect":
        """`totals` are by fit and code."""
        statistics, fits, codes = totals.shape
        return cls(bins, np.zeros((fits, codes, statistics // 2)), totals[:, 0])

    def add(self, step: Floats) -> None:
        self.values = self.values + step
        _, codes, outputs = step.shape
        if isinstance(self.bins, Categories) and codes > _CATEGORY_VALUES and outputs == 1:
            unit = np.ptp(self.values, axis=1, keepdims=True) / _CATEGORY_VALUES + 1e-300
            self.values = np.round(self.values / unit) * unit

    def as_tree(self, feature: int) -> tuple[Node, dict[Node, Floats], float]:
        """The model's own fit as one split, with its leaves' values and its gain."""
        values = self.values[0]
        if isinstance(self.bins, Categories):
            branches = np.unique(values, axis=0, return_inverse=True)[1].ravel()
        else:
            changes = (values[1:] != values[:-1]).any(axis=1)
            branches = np.concatenate([[0], np.cumsum(changes)])
        count = int(branches.max()) + 1
        children = [Node(self.totals[:, branches == b].sum(axis=1), 0) for b in range(count)]
        split = Split(feature, None, tuple(branches.tolist()), count)
        firsts = np.unique(branches, return_index=True)[1]
        gain = float((hessians_of(self.totals) * values.T**2).sum())
        root = Node(self.totals.sum(axis=1), 0, split, children)
        return root, dict(zip(children, values[firsts], strict=True)), gain


def category_step(totals: Floats, values: Floats, l2: float, columns: int) -> Floats:
    """Toward the random effects, whose variance is the categories' scatter beyond chance."""
    hessians, gradients, squares = _centred(totals)
    weight, freedom = hessians.sum(axis=0) + 1e-100, (hessians > 0).sum(axis=0) - 1
    noise = squares.sum() / weight.sum()
    without = gradients + hessians * values
    without -= hessians * without.sum(axis=0) / weight
    scatter = (without**2 / (hessians + 1e-9)).sum(axis=0)
    # One wild row makes its category scatter, and shows in that category's own noise.
    own_noise = squares / (hessians.sum(axis=1) + l2 + 1e-9)
    variance = np.maximum(noise**2 * freedom, (own_noise**2).sum())
    luck = _luck(columns)
    excess = scatter - noise * (freedom + luck) - np.sqrt((2 + 2 * luck) * variance)
    penalty = l2 + noise * weight / np.maximum(excess, 1e-100) + 1e-12
    step = np.where(excess > 0, (gradients - penalty * values) / (hessians + penalty), -values)
    return _bounded(step, hessians)


def range_step(totals: Floats, values: Floats, l2: float, columns: int) -> Floats:
    """A step function, cut again and again while a cut beats chance."""
    hessians, gradients, squares = _centred(totals)
    outputs, pooled = hessians.shape[1], squares.sum() / (hessians.sum() + 1e-100)
    step, pending = np.zeros_like(values), [(0, len(values), _luck(columns))]
    while pending:
        start, end, luck = pending.pop()
        if end - start < 2:
            continue
        low, low_weight = gradients[start:end].cumsum(axis=0), hessians[start:end].cumsum(axis=0)
        high, high_weight = low[-1] - low, low_weight[-1] - low_weight
        low_step, high_step = low / (low_weight + l2 + 1e-12), high / (high_weight + l2 + 1e-12)
        scores = (low * low_step + high * high_step).sum(axis=1)
        cut = int(scores[:-1].argmax())
        gain, middle = scores[cut] - scores[-1], start + cut + 1
        # The smaller side's noise decides, and a few wild rows there show in its own.
        sides = [(low_weight[cut].sum(), start, middle), (high_weight[cut].sum(), middle, end)]
        weight, first, last = min(sides)
        noise = max(pooled, squares[first:last].sum() / (weight + outputs * l2 + 1e-12))
        freedom = outputs + math.sqrt(outputs) * (best_cut_gain(np.array(end - start)) + luck)
        if gain > noise * freedom:
            kept = 1 - noise * freedom / gain
            step[start:middle] += kept * (low_step[cut] - low_step[-1])
            step[middle:end] += kept * (high_step[cut] - low_step[-1])
            pending += [(start, middle, 0.0), (middle, end, 0.0)]
    step = _bounded(step, hessians)
    if not hessians[0].any():  # no row lacks the value, so one that does gets the average
        step[0] = 0
    return step


def _centred(totals: Floats) -> tuple[Floats, Floats, Floats]:
    """By code and output: Hessians, and gradients less the intercept's part. By code: squares."""
    hessians, gradients = hessians_of(totals).T, gradients_of(totals).T
    mean = gradients.sum(axis=0) / (hessians.sum(axis=0) + 1e-100)
    return hessians, gradients - hessians * mean, totals[-1]


def _bounded(step: Floats, hessians: Floats) -> Floats:
    step = np.clip(step, -_LARGEST_STEP, _LARGEST_STEP)
    return np.asarray(step - (step * hessians).sum(axis=0) / (hessians.sum(axis=0) + 1e-100))


def _luck(columns: int) -> float:
    """What the luckiest of many useless columns gains beyond the luckiest of a usual table's."""
    return 2 * math.log(max(columns / _USUAL_COLUMNS, 1))
