"""Stages the rows that boosting trains on and those that judge it, in one table.

`outcome` is the class's number or the target scaled into [-1, 1], `weight` averages 1, and `apart`
marks the validation rows.
"""

from sqlminer.data.bins import Bins
from sqlminer.data.dataset import Dataset
from sqlminer.data.labelled import Labelled, number_range
from sqlminer.data.resampling import mark_groups
from sqlminer.data.staging import Staged, stage
from sqlminer.engines.workspace import Workspace
from sqlminer.learners.ensemble_parts import Pool, identity, is_drawn
from sqlminer.learners.options import BoostingOptions
from sqlminer.learners.validation_source import no_known_labels, open_validation
from sqlminer.metrics.scored import labelled_for
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render


def stage_rows(
    space: Workspace, data: Dataset, options: BoostingOptions, pool: Pool, apart: float
) -> Staged:
    """`apart` is the share of the pool to validate on."""
    total = float(data.class_sizes @ (data.target.class_weights or [1.0]))
    weight = sql.times(pool.sample.row_weight(data), sql.double(pool.size / total))
    rows, is_apart = pool.rows, is_drawn(identity(), -1, apart)
    if rows.grouped and apart:
        rows, is_apart = mark_groups(space, rows, apart, options.seed), sql.column("held_out")
    staged = _stage(
        space, data, rows, pool.profile.bins, weight, {"apart": is_apart, "identity": identity()}
    )
    if options.validation is not None:
        space.append(staged.table, _validation_rows(space, data, options, pool.profile.bins))
    return staged


def _validation_rows(
    space: Workspace, data: Dataset, options: BoostingOptions, bins: list[Bins]
) -> Expr:
    target, features = data.target, [each.feature for each in bins]
    source = open_validation(space, data, options.validation)
    rows, census = labelled_for(space.engine, source, target, features, options.weight)
    if target.classes:
        rows = rows.where(sql.negation(sql.is_null(target.class_index(sql.column("y")))))
    else:
        number_range(space.engine, rows, target.expression)  # refuses infinities
    weight = (
        sql.over(sql.column("w"), sql.double(census.max_weight))
        if census.max_weight
        else sql.double(1)
    )
    staged = _stage(
        space, data, rows, bins, weight, {"apart": sql.boolean(True), "identity": sql.number(0)}
    )
    if not space.rows_in(staged.table):
        raise no_known_labels(source, target)
    return render("select", table=staged.table)


def _stage(
    space: Workspace,
    data: Dataset,
    rows: Labelled,
    bins: list[Bins],
    weight: Expr,
    marks: dict[str, Expr],
) -> Staged:
    target, y = data.target, sql.column("y")
    if target.classes:
        outcome = sql.cast(target.class_index(y), "SMALLINT")
        position = sql.plus(outcome, sql.number(1))
        weight = sql.times(weight, sql.look_up(target.class_weights, "DOUBLE", position))
    else:
        centred = sql.minus(sql.cast(y, "DOUBLE"), sql.double(data.units.centre))
        outcome = sql.over(centred, sql.double(data.units.max_deviation))
    return stage(space, rows, bins, {"outcome": outcome, "weight": weight} | marks)
