"""Stages the rows that boosting trains on and those that validate it, in one table.

`outcome` is the target as the loss reads it, and `apart` marks the validation rows. `weight` is 1
for an average row of the source, and more for a sampled row that stands for several.
"""

from sqlminer.data import budget
from sqlminer.data.bins import Bins
from sqlminer.data.dataset import Dataset
from sqlminer.data.labelled import number_range
from sqlminer.data.resampling import mark_groups
from sqlminer.data.staging import Staged, stage
from sqlminer.engines.workspace import Workspace
from sqlminer.learners.boosting.losses import Loss
from sqlminer.learners.ensemble_parts import Pool, identity, is_drawn
from sqlminer.learners.options import BoostingOptions
from sqlminer.learners.validation_source import no_known_labels, open_validation
from sqlminer.metrics.scored import labelled_for
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render


def stage_rows(
    space: Workspace, data: Dataset, options: BoostingOptions, loss: Loss, pool: Pool, apart: float
) -> Staged:
    """`apart` is the share of the pool to validate on."""
    total = float(data.class_sizes @ (data.target.class_weights or [1.0]))
    weight = sql.times(pool.sample.row_weight(data), sql.double(data.rows / total))
    rows, is_apart, bins = pool.rows, is_drawn(identity(), -1, apart), pool.profile.bins
    if pool.sample.is_whole and budget.validates_by_trial(pool.size):
        is_apart = sql.greater(sql.double(apart), sql.column("draw"))  # evenly from each class
    if rows.grouped and apart:
        rows, is_apart = mark_groups(space, rows, apart, options.seed), sql.column("held_out")
    staged = stage(space, rows, bins, _carried(data, loss, weight, is_apart, identity()))
    if options.validation is not None:
        space.append(staged.table, _validation_rows(space, data, options, loss, bins))
    return staged


def _validation_rows(
    space: Workspace, data: Dataset, options: BoostingOptions, loss: Loss, bins: list[Bins]
) -> Expr:
    target, features = data.target, [each.feature for each in bins]
    source = open_validation(space, data, options.validation)
    rows, census = labelled_for(space.engine, source, target, features, options.weight)
    if target.classes:
        rows = rows.where(sql.negation(sql.is_null(target.class_index(sql.column("y")))))
    else:
        number_range(space.engine, rows, target.expression)  # refuses infinities
    weight = sql.double(1)
    if census.max_weight:
        weight = sql.over(sql.column("w"), sql.double(census.max_weight))
    staged = stage(
        space, rows, bins, _carried(data, loss, weight, sql.boolean(True), sql.number(0))
    )
    if not space.rows_in(staged.table):
        raise no_known_labels(source, target)
    return render("select", table=staged.table)


def _carried(data: Dataset, loss: Loss, weight: Expr, apart: Expr, row: Expr) -> dict[str, Expr]:
    outcome = loss.outcome(sql.column("y"))
    if data.target.classes:
        position = sql.plus(outcome, sql.number(1))
        weight = sql.times(weight, sql.look_up(data.target.class_weights, "DOUBLE", position))
    return {"outcome": outcome, "weight": weight, "apart": apart, "identity": row}
