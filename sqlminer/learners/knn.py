"""Nearest neighbours: a snapshot of the encoded training rows, and the choice of k."""

from dataclasses import replace

import msgspec
import numpy as np

from sqlminer.data import budget
from sqlminer.data.dataset import Dataset
from sqlminer.data.encoder import Encoder, fit_encoder, rows_to_encode
from sqlminer.data.units import significant
from sqlminer.data.wild_values import OrdinaryRange
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import DataError, OptionError
from sqlminer.learners.encoded_parts import (
    finish,
    ordinary_labels,
    standard_labels,
    starting_scores,
)
from sqlminer.learners.fitted import Fit
from sqlminer.learners.linear_sums import LinearSums
from sqlminer.learners.options import MAX_NEIGHBOURS, NeighbourOptions
from sqlminer.models.importance import as_shares
from sqlminer.models.neighbours import Neighbours
from sqlminer.models.neighbours_sql import summaries, vote, with_found
from sqlminer.models.network import output_count
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr, to_text
from sqlminer.sql.parsing import split_name
from sqlminer.sql.templates import render

MAX_REFERENCE_ROWS = 10_000_000
_LARGEST_AUTO_K = 51
_PROBES = 2_000
_MEASURED_ROWS = 200, 2_000
_MEASURED_COMPARISONS = 1e7


def fit_knn(space: Workspace, data: Dataset, options: NeighbourOptions) -> Fit:
    rows = options.sample_rows(data.rows, rows_to_encode(data, budget.NEIGHBOUR_ROWS))
    if rows > MAX_REFERENCE_ROWS:
        raise DataError(
            f"knn would keep {rows:,} reference rows, and the limit is {MAX_REFERENCE_ROWS:,}. "
            "Give a smaller sample=, or use another algorithm."
        )
    encoder = fit_encoder(space, data, rows, options.max_bins)
    ordinary = ordinary_labels(space, encoder)
    importances = _importances(space, encoder, ordinary)
    encoding = msgspec.structs.replace(encoder.encoding, standardize=options.standardize)
    encoder = replace(encoder, encoding=encoding)
    model = Neighbours(
        target=data.target,
        encoding=encoding,
        k=_LARGEST_AUTO_K if options.k == "auto" else options.k,
        weights=options.weights,
        distance=options.distance,
        table=(),
        size=rows,
        max_comparisons=options.max_comparisons,
        importances=importances,
    )
    table = space.store(_snapshot(encoder, model))
    model = msgspec.structs.replace(
        model, table=split_name(to_text(table)), size=space.rows_in(table)
    )
    notes = []
    if not encoder.sample.is_whole:
        notes.append(
            f"The reference rows are a sample of {model.size:,}. sample='all' keeps every row."
        )
    if options.k == "auto":
        model = msgspec.structs.replace(model, k=_best_k(space, model, ordinary))
        notes.append(f"k = {model.k} did best on rows that were left out of the search.")
    elif options.k > model.size:
        raise OptionError(f"k={options.k} is more than the {model.size:,} rows. Give a smaller k.")
    notes.append("In the training figures, a row is among its own neighbours.")
    measured = np.clip(_MEASURED_COMPARISONS / model.comparisons, *_MEASURED_ROWS)
    return finish(space, encoder, model, notes, int(measured))


def _snapshot(encoder: Encoder, model: Neighbours) -> Expr:
    label = None if model.target.classes else sql.cast(sql.column("y"), "DOUBLE")
    columns = [sql.column(name) for name in model.encoding.names()]
    columns += [sql.alias(value, name) for name, value in summaries(model, "").items()]
    return render(
        "neighbours/snapshot",
        rows=encoder.encoded(encoder.sampled, encoder.sample, label),
        columns=columns or [sql.alias(sql.number(0), "nothing")],
        grouped=encoder.sampled.grouped,
    )


def _best_k(space: Workspace, model: Neighbours, ordinary: OrdinaryRange | None) -> int:
    """By Brier score or squared error, from one search that leaves out each row's own group.

    Labels are clipped to `ordinary`, or the error at one wild label would decide alone.
    """
    space.engine.progress.step("Choosing k")
    if not model.features:
        return min(MAX_NEIGHBOURS, model.size)  # all rows are equally near
    if ordinary:
        label = sql.alias(ordinary.clipped(sql.column("label")), "label")
        rows = render("select", columns=[sql.star(["label"]), label], table=model.reference)
        model = msgspec.structs.replace(model, table=split_name(to_text(space.store(rows))))
    names = [*model.encoding.names(), "label", "weight", "owner"]
    columns = [sql.alias(sql.column(name), "_" + name) for name in names]
    probes = render(
        "select",
        columns=[*columns, sql.alias(sql.column("place"), "_row")],
        table=model.reference,
        where=sql.at_most(sql.column("place"), sql.number(_PROBES)),
    )
    kept = [sql.column(name) for name in ("_label", "_weight", "_found")]
    found = with_found(model, {}, probes, "_", apart=True)
    searched = space.store(render("select", columns=kept, query=found))

    choices = list(range(1, max(2, min(model.k + 1, model.size)), 2))
    trials = render("neighbours/trials", searched=searched, choices=choices)
    scoring, label = vote(model, sql.column("nearest"), "_"), sql.column("label")
    misses = [
        sql.minus(share, sql.cast(sql.equals(label, sql.number(index)), "DOUBLE"))
        for index, share in enumerate(scoring.probabilities)
    ] or [sql.minus(scoring.prediction, label)]
    loss = sql.times(sql.column("weight"), sql.total([sql.times(miss, miss) for miss in misses]))
    losses = scoring.select(trials, [sql.column("k"), sql.alias(loss, "loss")])
    summed = render(
        "numeric/sums", rows=losses, keys=[sql.column("k")], amounts=[sql.column("loss")]
    )
    ranked = [(significant(total, 10), k) for k, total in space.engine.rows(summed)]
    return int(min(ranked, default=(0.0, 1))[1])


def _importances(
    space: Workspace, encoder: Encoder, ordinary: OrdinaryRange | None
) -> dict[str, float]:
    """Neighbours weigh no column, so this is how much of the target each one explains in a line."""
    encoding, data = encoder.encoding, encoder.data
    explained = dict.fromkeys((feature.column for feature in encoding.features), 0.0)
    if len(data.target.classes) != 1:
        labels = standard_labels(space, encoder, ordinary)
        rows = encoder.encoded(encoder.sampled, encoder.sample, labels.value)
        weights = np.zeros((output_count(data.target), encoding.width + 1))
        weights[:, -1] = starting_scores(data)
        slopes = LinearSums(space.engine, encoding, data.target, rows).slopes(weights)[1]
        for slot, squares in zip(encoding.slots, (slopes**2).sum(axis=0).tolist(), strict=False):
            if slot.variance:
                explained[slot.feature.column] += squares / (slot.mean or 1.0)
    return {column: round(share, 9) for column, share in as_shares(explained).items()}
