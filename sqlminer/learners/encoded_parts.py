"""What the learners on encoded rows share: the labels, the starting scores and the finished fit."""

from dataclasses import dataclass

import numpy as np

from sqlminer.counting.statistics import Floats
from sqlminer.data.dataset import Dataset
from sqlminer.data.encoder import Encoder
from sqlminer.data.wild_values import OrdinaryRange, ordinary_targets
from sqlminer.engines.workspace import Workspace
from sqlminer.learners.ensemble_parts import baseline_of
from sqlminer.learners.fitted import MEASURED_ON_A_SAMPLE, Fit
from sqlminer.learners.judging import scored_sample
from sqlminer.models.predictor import Predictor
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render

MEASURED_ROWS = 50_000
"""The most rows that training figures are measured on."""


@dataclass(frozen=True)
class Labels:
    """A numeric target is learned in standard units, so that one step size suits all."""

    value: Expr | None
    mean: float = 0.0
    deviation: float = 1.0

    def restored(self, last_layer: Floats) -> Floats:
        weights = last_layer * self.deviation
        weights[:, -1] += self.mean
        return weights


def ordinary_labels(space: Workspace, encoder: Encoder) -> OrdinaryRange | None:
    """The range of the target, if it is a number that has wild values."""
    data = encoder.data
    if data.target.classes:
        return None
    return ordinary_targets(space.engine, data.training, encoder.sampled)


def standard_labels(
    space: Workspace, encoder: Encoder, ordinary: OrdinaryRange | None = None
) -> Labels:
    """With `ordinary`, the labels are clipped to that range."""
    data = encoder.data
    if data.target.classes:
        return Labels(None)
    value, weight = sql.cast(sql.column("y"), "DOUBLE"), encoder.sample.row_weight(data)
    centre = data.units.centre
    if ordinary:
        value, centre = ordinary.clipped(value), ordinary.low
    offset = sql.minus(value, sql.double(centre))
    amounts = [weight, sql.times(weight, offset), sql.times(weight, sql.times(offset, offset))]
    total, first, second = space.engine.row(
        render("numeric/sums", keys=[], amounts=amounts, rows=encoder.sampled.query)
    )
    mean = centre + first / total
    deviation = max(second / total - (first / total) ** 2, 0.0) ** 0.5 or 1.0
    standard = sql.over(sql.minus(value, sql.double(mean)), sql.double(deviation))
    return Labels(standard, mean, deviation)


def starting_scores(data: Dataset) -> Floats:
    """Those of the best model that has no columns."""
    if not data.target.classes:
        return np.zeros(1)
    logs = np.log(data.class_sizes * data.target.class_weights)
    return np.asarray(logs - logs.mean() if len(logs) > 2 else logs[-1:] - logs[0])


def finish(
    space: Workspace,
    encoder: Encoder,
    model: Predictor,
    notes: list[str],
    measured_rows: int = MEASURED_ROWS,
) -> Fit:
    data = encoder.data
    measured = encoder.sample.thinned(data.class_rows, data.rows_to_measure(measured_rows))
    if not measured.is_whole:
        notes = [*notes, MEASURED_ON_A_SAMPLE]
    scored = scored_sample(space, data, model, measured, encoder.sampled)
    profile = encoder.profile
    baseline, notes = baseline_of(space, data), profile.notes + notes
    return Fit(model, baseline, profile.left_out, notes, [], scored, pilot=profile.pilot)
