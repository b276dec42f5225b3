"""Ranks columns by how well each one alone separates the target: the kernel with one node."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

import numpy as np

from sqlminer.counting.histograms import Histograms
from sqlminer.counting.kernel import Kernel
from sqlminer.counting.statistics import Floats, Statistics, statistics_for
from sqlminer.data.bins import Bins, Ranges
from sqlminer.data.budget import FIRST_SAMPLE_ROWS
from sqlminer.data.dataset import prepare
from sqlminer.data.profile import profile_features
from sqlminer.data.sampling import stratified
from sqlminer.data.sources import SourceLike, open_source
from sqlminer.data.staging import stage
from sqlminer.data.units import significant
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import DataError
from sqlminer.learners.options import BinOptions, parse_options
from sqlminer.learners.tree_plan import binning_for
from sqlminer.trees import criteria
from sqlminer.trees.binary_search import BinarySearch


@dataclass(frozen=True)
class Ranking:
    rows: list[dict[str, object]]
    """Best first."""
    impurity: dict[str, float]
    """Of the target, before any split."""
    left_out: dict[str, str]


def rank_features(
    space: Workspace, source: SourceLike, target: str, given: Mapping[str, object]
) -> Ranking:
    options = parse_options(BinOptions, given, "rank_features")
    data = prepare(space, open_source(space, source), target, options)
    sample = stratified(data.class_rows, options.sample_rows(data.rows, FIRST_SAMPLE_ROWS))
    sampled = sample.take(space, data)
    profile = profile_features(space, data, sampled, binning_for(data, options))
    if not profile.bins:
        reasons = "; ".join(f"{name}: {why}" for name, why in profile.left_out.items())
        raise DataError(f"{data.source.label} has no column to rank. {reasons}".strip())
    statistics = statistics_for(data, sample)
    staged = stage(space, sampled, profile.bins, statistics.columns)
    level = Kernel(space, staged, statistics).count_roots()

    whole = statistics.totals(level.node_sums)[:, 0]
    weight = float(statistics.weight(whole))
    criterion = criteria.entropy if statistics.has_classes else criteria.squared_error
    rows: list[dict[str, object]] = []
    for bins, branches in zip(
        profile.bins, _branches(level, profile.bins, statistics, criterion), strict=True
    ):
        gain = _fall(criterion, whole, branches) / weight
        row: dict[str, object] = {"feature": bins.feature.name, "gain": gain}
        if statistics.has_classes:
            split_info = -float(criteria.entropy(statistics.weight(branches))) / weight
            row["gain_ratio"] = gain / split_info if split_info > 1e-12 else 0.0
            row["gini"] = 1 - float(criteria.gini(branches).sum()) / weight
            row["gini_gain"] = _fall(criteria.gini, whole, branches) / weight
        rows.append(row)
    rows.sort(key=lambda row: -significant(cast(float, row["gain"]), 10))
    impurity = {}
    if statistics.has_classes:
        impurity["entropy"] = -float(criteria.entropy(whole)) / weight
        impurity["gini"] = 1 - float(criteria.gini(whole)) / weight
    return Ranking(rows, impurity, profile.left_out)


def _branches(
    level: Histograms, all_bins: list[Bins], statistics: Statistics, criterion: criteria.Criterion
) -> list[Floats]:
    """Each feature's totals by branch: one for each category, or the two sides of its best cut."""
    best = BinarySearch(all_bins, statistics, criterion).best_prefixes(level)
    return [
        statistics.totals(
            best.sums_by_side(level, feature)
            if isinstance(bins, Ranges) and best.gains[feature] > -np.inf
            else level.sums[:, level.segment(0, feature)]
        )
        for feature, bins in enumerate(all_bins)
    ]


def _fall(criterion: criteria.Criterion, whole: Floats, branches: Floats) -> float:
    return max(float(criterion(branches).sum() - criterion(whole)), 0.0)
