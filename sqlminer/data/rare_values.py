"""Finds, in one pass over all rows, the values that the profile's sample missed or barely saw.

A code such as 99 on one row in 20,000 may have the largest effect in a table. It needs a bin of its
own, whether or not the sample holds it.
"""

from bisect import bisect
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise

from sqlminer.data import scales
from sqlminer.data.dataset import Dataset
from sqlminer.data.features import Feature
from sqlminer.data.identifiers import is_nearly_unique
from sqlminer.data.labelled import Labelled
from sqlminer.data.value_counts import RARE_BELOW_ROWS, ValueCounts, ValueGroup, count_values
from sqlminer.engines.workspace import Workspace
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import DUCKDB, active
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import Kind, is_missing, kind_of, literal, position_in

_WELL_SEEN_ROWS = 4
_TAIL_RANGES = 100
_TAIL_SHARE = 0.0005
_MOST_CUTS_IN_A_TAIL, _RANGES_PER_CUT = 4, 8


@dataclass(frozen=True)
class _Known:
    """The values of a feature that the sample shows well enough."""

    groups: list[ValueGroup]
    is_listed: bool
    """Each group is one value. Otherwise every value from the first to the last is known."""


def add_rare_values(
    space: Workspace,
    data: Dataset,
    seen: dict[Feature, ValueCounts],
    pilot_rows: int,
    ranges: int,
    categories: int,
) -> tuple[dict[Feature, ValueCounts], Labelled | None]:
    """The counts with those values added, and the rows that have one."""
    known = {
        feature: own
        for feature, counts in seen.items()
        if (own := _known(feature, counts, pilot_rows, ranges if feature.ordered else categories))
    }
    if not known:
        return seen, None
    values = {feature: feature.value(data.training.inputs[feature.column]) for feature in known}
    tests = {feature: _is_new(feature, values[feature], known[feature]) for feature in known}
    gaps = {
        feature: is_missing(value, feature.type)
        for feature, value in values.items()
        if not _is_well_seen(seen[feature].rows - seen[feature].known, seen[feature], pilot_rows)
    }
    is_any_new = sql.balanced(_either, [*tests.values(), *gaps.values()])
    table = space.store(data.training.where(is_any_new).query)
    if not space.rows_in(table):
        return seen, None
    rows = data.training.with_query(render("select", table=table))
    found: dict[Feature, ValueCounts] = {}
    for is_listed, most in ((True, max(ranges, _TAIL_RANGES)), (False, _TAIL_RANGES)):
        alike = [feature for feature in known if known[feature].is_listed == is_listed]
        if masked := {each: sql.case([(tests[each], values[each])]) for each in alike}:
            found |= count_values(space.engine, rows.query, data.rows, masked, most, categories + 1)
    merged = {
        feature: _merged(feature, seen[feature], known[feature], new, ranges, categories)
        for feature, new in found.items()
        if new.groups
    }
    counts = seen | merged
    return counts | {each: counts[each]._replace(is_rarely_missing=True) for each in gaps}, rows


def _either(first: Expr, second: Expr) -> Expr:
    return sql.formed("({0} OR {1})", first, second)


def _is_well_seen(rows: int, seen: ValueCounts, pilot_rows: int) -> bool:
    """A column that looked constant has been counted on all rows, and the others on the sample."""
    return rows * pilot_rows >= _WELL_SEEN_ROWS * seen.rows


def _known(feature: Feature, seen: ValueCounts, pilot_rows: int, most: int) -> _Known | None:
    """None if there is no room for another bin."""
    common = [
        group
        for group in seen.groups
        if group.low == group.high and _is_well_seen(group.rows, seen, pilot_rows)
    ]
    if not feature.ordered:
        has_room = len(common) < most and not is_nearly_unique(seen)
        return _Known(common, is_listed=True) if has_room else None
    if seen.distinct < most or seen.rows > pilot_rows:
        return _Known(common, is_listed=True)
    if most < _RANGES_PER_CUT:
        return None
    # The outermost ranges may mix rare codes with ordinary values, so they are counted again.
    rows = [group.rows for group in seen.groups]
    first, last = (
        bisect(list(accumulate(end)), _TAIL_SHARE * seen.rows) for end in (rows, rows[::-1])
    )
    return _Known(seen.groups[first : len(seen.groups) - last] or seen.groups, is_listed=False)


def _is_new(feature: Feature, value: Expr, known: _Known) -> Expr:
    """Never true of NULL."""
    listed = [group.low for group in known.groups]
    if not listed:
        return sql.negation(sql.is_null(value))
    is_run = feature.ordered and kind_of(feature.type) is Kind.INTEGER
    if not known.is_listed or (is_run and int(listed[-1]) - int(listed[0]) < len(listed)):
        low, high = (literal(end, feature.type) for end in (listed[0], known.groups[-1].high))
        return sql.any_of([sql.greater(low, value), sql.greater(value, high)])
    if active() is DUCKDB and kind_of(feature.type) is Kind.TEXT:
        # DuckDB runs this once for each entry of a column's dictionary, and IN once for each row.
        is_unlisted = sql.is_null(position_in(listed, feature.type, value))
        return sql.all_of([is_unlisted, sql.negation(sql.is_null(value))])
    return sql.negation(sql.is_in(value, [literal(each, feature.type) for each in listed]))


def _merged(
    feature: Feature,
    seen: ValueCounts,
    known: _Known,
    new: ValueCounts,
    ranges: int,
    categories: int,
) -> ValueCounts:
    """In rows of the whole table."""
    scale = new.rows / seen.rows

    def scaled(groups: list[ValueGroup]) -> list[ValueGroup]:
        return [group._replace(rows=round(group.rows * scale)) for group in groups]

    groups, distinct = scaled(known.groups), len(known.groups) + new.distinct
    rows = sum(group.rows for group in groups) + new.known
    rare = [group._replace(is_rare=True) for group in new.groups]
    if not feature.ordered:
        # Of categories that are equally rare, all are kept or none.
        room = categories - len(groups)
        groups += [group for group in rare if len(rare) <= room or group.rows > rare[room].rows]
    elif known.is_listed:
        groups = _fewer(_interleaved(groups, rare, feature.type), ranges)
    else:
        groups = _fewer(_with_tails(groups, new.groups, feature.type, ranges), ranges)
    return ValueCounts(groups, new.rows, max(distinct, seen.distinct), rows)


def _interleaved(
    values: list[ValueGroup], new: list[ValueGroup], type_name: str
) -> list[ValueGroup]:
    """In order. Of a new range that spans one of the values, only the ends are kept."""
    place = partial(scales.position, type_name=type_name)
    places, groups = [place(group.low) for group in values], list(values)
    for group in new:
        if bisect(places, place(group.low)) == bisect(places, place(group.high)):
            groups.append(group)
        else:
            groups += [ValueGroup(end, end, group.rows // 2) for end in (group.low, group.high)]
    return sorted(groups, key=lambda group: place(group.low))


def _with_tails(
    inner: list[ValueGroup], new: list[ValueGroup], type_name: str, most: int
) -> list[ValueGroup]:
    """The inner ranges, and a few for the new values on each side of them."""
    place = partial(scales.position, type_name=type_name)
    below = [_mirrored(group) for group in reversed(new) if place(group.high) < place(inner[0].low)]
    above = [group for group in new if place(group.low) > place(inner[-1].high)]
    cuts = min(_MOST_CUTS_IN_A_TAIL, most // _RANGES_PER_CUT)
    below = _cut_at_gaps(_mirrored(inner[0]), below, type_name, cuts)
    above = _cut_at_gaps(inner[-1], above, type_name, cuts)
    return [*map(_mirrored, reversed(below)), *inner, *above]


def _fewer(groups: list[ValueGroup], most: int) -> list[ValueGroup]:
    """Joins the lightest neighbours until `most` are left, and spares a few rare ones."""
    spares = sum(group.is_rare for group in groups) <= 2 * (most // _RANGES_PER_CUT)
    while len(groups) > most:
        costs = [
            (spares and (a.is_rare or b.is_rare), a.rows + b.rows) for a, b in pairwise(groups)
        ]
        at = costs.index(min(costs))
        groups[at : at + 2] = [_joined(groups[at], groups[at + 1])]
    return groups


def _cut_at_gaps(
    last: ValueGroup, tail: list[ValueGroup], type_name: str, cuts: int
) -> list[ValueGroup]:
    """Joins the groups of a tail that runs outward from `last`, except across a wide gap.

    A gap is wide if it is wider than the range before it, and wider than `last`.
    """

    def distance(start: str, end: str) -> float:
        return abs(
            float(scales.position(end, type_name)) - float(scales.position(start, type_name))
        )

    ranges: list[ValueGroup] = []
    least, beyond = distance(last.low, last.high), sum(group.rows for group in tail)
    spans_a_gap = False
    for group in tail:
        before = ranges[-1] if ranges else last
        widest = max(least, distance(before.low, before.high))
        # A gap may lie inside a group, which is then cut off on both sides.
        is_wide = spans_a_gap or distance(before.high, group.high) > widest
        spans_a_gap = distance(group.low, group.high) > widest
        if is_wide and beyond >= RARE_BELOW_ROWS and sum(r.is_rare for r in ranges) < cuts:
            ranges.append(group._replace(is_rare=True))
        elif ranges:
            ranges[-1] = _joined(before, group._replace(is_rare=before.is_rare))
        else:
            ranges.append(group)
        beyond -= group.rows
    return ranges


def _mirrored(group: ValueGroup) -> ValueGroup:
    """The low tail is read from the inside outward, as the high one is."""
    return group._replace(low=group.high, high=group.low)


def _joined(first: ValueGroup, second: ValueGroup) -> ValueGroup:
    return ValueGroup(
        first.low, second.high, first.rows + second.rows, first.is_rare and second.is_rare
    )
