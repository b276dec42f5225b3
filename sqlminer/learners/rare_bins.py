"""How large a sample must be to show a few rows that have a large effect."""

import math

import numpy as np

from sqlminer.counting.kernel import Kernel
from sqlminer.counting.statistics import Floats, Statistics, statistics_for
from sqlminer.data.dataset import Dataset
from sqlminer.data.profile import Profile
from sqlminer.data.sampling import Sample
from sqlminer.data.staging import stage
from sqlminer.data.units import significant
from sqlminer.engines.workspace import Workspace
from sqlminer.sql.templates import render

# A rare bin's effect is large in standard deviations of one row, and clear in those of its mean.
_LARGE_EFFECT, _CLEAR_EFFECT = 0.8, 5
_LEAST_ROWS_OF_AN_EFFECT, _ROWS_TO_SHOW_AN_EFFECT = 5, 30


def rows_for_rare_bins(space: Workspace, data: Dataset, profile: Profile) -> int:
    """Enough to hold some rows of each rare bin that has a large effect."""
    if profile.rare is None:
        return 0
    statistics = statistics_for(data, Sample(np.ones(len(data.class_rows))))
    features = [index for index, codes in enumerate(profile.rare.codes) if codes]
    with space.nested() as inner:
        bins = [profile.bins[index] for index in features]
        staged = stage(inner, profile.rare.rows, bins, statistics.columns)
        rows_staged = inner.rows_in(staged.table)
        placed = render("walked", rows=staged.table, node=0)
        level = Kernel(inner, staged, statistics).count(placed, 1, rows_staged)
    parts = []
    for place, index in enumerate(features):
        own = level.segment(0, place)
        parts.append(level.sums[:, own][:, np.isin(level.codes[own], profile.rare.codes[index])])
    sums = np.concatenate(parts, axis=1)
    rows = statistics.sampled_rows(sums)
    effects = _squared_effects(space, data, profile, statistics, statistics.totals(sums))
    is_large = (effects >= _LARGE_EFFECT**2) & (effects * rows >= _CLEAR_EFFECT**2)
    large = rows[is_large & (rows >= _LEAST_ROWS_OF_AN_EFFECT)]
    return math.ceil(data.rows * _ROWS_TO_SHOW_AN_EFFECT / large.min()) if len(large) else 0


def _squared_effects(
    space: Workspace, data: Dataset, profile: Profile, statistics: Statistics, totals: Floats
) -> Floats:
    """How far each bin's outcome is from that of all rows, in variances of one row."""
    outcomes = statistics.outcomes(totals)
    if statistics.has_classes:
        overall = data.class_sizes * data.target.class_weights
        # Twice the log-likelihood ratio, which the square of a distance overstates for a rare class.
        logs = np.log(np.maximum(outcomes, 1e-300) / (overall / overall.sum())[:, None])
        return np.asarray(2 * (outcomes * logs).sum(axis=0))
    rows = (profile.pilot or data.training).query
    moments = space.engine.row(
        render("target_moments", rows=rows, deviation=data.units.deviation())
    )
    mean, variance = (significant(moment, 6) for moment in moments)
    return np.asarray((outcomes[0] - mean) ** 2 / max(variance, 1e-100))
