"""Gradient boosting. With many classes one tree serves them all, with a value for each in a leaf."""

from dataclasses import dataclass

import numpy as np

from sqlminer.counting.gradients import gradient_statistics, hessians_of
from sqlminer.counting.statistics import Floats
from sqlminer.data import budget
from sqlminer.data.dataset import Dataset
from sqlminer.engines.workspace import Workspace
from sqlminer.learners import ensemble_parts as parts
from sqlminer.learners.boosting.columns import ActiveColumns
from sqlminer.learners.boosting.leaf_values import Steps
from sqlminer.learners.boosting.losses import loss_for
from sqlminer.learners.boosting.main_effects import MainEffects
from sqlminer.learners.boosting.rounds import Rounds
from sqlminer.learners.boosting.rows import stage_rows
from sqlminer.learners.boosting.settings import settle
from sqlminer.learners.boosting.state import BoostingState, Measures
from sqlminer.learners.boosting.stopping import Checkpoint, Ending, Stopping
from sqlminer.learners.fitted import Fit
from sqlminer.learners.options import BoostingOptions
from sqlminer.learners.tree_plan import binning_for
from sqlminer.models.ensemble import Ensemble
from sqlminer.models.tree import TreeNode
from sqlminer.sql import expressions as sql
from sqlminer.trees.members import publish_member
from sqlminer.trees.nodes import Node

# The main effects take a step before each of these trees, at this multiple of the learning rate.
_EFFECT_ROUNDS, _EFFECT_RATE = (0, 1, 2, 3, 5, 8), 3.0
# By this round the signal and the noise are known well enough to size the sample.
_SIZING_ROUND = 3


@dataclass(frozen=True)
class _Round:
    roots: list[Node]
    """One for each fit."""
    values: list[Floats]
    """Of all their leaves."""
    steps: Steps
    """Of the model's own fit."""


def fit_gbdt(space: Workspace, data: Dataset, options: BoostingOptions) -> Fit:
    boosting = _Boosting(space, data, options)
    ending = boosting.run()
    notes = list(filter(None, [ending.note]))
    model, roots = boosting.model(ending.kept)
    return parts.finish(space, data, boosting.pool, model, notes, roots)


class _Boosting:
    def __init__(self, space: Workspace, data: Dataset, options: BoostingOptions) -> None:
        self._space, self._data, self._options = space, data, options
        self._loss = loss_for(data, options.loss)
        rows = budget.first_pool_rows(data.rows)
        self.pool = parts.draw_pool(space, data, options, binning_for(data, options), rows)
        self._settings = settle(data, options, self._loss, self.pool.size)
        self._first = self._begin()
        self._model_start: Floats = self._start
        if not options.exact and self._loss.clips_wild_targets(self._state, self._first):
            self._first = self._begin()  # the model still starts from the mean of them all
        self._effects = MainEffects(self._state.fits, self._loss.outputs)
        self._rounds: list[_Round] = []

    def run(self) -> Ending:
        settings, variance = self._settings, 0.0
        if not self.pool.profile.bins or len(self._data.target.classes) == 1:
            return Ending(Checkpoint(0, self._effects, variance), None)
        first = last = self._first
        stopping = Stopping(self._options, self._loss, first)
        if settings.has_main_effects:
            stopping.check(Checkpoint(0, self._effects, variance), first, is_last=False)
        columns = ActiveColumns(len(self.pool.profile.bins), self._options)
        grower = Rounds(self._space, settings, self._options, columns)
        for number in range(settings.trees):
            if number == _SIZING_ROUND and self._grow_pool(first, last):
                stopping.restart()
                last = self._state.measure()
            if settings.has_main_effects and number in _EFFECT_ROUNDS:
                last = self._step_effects(last, columns)
            roots, shrinkages = grower.next_trees(self._state, last, number, self.pool.size)
            # The statement that sums the new leaves also measures the trees before them.
            last = self._state.place(roots)
            if ending := stopping.check(Checkpoint(number, self._effects, variance), last, False):
                return ending
            steps = self._loss.leaf_steps(self._state, roots, shrinkages)
            values = [settings.learning_rate * v for own in steps for v in own.of_leaves.values()]
            self._state.add_leaf_values(values)
            self._rounds.append(_Round(roots, values, steps[0]))
            variance += float(last.validation_squares @ (np.array(values) ** 2).mean(axis=1))
        now = Checkpoint(settings.trees, self._effects, variance)
        return stopping.check(now, self._state.measure(), is_last=True) or Ending(now, None)

    def model(self, kept: Checkpoint) -> tuple[Ensemble, list[Node]]:
        """With its trees on bin codes."""
        rate, loss = self._settings.learning_rate, self._loss
        members = []
        for own in self._rounds[: kept.trees]:
            values = dict(zip(own.roots[0].leaves(), own.values, strict=False))
            # A step of this length removes that share of the gain.
            gains = {node: rate * (2 - rate) * gain for node, gain in own.steps.gains.items()}
            members.append(self._published(own.roots[0], values, gains))
        effects, roots = [], []
        for feature, effect in sorted(kept.effects.effects.items()):
            root, values, gain = effect.as_tree(feature)
            if len(values) > 1:
                effects.append(self._published(root, values, {root: gain}))
                roots.append(root)
        start = loss.shift + loss.scale * (self._model_start + kept.effects.intercepts[0])
        features = tuple(each.feature for each in self.pool.profile.bins)
        model = Ensemble(
            self._data.target,
            features,
            tuple(members),
            tuple(start.tolist()),
            loss.link,
            effects=tuple(effects),
        )
        return model, roots + [own.roots[0] for own in self._rounds[: kept.trees]]

    def _published(
        self, root: Node, values: dict[Node, Floats], gains: dict[Node, float]
    ) -> tuple[TreeNode, ...]:
        scaled = {leaf: self._loss.scale * own for leaf, own in values.items()}
        statistics = gradient_statistics(self._loss.outputs, 1, 1)
        return publish_member(
            root, scaled, gains, self.pool.profile.bins, self._data.target, statistics
        )

    def _begin(self) -> Measures:
        self._state = self._staged()
        self._start: Floats = self._loss.start(self._state)
        self._state.add(list(map(sql.double, self._start)))
        return self._state.measure()

    def _staged(self) -> BoostingState:
        rows, share = self.pool.size, 0.0
        needs_trial = self._settings.sets_rows_apart and budget.validates_by_trial(rows)
        if self._settings.sets_rows_apart:
            share = budget.TRIAL_SHARE if needs_trial else budget.validation_share(rows)
        staged = stage_rows(self._space, self._data, self._options, self._loss, self.pool, share)
        return BoostingState(self._space, staged, self._loss, 1 + needs_trial)

    def _step_effects(self, last: Measures, columns: ActiveColumns) -> Measures:
        settings, is_first = self._settings, not self._rounds
        rate = min(_EFFECT_RATE * settings.learning_rate, 1.0)
        l2 = settings.l2 * self._state.typical_weight
        self._effects = self._effects.step(self._space, self._state, last, rate, l2)
        for feature in self._effects.effects:
            columns.keep(feature)
        return self._state.measure() if is_first else last

    def _grow_pool(self, first: Measures, last: Measures) -> bool:
        """Takes more rows, if they would make a better model, and scores them with this one."""
        pool, settings = self.pool, self._settings
        if pool.sample.is_whole or self._options.sample not in (None, "auto"):
            return False
        freedom = settings.learning_rate * settings.trees * self._rounds[-1].steps.freedom
        noise = last.totals[-1] / hessians_of(last.totals).sum() / last.weight
        if not self._loss.is_smooth:  # its Hessian does not turn gradients into loss
            noise = last.training_loss / pool.size
        cost = (
            freedom * noise * self._loss.outputs**0.5 * self._state.spare_noise(pool.sample.rates)
        )
        removed = first.training_loss - last.training_loss
        needed = budget.pool_rows(self._data.rows, pool.size, cost, removed, last.training_loss)
        if needed == pool.size:
            return False
        self.pool = parts.grown_pool(self._space, self._data, pool, needed)
        self._state = state = self._staged()
        state.add(list(map(sql.double, self._start)))
        state.add(self._effects.as_step(state))
        for own in self._rounds:
            state.write(own.roots)
            state.add_leaf_values(own.values)
        return True
