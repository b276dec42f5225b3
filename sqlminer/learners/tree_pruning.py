"""Prunes a grown tree on rows that did not choose its splits."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sqlminer.counting.statistics import Floats, Integers
from sqlminer.data.target import Target
from sqlminer.learners.fitted import Candidate
from sqlminer.learners.options import Pruning
from sqlminer.trees import losses
from sqlminer.trees.cost_complexity import collapse_alphas, prune_at, sum_surviving, typical_alphas
from sqlminer.trees.criteria import Criterion, entropy
from sqlminer.trees.nodes import Node
from sqlminer.trees.reduced_error import prune_by_savings
from sqlminer.trees.tally import Tally

_ROUNDING = 1e-14


@dataclass(frozen=True)
class Trial:
    """A tree, and the totals in its nodes of the rows that judge it."""

    root: Node
    judged: Mapping[Node, Floats]
    refitted: Mapping[Node, Tally] | None = None
    """The rows that will set the nodes' predictions, if they are the judging rows and the tree's own."""


@dataclass(frozen=True)
class Validation:
    trials: list[Trial]
    mean_square: float
    """Of the judging rows' numeric target: the part of their loss that no tree changes."""
    rows: float = math.inf
    """The judging rows, where a single trial may be lucky. Otherwise the lowest loss wins."""


class Judge:
    """Brier score for classes, since accuracy would prune a rare class's rules away."""

    def __init__(self, target: Target, criterion: Criterion, *, has_rare_class: bool) -> None:
        self.target, self._criterion = target, criterion
        self.loss = losses.brier if target.classes else losses.squared_error
        self._by_log_loss = has_rare_class or criterion is entropy

    def weight(self, totals: Floats) -> float:
        return float(totals.sum() if self.target.classes else totals[0])

    def alphas(self, root: Node) -> dict[Node, float]:
        """Splits go in the order of what they save beyond chance.

        Rules that take a class from one in 100,000 to one in 100 barely move the Brier score. By
        log loss they come early, so they are in the trees that the score then chooses among.
        """
        saved = self.own_savings(root, losses.log_loss if self._by_log_loss else self.loss)
        weight = self.weight(root.totals)
        return collapse_alphas(root, {n: saved[n] - self._chance(n) / weight for n in saved})

    def _chance(self, node: Node) -> float:
        """In the units of the loss that orders the splits."""
        if not self._by_log_loss or not node.chance:
            return node.chance
        if self._criterion is entropy:
            return node.chance * math.log(2)
        # Near zero, both gains are multiples of Pearson's chi-squared.
        shares = node.totals[node.totals > 0] / node.totals.sum()
        return float(node.chance * (len(shares) - 1) / max(2 * (1 - shares @ shares), 1e-12))

    def own_savings(self, root: Node, loss: losses.Loss) -> dict[Node, float]:
        saved = losses.savings(
            root, losses.as_leaves(root, {node: node.totals for node in root.walk()}, loss)
        )
        return {node: saving / self.weight(root.totals) for node, saving in saved.items()}

    def root_loss(self, root: Node, rows: Tally) -> float:
        totals = rows.totals(self.target)
        return max(self.loss(root.totals, totals) / self.weight(totals) + rows.mean_square(), 0.0)

    def _as_leaves(self, trial: Trial) -> dict[Node, float]:
        """A sample's own shares are far noisier than those that the model will have.

        So each node is judged as refitted, plus what it gains from having seen the judging rows:
        twice its variance over its rows, as in Mallows's Cp.
        """
        if trial.refitted is None:
            return losses.as_leaves(trial.root, trial.judged, self.loss)
        found = dict.fromkeys(trial.root.walk(), 0.0)
        for node in found:
            own, judged = trial.refitted[node], trial.judged[node]
            totals = own.totals(self.target)
            if weight := self.weight(totals):
                scatter = self.loss(totals, totals) if self.target.classes else own.scatter()
                optimism = 2 * scatter / weight * self.weight(judged) / max(own.rows.sum() - 1, 1)
                found[node] = self.loss(totals, judged) + optimism
        return found

    def path_losses(self, validation: Validation, path: Floats) -> Floats:
        loss, weight = np.zeros(len(path)), 0.0
        for trial in validation.trials:
            root = trial.root
            as_leaf = self._as_leaves(trial)
            savings = losses.savings(root, as_leaf)
            saved = sum_surviving(self.alphas(root), savings, typical_alphas(path))
            loss += as_leaf[root] - saved
            weight += self.weight(trial.judged[root])
        return loss / (weight or 1.0) + validation.mean_square


def prune(
    root: Node,
    judge: Judge,
    method: Pruning,
    everything: Tally,
    validation: Validation | None,
    alpha: float | None,
) -> list[Candidate]:
    """Prunes in place, and returns the cost-complexity path of the tree as it was."""
    target = judge.target
    saved, alphas = judge.own_savings(root, judge.loss), judge.alphas(root)
    path = np.array(sorted({0.0, *alphas.values()}))
    added = {node: len(node.children) - 1 for node in alphas}
    leaves = 1 + sum_surviving(alphas, added, path).astype(int)
    training = np.maximum(judge.root_loss(root, everything) - sum_surviving(alphas, saved, path), 0)
    validated = judge.path_losses(validation, path) if validation else None

    chosen = None
    if method == "cost_complexity":
        if alpha is None and validation and validated is not None:
            luck = _luck(training, leaves, int(validated.argmin()), validation.rows)
            level = validated <= validated.min() + luck + _ROUNDING * training[-1]
            alpha = float(path[np.flatnonzero(level)[-1]])
        chosen = int(np.searchsorted(path, alpha or 0.0, "right")) - 1
        prune_at(root, alphas, path[chosen])
    elif method == "reduced_error" and validation:
        judged = validation.trials[0].judged
        loss = losses.errors if target.classes else losses.squared_error
        scale = judge.weight(judged[root]) * (1 if target.classes else training[-1])
        prune_by_savings(
            root, losses.savings(root, losses.as_leaves(root, judged, loss)), _ROUNDING * scale
        )
    return [
        Candidate(
            float(path[i]),
            int(leaves[i]),
            float(training[i]),
            None if validated is None else max(float(validated[i]), 0.0),
            i == chosen,
        )
        for i in range(len(path))
    ]


def _luck(training: Floats, leaves: Integers, best: int, rows: float) -> Floats:
    """How far the best tree may lead each smaller one by luck, on so many judging rows.

    That is the lead's standard error, which follows from how far the two fits differ. It is held to
    one row's loss for each further leaf, so that a leaf of a few telling rows stays.
    """
    per_row = training[best] / rows
    errors = 2 * np.sqrt(np.abs(training - training[best]) * per_row)
    return np.asarray(np.minimum(errors, np.abs(leaves - leaves[best]) * per_row))
