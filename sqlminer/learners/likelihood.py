"""The loss of a linear model or a network on encoded rows, and its slope at the output scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sqlminer.counting.statistics import Floats
from sqlminer.data.dataset import Dataset
from sqlminer.data.draws import SMALL_TABLE_ROWS
from sqlminer.data.encoder import Encoder
from sqlminer.data.target import Target
from sqlminer.engines.workspace import Workspace
from sqlminer.learners.ensemble_parts import baseline_of
from sqlminer.learners.fitted import MEASURED_ON_A_SAMPLE, Fit
from sqlminer.learners.judging import scored_sample
from sqlminer.models.predictor import Predictor
from sqlminer.models.scoring import Scoring, Steps
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render

# Keeps exp() and the products of probabilities clear of underflow, which PostgreSQL refuses.
_LOWEST_SCORE = -200.0


@dataclass(frozen=True)
class Likelihood:
    """Expressions on the columns that `steps` add. Each has the row's weight in it."""

    steps: Steps
    loss: Expr
    errors: list[Expr]
    probabilities: list[Expr]
    """Of the classes that have an output. These alone are not weighted."""


def likelihood_of(target: Target, scores: Sequence[Expr]) -> Likelihood:
    """Half the squared error for a number, and the log loss for classes."""
    label, weight = sql.column("label"), sql.column("weight")
    if not target.classes:
        miss = sql.column("miss")
        error = sql.times(weight, miss)
        loss = sql.times(sql.times(error, miss), sql.double(0.5))
        return Likelihood({"missed": {"miss": sql.minus(scores[0], label)}}, loss, [error], [])

    skipped = int(len(scores) == 1)  # the first of two classes has the score 0
    named = {
        "score" + str(k): score for k, score in enumerate([sql.double(0)] * skipped + [*scores])
    }
    columns, top, total = list(map(sql.column, named)), sql.column("top"), sql.column("total")
    odds = {
        "odds" + str(k): sql.call(
            "exp", sql.call("greatest", sql.minus(score, top), sql.double(_LOWEST_SCORE))
        )
        for k, score in enumerate(columns)
    }
    steps = {
        "scored": named,
        "highest": {"top": sql.call("greatest", *columns)},
        "raised": odds,
        "totalled": {"total": sql.total(list(map(sql.column, odds)))},
    }
    own = sql.switch(label, [(sql.number(k), score) for k, score in enumerate(columns)])
    loss = sql.times(weight, sql.plus(sql.minus(top, own), sql.call("ln", total)))
    shares = [sql.over(sql.column(name), total) for name in odds][skipped:]
    errors = [
        sql.times(weight, sql.minus(share, sql.cast(sql.equals(label, sql.number(k)), "INTEGER")))
        for k, share in enumerate(shares, skipped)
    ]
    return Likelihood(steps, loss, errors, shares)


def after(steps: Steps, rows: Expr, columns: Sequence[Expr]) -> Expr:
    return Scoring(steps, sql.null()).select(rows, columns)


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


def standard_labels(space: Workspace, encoder: Encoder) -> Labels:
    data = encoder.data
    if data.target.classes:
        return Labels(None)
    value, weight = sql.cast(sql.column("y"), "DOUBLE"), encoder.sample.row_weight(data)
    offset = sql.minus(value, sql.double(data.units.centre))
    amounts = [weight, sql.times(weight, offset), sql.times(weight, sql.times(offset, offset))]
    total, first, second = space.engine.row(
        render("numeric/sums", keys=[], amounts=amounts, rows=encoder.sampled.query)
    )
    mean = data.units.centre + first / total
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
    measured_rows: int = SMALL_TABLE_ROWS,
) -> Fit:
    data = encoder.data
    measured = encoder.sample.thinned(data.class_rows, data.rows_to_measure(measured_rows))
    if not measured.is_whole:
        notes = [*notes, MEASURED_ON_A_SAMPLE]
    scored = scored_sample(space, data, model, measured, encoder.sampled)
    profile = encoder.profile
    baseline, notes = baseline_of(space, data), profile.notes + notes
    return Fit(model, baseline, profile.left_out, notes, [], scored, pilot=profile.pilot)
