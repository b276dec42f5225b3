"""Newton steps for a tree's leaves, in which each split counts as far as it beats chance."""

from dataclasses import dataclass

import numpy as np

from sqlminer.counting.gradients import gradients_of, hessians_of
from sqlminer.counting.statistics import Floats
from sqlminer.learners.boosting.chance import GradientChance
from sqlminer.trees.nodes import Node

_LARGEST_STEP = 4.0
# A split that only just reaches the gain of chance loses this share of its step.
_DOUBT = 0.6


@dataclass(frozen=True)
class Shrinkage:
    chance: GradientChance
    searched: dict[Node, tuple[float, float]]
    """For each split, the noise and the gain of chance in the sample that chose it."""
    shrinks: bool


@dataclass(frozen=True)
class Steps:
    of_leaves: dict[Node, Floats]
    gains: dict[Node, float]
    """Each split's gain above chance."""
    freedom: float
    """How many splits took a whole step, or as many in parts."""


def newton_steps(root: Node, shrinkage: Shrinkage) -> Steps:
    """The nodes' totals are of all the training rows, and not of the sample alone."""
    nodes = list(root.walk())
    places = {node: place for place, node in enumerate(nodes)}
    totals = np.array([node.totals for node in nodes]).T
    own = gradients_of(totals) / (hessians_of(totals) + shrinkage.chance.l2 + 1e-12)
    scores = (own * gradients_of(totals)).sum(axis=0).tolist()
    noises = shrinkage.chance.noise(totals, np.array([node.rows for node in nodes]))[0].tolist()

    steps, gains, freedom = own.T.copy(), {}, 0.0
    for place, node in enumerate(nodes):
        if not node.children:
            continue
        below = [places[child] for child in node.children]
        gain = max(sum(scores[child] for child in below) - scores[place], 1e-300)
        sample_noise, sample_chance = shrinkage.searched[node]
        luck = sample_chance / sample_noise if sample_noise > 0 else 0.0
        # The search could pick out only the part of the noise that its sample shares with all rows.
        shared = min(noises[place] / sample_noise, 1.0) if sample_noise > 0 else 1.0
        chance = noises[place] * (1 + (luck - 1) * shared)
        kept = 1 - _DOUBT * min(chance / gain, 1.0) if shrinkage.shrinks else 1.0
        for child in below:
            steps[child] = steps[place] + kept * (own[:, child] - own[:, place])
        gains[node], freedom = max(gain - noises[place] * luck, 0.0), freedom + kept
    steps = np.clip(steps, -_LARGEST_STEP, _LARGEST_STEP)
    return Steps({leaf: steps[places[leaf]] for leaf in root.leaves()}, gains, freedom)
