"""What the ensemble learners share: the staged pool of rows, and the finished fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sqlminer.data.bins import Bins
from sqlminer.data.dataset import Dataset
from sqlminer.data.labelled import Labelled, number_mean
from sqlminer.data.profile import Binning, Profile, profile_features
from sqlminer.data.sampling import Sample, stratified
from sqlminer.data.staging import stage
from sqlminer.data.target import Target
from sqlminer.engines.workspace import Workspace
from sqlminer.learners.fitted import MEASURED_ON_A_SAMPLE, Fit
from sqlminer.learners.options import MAX_DEPTH, MAX_LEAVES, GrowthOptions
from sqlminer.learners.rare_bins import rows_for_rare_bins
from sqlminer.metrics.figures import Baseline
from sqlminer.metrics.scored import scored_groups
from sqlminer.models.ensemble import Ensemble
from sqlminer.models.ensemble_sql import add_up, find_leaves
from sqlminer.models.scoring import Scoring, after_steps
from sqlminer.sql import expressions as sql
from sqlminer.sql.arithmetic import as_double, random_bits
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.trees.grower import GrowthLimits
from sqlminer.trees.nodes import Node
from sqlminer.trees.walking import can_walk, leaf_number

_MEASURED_ROWS = 10_000


@dataclass(frozen=True)
class Pool:
    """The rows that an ensemble's trees are grown on."""

    sample: Sample
    rows: Labelled
    size: int
    profile: Profile


def draw_pool(
    space: Workspace, data: Dataset, options: GrowthOptions, binning: Binning, usual: int
) -> Pool:
    """`usual` is the number of rows that sample="auto" takes."""
    sample, rows, size = _sampled(space, data, options.sample_rows(data.rows, usual))
    pool = Pool(sample, rows, size, profile_features(space, data, rows, binning))
    if sample.is_whole or options.sample not in (None, "auto"):
        return pool
    needed = rows_for_rare_bins(space, data, pool.profile)
    return grown_pool(space, data, pool, needed) if needed > size else pool


def grown_pool(space: Workspace, data: Dataset, pool: Pool, rows: int) -> Pool:
    """With the same bins, and every row that the pool had."""
    return Pool(*_sampled(space, data, rows), pool.profile)


def _sampled(space: Workspace, data: Dataset, rows: int) -> tuple[Sample, Labelled, int]:
    sample = stratified(data.class_rows, rows)
    return sample, sample.take(space, data), round(float(sample.rates @ data.class_rows))


def member_limits(
    options: GrowthOptions, depth: int, leaves: int, min_leaf_rows: int
) -> GrowthLimits:
    """A user's depth lifts the default cap on leaves, and a user's leaves that on depth."""
    return GrowthLimits(
        max_depth=options.max_depth or (MAX_DEPTH if options.max_leaves else depth),
        max_leaves=options.max_leaves or (MAX_LEAVES if options.max_depth else leaves),
        min_split_rows=max(options.min_split_rows, 2 * min_leaf_rows),
        min_gain=options.min_gain,
    )


def identity() -> Expr:
    """Tells a training row from all others, duplicates too, so that hashing it deals rows."""
    return sql.call("hash", sql.column("draw"), sql.column("y"))


def is_drawn(row: Expr, number: int, share: float) -> Expr:
    """Whether the row with this identity is in a share that is drawn anew for each number."""
    if share >= 1:
        return sql.boolean(True)
    return sql.greater(sql.number(int(share * 2**32)), random_bits([row, sql.number(number)], 32))


def baseline_of(space: Workspace, data: Dataset) -> Baseline:
    return data.class_shares if data.target.classes else (number_mean(space.engine, data.training),)


def priors_of(data: Dataset) -> np.ndarray:
    weights = data.class_sizes * data.target.class_weights
    return np.asarray(weights / weights.sum())


def log_priors(data: Dataset) -> np.ndarray:
    """The starting scores of an ensemble that adds up log-odds."""
    logs = np.log(priors_of(data))
    return logs if len(logs) > 2 else np.array([logs[-1] - logs[0]])


def finish(
    space: Workspace,
    data: Dataset,
    pool: Pool,
    model: Ensemble,
    notes: list[str],
    roots: Sequence[Node],
    out_of_bag: Callable[[int], Expr] | None = None,
) -> Fit:
    """`roots` are the model's trees on bin codes.

    `out_of_bag` gives, for a tree's number, the condition that a row was not in its bootstrap.
    """
    measured = pool.sample.thinned(data.class_rows, data.rows_to_measure(_MEASURED_ROWS))
    if not pool.sample.is_whole:
        notes = [f"The trees were grown on a sample of about {pool.size:,} rows.", *notes]
    if not measured.is_whole:
        notes = [*notes, MEASURED_ON_A_SAMPLE]

    def scored() -> tuple[Expr, Expr | None]:
        # Finding the leaves is the slow part, so both sets of figures share it.
        kept = {"y": sql.column("y"), "draw": sql.column("draw"), "w": measured.row_weight(data)}
        taken = measured.take(space, data, pool.rows)
        leaves, rules = _with_leaves(space, taken, kept, model, roots, pool.profile.bins)
        rows = render("select", table=space.store(leaves))
        figures = sql.number(1), sql.column("w"), sql.double(0)
        training = scored_groups(add_up(model, {}, rules, "_"), data.target, rows, *figures)
        if out_of_bag is None or not rules:
            return training, None
        return training, scored_groups(*_gated(model, rules, rows, out_of_bag), *figures)

    return Fit(
        model,
        baseline_of(space, data),
        pool.profile.left_out,
        pool.profile.notes + notes,
        [],
        scored,
        pilot=pool.profile.pilot,
    )


def _with_leaves(
    space: Workspace,
    rows: Labelled,
    kept: dict[str, Expr],
    model: Ensemble,
    roots: Sequence[Node],
    bins: list[Bins],
) -> tuple[Expr, list[Expr]]:
    """The `kept` columns and each tree's rule_id, and the columns that hold those.

    Bin codes send a row where its values do, and their SQL is many times quicker to plan.
    """
    if not all(map(can_walk, roots)):
        steps = find_leaves(model, rows.inputs, "_")
        rules = [sql.column(name) for name in steps["matched"]]
        columns = [sql.alias(value, name) for name, value in kept.items()]
        return after_steps(steps, rows.query, [*columns, *rules]), rules
    staged = stage(space, rows, bins, kept)
    count = space.rows_in(staged.table)
    found = {
        "_rule" + str(number): leaf_number([root], sql.number(0), staged, count)
        for number, root in enumerate(roots)
    }
    columns = [*map(sql.column, kept), *(sql.alias(leaf, name) for name, leaf in found.items())]
    return render("select", columns=columns, table=staged.table), list(map(sql.column, found))


def _gated(
    model: Ensemble, rules: Sequence[Expr], rows: Expr, is_out: Callable[[int], Expr]
) -> tuple[Scoring, Target, Expr]:
    names = ["_out" + str(number) for number in range(len(rules))]
    gates = [sql.column(name) for name in names]
    added = [sql.alias(as_double(is_out(n)), name) for n, name in enumerate(names)]
    gated = render("select", columns=[sql.star(), *added], query=rows)
    judged = render("select", query=gated, where=sql.greater(sql.total(gates), sql.number(0)))
    return add_up(model, {}, rules, "_", gates), model.target, judged
