"""Prunes a grown tree on rows that did not choose its splits."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sqlminer.counting.kernel import Kernel
from sqlminer.counting.statistics import Floats, Statistics
from sqlminer.data.draws import SMALL_TABLE_ROWS
from sqlminer.data.target import Target
from sqlminer.learners.fitted import Candidate
from sqlminer.learners.options import Pruning
from sqlminer.trees import losses
from sqlminer.trees.cost_complexity import collapse_alphas, prune_at, sum_surviving, typical_alphas
from sqlminer.trees.grower import Growth
from sqlminer.trees.nodes import Node, recount
from sqlminer.trees.reduced_error import prune_by_savings
from sqlminer.trees.tally import Tally

_ROUNDING = 1e-14
_LEAST_SAY, _ROWS_PER_BOOST = 0.1, 20


@dataclass(frozen=True)
class Trial:
    """A tree, and the totals in its nodes of the rows that judge it."""

    root: Node
    judged: Mapping[Node, Floats]


@dataclass(frozen=True)
class Validation:
    trials: list[Trial]
    mean_square: float
    """Of the judging rows' numeric target: the part of their loss that no tree changes."""


def by_folds(kernel: Kernel, roots: list[Node], everything: Tally) -> Validation:
    judged = {node: held.totals for node, held in recount(kernel, roots, by_fold=True).items()}
    return Validation([Trial(root, judged) for root in roots], everything.mean_square())


def by_rows_apart(
    statistics: Statistics, growth: Growth, counted: Mapping[Node, Tally], target: Target
) -> Validation:
    """All rows have been counted anyway, so those outside the sample come by subtraction."""
    root, class_weights = growth.roots[0], np.array(target.class_weights or [1.0])
    judged = {}
    for node in root.walk():
        apart = counted[node].totals(target) - node.totals / statistics.emphasis * class_weights
        judged[node] = apart / (1 - statistics.rates)
    mean_square = 0.0
    if not target.classes:
        sampled = statistics.squares(growth.top.node_sums) / statistics.emphasis
        apart = (counted[root].squares - sampled) / (1 - statistics.rates)
        mean_square = float(apart[0] / (judged[root][0] or 1.0))
    return Validation([Trial(root, judged)], mean_square)


def prune(
    root: Node,
    target: Target,
    method: Pruning,
    everything: Tally,
    validation: Validation | None,
    alpha: float | None,
) -> list[Candidate]:
    """Prunes in place, and returns the cost-complexity path of the tree as it was."""
    judge = _Judge(target, everything)
    saved = judge.own_savings(root)
    alphas = collapse_alphas(root, saved)
    path = np.array(sorted({0.0, *alphas.values()}))
    added = {node: len(node.children) - 1 for node in alphas}
    leaves = 1 + sum_surviving(alphas, added, path).astype(int)
    training = np.maximum(judge.root_loss(root, everything) - sum_surviving(alphas, saved, path), 0)
    validated = judge.path_losses(validation, path) if validation else None

    chosen = None
    if method == "cost_complexity":
        if alpha is None and validated is not None:
            level = validated <= validated.min() + _ROUNDING * training[-1]
            alpha = float(path[np.flatnonzero(level)[-1]])
        chosen = int(np.searchsorted(path, alpha or 0.0, "right")) - 1
        prune_at(root, alphas, path[chosen])
    elif method == "reduced_error" and validation:
        judged = validation.trials[0].judged
        loss = losses.errors if target.classes else losses.squared_error
        scale = judge.weight(judged[root]) * (1 if target.classes else training[-1])
        prune_by_savings(root, losses.savings(root, judged, loss), _ROUNDING * scale)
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


def _boosts(target: Target, everything: Tally) -> Floats | float:
    """Rules that take a class from one in 100,000 to one in 100 barely move the Brier score.

    So on a large table a rare class counts for more, as far as it has the rows to judge by.
    """
    if not target.classes or everything.rows.sum() <= SMALL_TABLE_ROWS:
        return 1.0
    totals = everything.totals(target)
    wanted = _LEAST_SAY * totals.max() / np.maximum(totals, 1e-300)
    return np.asarray(np.maximum(1.0, np.minimum(wanted, everything.rows / _ROWS_PER_BOOST)))


class _Judge:
    """Brier score for classes, since accuracy would prune a rare class's rules away."""

    def __init__(self, target: Target, everything: Tally) -> None:
        self._target = target
        self._boosts = _boosts(target, everything)

    def weight(self, totals: Floats) -> float:
        return float((totals * self._boosts).sum() if self._target.classes else totals[0])

    def _loss(self, fitted: Floats, judged: Floats) -> float:
        if not self._target.classes:
            return losses.squared_error(fitted, judged)
        return losses.brier(fitted * self._boosts, judged * self._boosts)

    def own_savings(self, root: Node) -> dict[Node, float]:
        saved = losses.savings(root, {node: node.totals for node in root.walk()}, self._loss)
        return {node: saving / self.weight(root.totals) for node, saving in saved.items()}

    def root_loss(self, root: Node, rows: Tally) -> float:
        totals = rows.totals(self._target)
        return max(self._loss(root.totals, totals) / self.weight(totals) + rows.mean_square(), 0.0)

    def path_losses(self, validation: Validation, path: Floats) -> Floats:
        loss, weight = np.zeros(len(path)), 0.0
        for trial in validation.trials:
            root = trial.root
            alphas = collapse_alphas(root, self.own_savings(root))
            saved = sum_surviving(
                alphas, losses.savings(root, trial.judged, self._loss), typical_alphas(path)
            )
            loss += self._loss(root.totals, trial.judged[root]) - saved
            weight += self.weight(trial.judged[root])
        return loss / (weight or 1.0) + validation.mean_square
