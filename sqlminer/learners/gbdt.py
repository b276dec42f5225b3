"""Gradient boosting. With many classes one tree serves them all, with a value for each in a leaf."""

from dataclasses import dataclass, replace

import numpy as np

from sqlminer.counting.kernel import Kernel
from sqlminer.counting.statistics import Floats
from sqlminer.data.dataset import Dataset
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import OptionError
from sqlminer.learners import ensemble_parts as parts
from sqlminer.learners.boosting_rounds import RoundGrower, Settings, pool_rows, settle
from sqlminer.learners.boosting_rows import stage_rows
from sqlminer.learners.boosting_state import BoostingState
from sqlminer.learners.fitted import Fit
from sqlminer.learners.options import BoostingOptions
from sqlminer.learners.tree_plan import binning_for
from sqlminer.models.ensemble import Ensemble
from sqlminer.models.tree import TreeNode
from sqlminer.trees.criteria import newton
from sqlminer.trees.members import publish_member, rounded
from sqlminer.trees.nodes import Node

_ROWS_TO_SPARE = 10_000
_ROWS_TO_VALIDATE = 100
_MOST_HELD_APART = 30_000
_TRIAL_TREES = 35
_NO_LOSS = 1e-4  # as a share of the first
_LARGEST_STEP = 4.0


@dataclass(frozen=True)
class _Run:
    start: Floats
    members: list[tuple[TreeNode, ...]]
    grown: int
    notes: list[str]


def fit_gbdt(space: Workspace, data: Dataset, options: BoostingOptions) -> Fit:
    _loss(data, options)
    pool = parts.draw_pool(space, data, options, binning_for(data, options), pool_rows(data))
    settings, notes = settle(data, options, pool.size), []
    if options.early_stopping and options.validation is None and pool.size < _ROWS_TO_VALIDATE:
        raise OptionError(
            f"Early stopping needs {_ROWS_TO_VALIDATE} rows. Drop it, or give validation rows."
        )
    sets_rows_apart = options.early_stopping is not False and options.validation is None
    apart = 0.0
    if sets_rows_apart and (options.early_stopping or pool.size >= _ROWS_TO_SPARE):
        apart = min(0.1, _MOST_HELD_APART / pool.size)
    elif (
        sets_rows_apart
        and pool.size >= _ROWS_TO_VALIDATE
        and (options.trees, options.target_loss) == (None, None)
    ):
        # A small table needs all its rows, so a short trial only finds out whether it is noisy.
        trial = _boost(space, data, options, pool, replace(settings, trees=_TRIAL_TREES), 0.25)
        if trial.grown - len(trial.members) >= options.patience:
            settings = replace(settings, trees=round(len(trial.members) / 0.75))
            notes.append(
                f"In a trial, the validation loss stopped falling after {len(trial.members)} trees."
            )

    run = _boost(space, data, options, pool, settings, apart)
    features = tuple(each.feature for each in pool.profile.bins)
    model = Ensemble(
        data.target,
        features,
        tuple(run.members),
        tuple(run.start.tolist()),
        "log_odds" if data.target.classes else "number",
    )
    return parts.finish(space, data, pool, model, [*notes, *run.notes])


def _boost(
    space: Workspace,
    data: Dataset,
    options: BoostingOptions,
    pool: parts.Pool,
    settings: Settings,
    apart: float,
) -> _Run:
    loss, target, bins = _loss(data, options), data.target, pool.profile.bins
    staged = stage_rows(space, data, options, pool, apart)
    start = (
        parts.log_priors(data)
        if target.classes
        else _centre(space, BoostingState(space, staged, loss, np.zeros(1)), loss)
    )
    state = BoostingState(space, staged, loss, start)
    settings = replace(settings, l2=settings.l2 * state.typical_weight)
    shift, scale = (0.0, 1.0) if target.classes else (data.units.centre, data.units.max_deviation)
    loss_scale = scale**2 if loss == "squared" else scale

    members: list[tuple[TreeNode, ...]] = []
    note, history = None, [state.losses()]
    grower = RoundGrower(space, data, state, settings, options, history[0].noise)
    while bins and len(target.classes) != 1 and len(members) < settings.trees and not note:
        root = grower.next_tree(len(members), history[-1].noise)
        if loss == "absolute":
            steps = state.median_residuals(root)
        else:
            totals = state.leaf_totals(root, len(members), settings.row_share)
            steps = {leaf: _newton_step(own, settings.l2) for leaf, own in totals.items()}
        values = {
            leaf: rounded(settings.learning_rate * scale * step) for leaf, step in steps.items()
        }
        members.append(
            publish_member(root, values, bins, target, state.statistics, newton(settings.l2))
        )
        state.advance(root, {leaf: value / scale for leaf, value in values.items()})
        history.append(state.losses())

        judged = [each.validation for each in history if each.validation is not None]
        grown, best = len(members), int(np.argmin(judged)) if judged else len(members)
        if (
            options.target_loss is not None
            and history[-1].training * loss_scale <= options.target_loss
        ):
            note = f"Stopped after {grown} trees: the target loss was reached."
        elif options.early_stopping is False:
            continue
        elif grown - best >= options.patience or grown == settings.trees > best:
            note = f"Kept {best} of {grown} trees: the validation loss stopped falling."
            del members[best:]
        elif history[-1].training <= history[0].training * _NO_LOSS ** (1 + (loss == "squared")):
            note = f"Stopped after {grown} trees: next to no loss was left."
    notes = [*grower.draws.notes * bool(members), *filter(None, [note])]
    return _Run(shift + scale * start, members, len(history) - 1, notes)


def _loss(data: Dataset, options: BoostingOptions) -> str:
    classes = len(data.target.classes)
    fitting = (
        ("softmax",)
        if classes > 2
        else ("logistic", "softmax")
        if classes
        else ("squared", "absolute")
    )
    if options.loss is not None and options.loss not in fitting:
        raise OptionError(
            f"loss={options.loss!r} does not fit this target. Use {' or '.join(map(repr, fitting))}."
        )
    return fitting[0] if classes or options.loss is None else options.loss


def _centre(space: Workspace, at_zero: BoostingState, loss: str) -> Floats:
    """The median or the mean: one step from zero, with a tree of one leaf."""
    if loss == "absolute":
        (median,) = at_zero.median_residuals(Node(np.zeros(1), 0)).values()
        return median
    root = Kernel(space, at_zero.staged.only([]), at_zero.statistics).start(
        at_zero.placement(0, 1.0), 1
    )
    return _newton_step(at_zero.statistics.totals(root.node_sums)[:, 0], 0.0)


def _newton_step(totals: Floats, l2: float) -> Floats:
    hessians, gradients = np.split(totals, 2)
    return np.clip(gradients / (hessians + l2 + 1e-12), -_LARGEST_STEP, _LARGEST_STEP)
