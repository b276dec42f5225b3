"""Profiles the candidate features, to choose their bins or leave them out."""

from dataclasses import dataclass

from sqlminer.data.bins import Bins, Categories, Ranges
from sqlminer.data.dataset import Dataset
from sqlminer.data.draws import is_small
from sqlminer.data.features import Feature
from sqlminer.data.identifiers import sign_of_identifier
from sqlminer.data.labelled import Labelled
from sqlminer.data.rare_values import add_rare_values
from sqlminer.data.sampling import stratified
from sqlminer.data.scales import threshold_between
from sqlminer.data.spellings import check_spelling
from sqlminer.data.target import class_order
from sqlminer.data.value_counts import RARE_BELOW_ROWS, ValueCounts, count_values
from sqlminer.engines.workspace import Workspace
from sqlminer.sql.templates import render
from sqlminer.sql.types import Kind, kind_of

_PILOT_ROWS, _LEAST_PILOT_ROWS = 12_000, 1_000
_PILOT_CELLS = 1_200_000
_FEW_CATEGORIES = 32  # up to here none is pooled
_POOL_WORTH_A_NOTE = 0.2


@dataclass(frozen=True)
class Binning:
    ranges: int | None
    categories: int | None
    """The most bins of each kind; None keeps every distinct value of every row."""
    cut_at_values: bool = False
    """Thresholds are values of the column, as in C4.5, and not the roundest number of a gap."""


@dataclass(frozen=True)
class RareBins:
    """The bins whose values are too rare for a sample to show."""

    rows: Labelled
    """Holds every training row that is in one of them, and some others."""
    codes: list[list[int]]
    """For each feature that has bins."""


@dataclass(frozen=True)
class Profile:
    bins: list[Bins]
    left_out: dict[str, str]
    notes: list[str]
    pilot: Labelled | None = None
    """The rows that were profiled, if they are few."""
    rare: RareBins | None = None


def profile_features(
    space: Workspace, data: Dataset, sampled: Labelled, binning: Binning
) -> Profile:
    """A large table is profiled on part of `sampled`, and then searched for what that missed."""
    space.engine.progress.step("Profiling columns")
    if not data.candidates:
        return Profile([], data.left_out, [])
    seen, pilot, pilot_rows = _look(space, data, sampled, binning)
    declared = data.source.named(data.options.categorical, "in categorical")
    kept, left_out, spelling = {}, dict(data.left_out), {}
    for feature, found in seen.items():
        note = None
        if kind_of(feature.type) is Kind.TEXT and feature.column not in declared:
            counts = {group.low: group.rows for group in found.groups}
            note = check_spelling(data.source, feature.column, counts)
        chosen = data.options.features is not None or feature.column in declared
        reason = _lack_of_variety(found)
        if not reason and not chosen:
            reason = sign_of_identifier(space.engine, data, feature, found)
        if reason is None:
            kept[feature], spelling[feature] = found, note
        elif feature.part in (None, "epoch"):
            left_out[feature.column] = reason + ", though it looks like numbers or dates" * bool(
                note
            )
    rare_rows = None
    if binning.ranges and binning.categories and pilot_rows < data.rows:
        most = binning.ranges, binning.categories
        kept, rare_rows = add_rare_values(space, data, kept, pilot_rows, *most)
    bins, codes, notes = [], [], list[str]()
    for feature, found in kept.items():
        bins.append(_bins(feature, found, binning))
        codes.append(_rare_codes(bins[-1], found))
        notes += filter(None, [spelling[feature], _pooling_note(bins[-1], found)])
    rare = RareBins(rare_rows, codes) if rare_rows and any(codes) else None
    return Profile(bins, left_out, notes, pilot, rare)


def _look(
    space: Workspace, data: Dataset, sampled: Labelled, binning: Binning
) -> tuple[dict[Feature, ValueCounts], Labelled | None, int]:
    """The counts, the rows that they are of if those are few, and the number of those rows."""

    def look_at(rows: Labelled, count: int, features: list[Feature]) -> dict[Feature, ValueCounts]:
        values = {feature: feature.value(rows.inputs[feature.column]) for feature in features}
        most = binning.ranges or count, binning.categories or count
        return count_values(space.engine, rows.query, count, values, *most)

    is_few = is_small(data.rows, len(data.training.inputs))
    if binning.ranges is None or is_few:
        return (
            look_at(data.training, data.rows, data.candidates),
            data.training if is_few else None,
            data.rows,
        )
    wanted = min(_PILOT_ROWS, max(_PILOT_CELLS // len(data.candidates), _LEAST_PILOT_ROWS))
    pilot = stratified(data.class_rows, max(wanted, 20 * binning.ranges)).take(space, data, sampled)
    (count,) = space.engine.row(render("count_rows", rows=pilot.query))
    seen = look_at(pilot, count, data.candidates)
    # A flag that is rarely set looks constant in a sample, and may be the one that matters.
    if doubtful := [feature for feature, found in seen.items() if found.distinct <= 1]:
        seen |= look_at(data.training, data.rows, doubtful)
    return seen, pilot, count


def _lack_of_variety(seen: ValueCounts) -> str | None:
    if seen.distinct == 0:
        return "all NULL"
    return "constant" if seen.distinct == 1 and seen.known == seen.rows else None


def _pooling_note(bins: Bins, seen: ValueCounts) -> str | None:
    if not isinstance(bins, Categories):
        return None
    kept = set(bins.values)
    pooled = 1 - sum(group.rows for group in seen.groups if group.low in kept) / seen.known
    if pooled < _POOL_WORTH_A_NOTE:
        return None
    return (
        f"{bins.feature.name} keeps {len(kept):,} categories, and {pooled:.0%} of its rows are "
        "pooled as rare. A larger max_bins keeps more."
    )


def _rare_codes(bins: Bins, seen: ValueCounts) -> list[int]:
    rare = {group.low for group in seen.groups if group.is_rare}
    values = bins.values if isinstance(bins, Categories) else bins.lows
    codes = [code for code, value in enumerate(values, 1) if value in rare]
    return [0] * seen.is_rarely_missing + codes


def _bins(feature: Feature, seen: ValueCounts, binning: Binning) -> Bins:
    if not feature.ordered:
        keep_all = binning.categories is None or seen.distinct <= _FEW_CATEGORIES
        values = [g.low for g in seen.groups if keep_all or g.rows >= RARE_BELOW_ROWS]
        return Categories(
            feature, tuple(sorted(values, key=lambda v: class_order(v, feature.type)))
        )
    lows, highs, *_ = zip(*seen.groups, strict=True)
    edges = highs[:-1]
    if not binning.cut_at_values:
        gaps = zip(edges, lows[1:], strict=True)
        edges = tuple(threshold_between(low, high, feature.type) for low, high in gaps)
    return Ranges(feature, edges, lows, highs)
