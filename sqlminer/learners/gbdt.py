"""Gradient boosting. With many classes one tree serves them all, with a value for each in a leaf."""

import numpy as np

from sqlminer.counting.kernel import Kernel
from sqlminer.counting.statistics import Floats
from sqlminer.data.dataset import Dataset
from sqlminer.data.sources import open_source
from sqlminer.data.staging import Staged
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import OptionError
from sqlminer.learners import ensemble_parts as parts
from sqlminer.learners.boosting_rounds import RoundGrower, pool_rows, settle
from sqlminer.learners.boosting_state import BoostingState, stage_for_boosting
from sqlminer.learners.fitted import Fit
from sqlminer.learners.options import BoostingOptions
from sqlminer.learners.tree_plan import binning_for
from sqlminer.metrics.scored import labelled_for
from sqlminer.models.binding import expected_types
from sqlminer.models.ensemble import Ensemble
from sqlminer.models.tree import TreeNode
from sqlminer.sql import expressions as sql
from sqlminer.sql.templates import render
from sqlminer.trees.criteria import newton
from sqlminer.trees.members import publish_member, rounded
from sqlminer.trees.nodes import Node

_ROWS_TO_VALIDATE = 10_000
_MOST_HELD_APART = 30_000
_NO_LOSS = 1e-4  # as a share of the first
_LARGEST_STEP = 4.0


def fit_gbdt(space: Workspace, data: Dataset, options: BoostingOptions) -> Fit:
    loss = _loss(data, options)
    pool = parts.draw_pool(space, data, options, binning_for(data, options), pool_rows(data))
    settings, target, bins = (
        settle(data, options, pool.size),
        data.target,
        pool.profile.bins,
    )
    staged = _stage(space, data, options, pool)
    start = _start(space, data, staged, loss)
    state = BoostingState(space, data, staged, loss, start)
    criterion, grower = newton(options.l2), RoundGrower(space, state, settings, options)
    scale = 1.0 if target.classes else data.units.max_deviation
    loss_scale = scale**2 if loss == "squared" else scale

    members, notes, history = list[tuple[TreeNode, ...]](), list[str](), [state.losses()]
    while bins and len(target.classes) != 1 and len(members) < settings.trees and not notes:
        root = grower.next_tree(len(members), history[-1].noise)
        if loss == "absolute":
            steps = state.median_residuals(root)
        else:
            steps = {leaf: _newton_step(leaf.totals, options.l2) for leaf in root.leaves()}
        values = {
            leaf: rounded(settings.learning_rate * scale * step) for leaf, step in steps.items()
        }
        members.append(publish_member(root, values, bins, target, state.statistics, criterion))
        state.advance(root, {leaf: value / scale for leaf, value in values.items()})
        history.append(state.losses())

        judged = [each.validation for each in history if each.validation is not None]
        best = int(np.argmin(judged)) if judged else len(members)
        if (
            options.target_loss is not None
            and history[-1].training * loss_scale <= options.target_loss
        ):
            notes.append(f"Stopped after {len(members)} trees: the target loss was reached.")
        elif options.early_stopping is False:
            continue
        elif len(members) - best >= options.patience or (len(members) == settings.trees > best):
            notes.append(
                f"Kept {best} of {len(members)} trees: the validation loss stopped falling."
            )
            del members[best:]
        elif _is_fitted(history[0].training, history[-1].training, loss):
            notes.append(f"Stopped after {len(members)} trees: next to no loss was left.")

    shift = 0.0 if target.classes else data.units.centre
    first = tuple((shift + scale * start).tolist())
    features = tuple(each.feature for each in bins)
    model = Ensemble(
        target, features, tuple(members), first, "log_odds" if target.classes else "number"
    )
    return parts.finish(space, data, pool, model, notes)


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


def _stage(space: Workspace, data: Dataset, options: BoostingOptions, pool: parts.Pool) -> Staged:
    bins = pool.profile.bins
    total = float(data.class_sizes @ (data.target.class_weights or [1.0]))
    weight = sql.times(pool.sample.row_weight(data), sql.double(pool.size / total))
    validates = (
        pool.size >= _ROWS_TO_VALIDATE if options.early_stopping is None else options.early_stopping
    )
    share = min(0.1, _MOST_HELD_APART / pool.size) * (
        validates and options.validation is None and pool.size >= 100
    )
    apart = render("ensembles/is_drawn", identity=parts.identity(), tree=-1, share=share)
    staged = stage_for_boosting(space, data, pool.rows, bins, weight, apart, parts.identity())
    if options.validation is not None:
        source = open_source(
            space, options.validation, expected_types(data.candidates, data.target)
        )
        features = [each.feature for each in bins]
        rows, census = labelled_for(space.engine, source, data.target, features, options.weight)
        if data.target.classes:
            rows = rows.where(sql.negation(sql.is_null(data.target.class_index(sql.column("y")))))
        weight = (
            sql.over(sql.column("w"), sql.double(census.max_weight))
            if census.max_weight
            else sql.double(1)
        )
        judging = stage_for_boosting(
            space, data, rows, bins, weight, sql.boolean(True), sql.number(0)
        )
        space.append(staged.table, render("select", table=judging.table))
    return staged


def _start(space: Workspace, data: Dataset, staged: Staged, loss: str) -> Floats:
    """The prior, the mean or the median."""
    if data.target.classes:
        return parts.log_priors(data)
    at_zero = BoostingState(space, data, staged, loss, np.zeros(1))
    if loss == "absolute":
        (median,) = at_zero.median_residuals(Node(np.zeros(1), 0)).values()
        return median
    kernel = Kernel(space, staged.only([]), at_zero.statistics)
    return _newton_step(
        at_zero.statistics.totals(kernel.start(at_zero.placement(0, 1.0), 1).node_sums)[:, 0], 0.0
    )


def _newton_step(totals: Floats, l2: float) -> Floats:
    hessians, gradients = np.split(totals, 2)
    return np.clip(gradients / (hessians + l2 + 1e-12), -_LARGEST_STEP, _LARGEST_STEP)


def _is_fitted(first: float, last: float, loss: str) -> bool:
    return last <= first * (_NO_LOSS**2 if loss == "squared" else _NO_LOSS)
