"""Profiles the candidate features in one statement, to choose their bins or leave them out."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from sqlminer.data.bins import Bins, Categories, Ranges
from sqlminer.data.dataset import Dataset
from sqlminer.data.features import Feature, by_kind
from sqlminer.data.labelled import Labelled
from sqlminer.data.printing import respelled
from sqlminer.data.sampling import stratified
from sqlminer.data.scales import threshold_between
from sqlminer.data.spellings import check_spelling
from sqlminer.data.target import class_order
from sqlminer.engines.workspace import Workspace
from sqlminer.sql import expressions as sql
from sqlminer.sql.templates import render
from sqlminer.sql.types import Kind, as_text, kind_of, one_of_group

_PILOT_ROWS, _LEAST_PILOT_ROWS = 12_000, 1_000
_PILOT_CELLS = 1_200_000
_CATEGORIES_IN_A_PILOT = 255  # it finds this many of the commonest well enough
_TAIL_ROWS, _TAIL_CELLS = 150_000, 3_000_000
_MIN_ROWS_FOR_IDENTIFIERS = 50
_NEAR_UNIQUE = 0.9
_KEY_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|pk|sk|no|nr|num|number|rowid|index))$|[a-z](Id|ID|Key)$"
)
_FEW_CATEGORIES = 32  # up to here none is pooled
_RARE_BELOW_ROWS = 3
_POOL_WORTH_A_LOOK, _POOL_WORTH_A_NOTE = 0.02, 0.2


@dataclass(frozen=True)
class Binning:
    ranges: int | None
    categories: int | None
    """The most bins of each kind; None keeps every distinct value of every row."""
    cut_at_values: bool = False
    """Thresholds are values of the column, as in C4.5, and not the roundest number of a gap."""


@dataclass(frozen=True)
class Profile:
    bins: list[Bins]
    left_out: dict[str, str]
    notes: list[str]
    pilot: Labelled | None = None
    """The rows that were profiled, if they are few."""


class _Group(NamedTuple):
    """A range of an ordered feature, or one category."""

    low: str
    high: str
    rows: int


class _Seen(NamedTuple):
    groups: list[_Group]
    rows: int
    distinct: int
    known: int


def profile_features(
    space: Workspace, data: Dataset, sampled: Labelled, binning: Binning
) -> Profile:
    """A large table is profiled on part of `sampled`."""
    space.engine.progress.step("Profiling columns")
    if not data.candidates:
        return Profile([], data.left_out, [])
    seen, pilot = _look(space, data, sampled, binning)
    declared = data.source.named(data.options.categorical, "in categorical")
    bins, left_out, notes = [], dict(data.left_out), list[str]()
    for feature, found in zip(data.candidates, seen, strict=True):
        note = None
        if kind_of(feature.type) is Kind.TEXT and feature.column not in declared:
            counts = {group.low: group.rows for group in found.groups}
            note = check_spelling(data.source, feature.column, counts)
        chosen = data.options.features is not None or feature.column in declared
        reason = _lack_of_variety(found)
        if not reason and not chosen:
            reason = _sign_of_identifier(feature, found, data.census.rows)
        if reason is None:
            bins.append(_bins(feature, found, binning))
            notes += filter(None, [note, _pooling_note(bins[-1], found)])
        elif feature.part in (None, "epoch"):
            left_out[feature.column] = reason + ", though it looks like numbers or dates" * bool(
                note
            )
    return Profile(bins, left_out, notes, pilot)


def _look(
    space: Workspace, data: Dataset, sampled: Labelled, binning: Binning
) -> tuple[list[_Seen], Labelled | None]:
    is_small = data.is_small
    if binning.ranges is None or is_small:
        whole = _scan(space, data.training, data.rows, data.candidates, binning)
        return whole, data.training if is_small else None
    wanted = min(_PILOT_ROWS, max(_PILOT_CELLS // len(data.candidates), _LEAST_PILOT_ROWS))
    wanted = max(wanted, 20 * binning.ranges)

    def look_at(rows: int, features: list[Feature]) -> tuple[dict[Feature, _Seen], Labelled]:
        drawn = stratified(data.class_rows, rows).take(space, data, sampled)
        (count,) = space.engine.row(render("count_rows", rows=drawn.query))
        found = _scan(space, drawn, count, features, binning)
        return dict(zip(features, found, strict=True)), drawn

    seen, pilot = look_at(wanted, data.candidates)
    # A flag that is rarely set looks constant in a sample, and may be the one that matters.
    if doubtful := [feature for feature, found in seen.items() if found.distinct <= 1]:
        seen |= zip(
            doubtful, _scan(space, data.training, data.rows, doubtful, binning), strict=True
        )
    if tailed := [f for f, found in seen.items() if _has_long_tail(f, found, binning)]:
        seen |= look_at(max(wanted, min(_TAIL_ROWS, _TAIL_CELLS // len(tailed))), tailed)[0]
    return list(seen.values()), pilot


def _has_long_tail(feature: Feature, seen: _Seen, binning: Binning) -> bool:
    """Whether more rows would show more categories that are worth keeping."""
    common = [group.rows for group in seen.groups if group.rows >= _RARE_BELOW_ROWS]
    most = 0 if feature.ordered else binning.categories or 0
    has_room = most > max(len(common), _CATEGORIES_IN_A_PILOT)
    repeats = seen.distinct < _NEAR_UNIQUE * seen.known
    return has_room and repeats and sum(common) < (1 - _POOL_WORTH_A_LOOK) * seen.known


def _scan(
    space: Workspace, rows: Labelled, count: int, features: list[Feature], binning: Binning
) -> list[_Seen]:
    values = {feature: feature.value(rows.inputs[feature.column]) for feature in features}
    kinds = [
        {
            **shared,
            "key": one_of_group(sql.column("raw"), type_name),
            "most": (binning.ranges if ordered else binning.categories) or count,
            "low": as_text(sql.column("low"), type_name),
            "high": as_text(sql.column("high"), type_name),
        }
        for type_name, ordered, shared in by_kind(rows.query, values)
    ]
    groups, totals = defaultdict(list), {}
    query = render("profile", kinds=kinds)
    for index, _, low, high, group_rows, distinct, known in sorted(space.engine.rows(query)):
        low, high = (respelled(bound, features[index].type) for bound in (low, high))
        groups[index].append(_Group(low, high, group_rows))
        totals[index] = distinct, known
    return [_Seen(groups[i], count, *totals.get(i, (0, 0))) for i in range(len(features))]


def _lack_of_variety(seen: _Seen) -> str | None:
    if seen.distinct == 0:
        return "all NULL"
    return "constant" if seen.distinct == 1 and seen.known == seen.rows else None


def _pooling_note(bins: Bins, seen: _Seen) -> str | None:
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


def _sign_of_identifier(feature: Feature, seen: _Seen, source_rows: int) -> str | None:
    kind = kind_of(feature.column_type)
    if seen.known < _MIN_ROWS_FOR_IDENTIFIERS:
        return None
    if kind is Kind.TEXT and seen.distinct >= _NEAR_UNIQUE * seen.known:
        where = "" if seen.rows >= source_rows / 2 else f" in a sample of {seen.rows:,} rows"
        return "an identifier or free text: nearly every value is different" + where
    if kind is Kind.INTEGER and seen.distinct == seen.known:
        if _KEY_NAME.search(feature.column):
            return "an identifier: unique integers, named like a key"
        if int(seen.groups[-1].high) - int(seen.groups[0].low) < 2 * source_rows:
            return "an identifier: unique, densely numbered integers"
    return None


def _bins(feature: Feature, seen: _Seen, binning: Binning) -> Bins:
    if not feature.ordered:
        keep_all = binning.categories is None or seen.distinct <= _FEW_CATEGORIES
        values = [g.low for g in seen.groups if keep_all or g.rows >= _RARE_BELOW_ROWS]
        return Categories(
            feature, tuple(sorted(values, key=lambda v: class_order(v, feature.type)))
        )
    lows, highs, _ = zip(*seen.groups, strict=True)
    edges = highs[:-1]
    if not binning.cut_at_values:
        gaps = zip(edges, lows[1:], strict=True)
        edges = tuple(threshold_between(low, high, feature.type) for low, high in gaps)
    return Ranges(feature, edges, lows, highs)
