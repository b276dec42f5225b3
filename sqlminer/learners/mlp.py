"""A feed-forward network. SQL sums each mini-batch's gradient, and Python takes Adam's step."""

import numpy as np

from sqlminer.counting.statistics import Floats
from sqlminer.data import budget
from sqlminer.data.budget import validation_share
from sqlminer.data.dataset import Dataset
from sqlminer.data.encoder import Encoder, fit_encoder, rows_to_encode
from sqlminer.data.labelled import number_mean
from sqlminer.data.sampling import stratified
from sqlminer.data.wild_values import OrdinaryRange
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import OptionError
from sqlminer.learners.backpropagation import Backpropagation, shuffled_rows
from sqlminer.learners.detrending import fit_detrending
from sqlminer.learners.encoded_parts import (
    finish,
    ordinary_labels,
    standard_labels,
    starting_scores,
)
from sqlminer.learners.fitted import Fit
from sqlminer.learners.network_training import NetworkTraining
from sqlminer.learners.options import NetworkOptions
from sqlminer.models.network import MAX_TERMS, Network, as_layer, output_count
from sqlminer.sql import expressions as sql
from sqlminer.sql.templates import render

_ENCODED_ROWS = 100_000
_MEASURED_ROWS = 20_000
_HIDDEN_UNITS = 64


def fit_mlp(space: Workspace, data: Dataset, options: NetworkOptions) -> Fit:
    wanted = options.sample_rows(data.rows, budget.NETWORK_ROWS)
    measured = min(wanted, rows_to_encode(data, _ENCODED_ROWS))
    encoder = fit_encoder(space, data, measured, options.max_bins)
    encoding, target = encoder.encoding, data.target
    random = np.random.default_rng(options.seed)
    if len(target.classes) == 1 or not encoding.variances.any():
        layer = np.zeros((output_count(target), encoding.width + 1))
        layer[:, -1] = starting_scores(data)
        layer = standard_labels(space, encoder).restored(layer)
        return finish(space, encoder, Network(target, encoding, (as_layer(layer),)), [])

    layers, ordinary = _starting_layers(encoder, options, random), ordinary_labels(space, encoder)
    labels = standard_labels(space, encoder, ordinary)
    pool = stratified(data.class_rows, wanted)
    encoded = encoder.encoded(pool.take(space, data), pool, labels.value)
    group_share = validation_share(wanted) if data.training.grouped else None
    table = space.store(shuffled_rows(encoding, encoded, options.seed, group_share))
    passes = Backpropagation(space.engine, encoding, target, table)
    detrending, rows = fit_detrending(space.engine, encoder), space.rows_in(table)
    layers, notes = NetworkTraining(passes, detrending, layers, rows, options, random).run()

    layers[-1] = labels.restored(layers[-1])
    if ordinary:
        excess = _mean_excess(space, data, ordinary)
        layers[-1][:, -1] += excess
        notes.append(
            f"{ordinary.described(target.expression)} To fit the mean, that moves every "
            f"prediction by {excess:,.4g}. If they are mistakes, filter those rows out."
        )
    if not pool.is_whole:
        notes.append(f"The network was trained on a sample of {rows:,} rows.")
    model = Network(target, encoding, tuple(map(as_layer, layers)))
    return finish(space, encoder, model, notes, _MEASURED_ROWS)


def _starting_layers(
    encoder: Encoder, options: NetworkOptions, random: np.random.Generator
) -> list[Floats]:
    encoding, outputs = encoder.encoding, output_count(encoder.data.target)
    columns = len(encoding.names())
    hidden = options.hidden or (max(1, min(_HIDDEN_UNITS, MAX_TERMS // (columns + outputs))),)
    widths, inputs = [*hidden, outputs], [columns, *hidden]
    if (terms := int(np.dot(widths, inputs))) > MAX_TERMS:
        raise OptionError(
            f"The network's SQL would have {terms:,} terms, and the limit is {MAX_TERMS:,}. "
            "Use fewer columns, or narrower layers in hidden."
        )
    layers = [
        random.normal(0, (0.5 / used) ** 0.5, (width, size + 1))
        for width, used, size in zip(widths, inputs, [encoding.width, *hidden], strict=True)
    ]
    layers[0][:, :-1] *= encoding.variances > 0  # what training never sees must say nothing
    layers[-1] *= 0.3
    layers[-1][:, -1] = starting_scores(encoder.data)
    return layers


def _mean_excess(space: Workspace, data: Dataset, ordinary: OrdinaryRange) -> float:
    """What clipping the wild labels took from the target's mean."""
    rows, value = data.training, sql.cast(sql.column("y"), "DOUBLE")
    columns = [sql.star(["y"]), sql.alias(sql.minus(value, ordinary.clipped(value)), "y")]
    excesses = rows.with_query(render("select", columns=columns, query=rows.query))
    return number_mean(space.engine, excesses)
