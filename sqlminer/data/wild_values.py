"""Finds wild values, such as an age of 999999999, so that they set no mean, deviation or slope.

A value is wild if it is one of few, and the gap to the others is many times their whole range.
More rows fill the gaps of a heavy tail, so some learners also take a tail as wild where it is that
far from the core of the values and sets their deviation. A rare flag has no range to compare with.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sqlminer.data.bins import Ranges
from sqlminer.data.features import Feature
from sqlminer.data.labelled import LARGEST_NUMBER, Labelled
from sqlminer.engines.engine import Engine
from sqlminer.sql import expressions as sql
from sqlminer.sql.arithmetic import flushed
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import nan_as_null
from sqlminer.sql.unpivoting import unpivoted

_GAP = 10  # in ranges of the ordinary values
_MOST_WILD_SHARE = 0.05  # at each end; the other values are the core
_INFLATION = 2  # a tail sets the deviation if it multiplies it by this
_MIN_VARIED_ROWS = 5
_MIN_ROWS_TO_LEARN = 5


@dataclass(frozen=True)
class OrdinaryRange:
    """The lowest and the highest value that is not wild."""

    low: float
    high: float
    middle: float
    reach: float
    """The distance from the middle of the values beyond which one is wild."""
    wild_rows: int

    @property
    def is_learnable(self) -> bool:
        """Whether the wild rows are enough to have a pattern of their own."""
        return self.wild_rows >= _MIN_ROWS_TO_LEARN

    def excludes(self, value: Expr) -> Expr:
        offset = sql.minus(value, sql.double(self.middle))
        return sql.greater(sql.call("abs", offset), sql.double(self.reach))

    def clipped(self, value: Expr) -> Expr:
        raised = sql.call("greatest", value, sql.double(self.low))
        return sql.call("least", raised, sql.double(self.high))

    def described(self, name: str) -> str:
        return f"{name} is far beyond its other values in {self.wild_rows:,} of the rows."


class _Bucket(NamedTuple):
    """The values on one side of a centre whose distances from it are nearly the same."""

    low: float
    high: float
    rows: int
    lowest_target: float
    highest_target: float


def number_of(feature: Feature, rows: Labelled) -> Expr:
    """A feature as a double, with NULL for NaN."""
    value = feature.value(rows.inputs[feature.column])
    return flushed(sql.cast(nan_as_null(value, feature.type), "DOUBLE"))


def ordinary_ranges(
    engine: Engine,
    rows: Labelled,
    numbers: Sequence[Ranges],
    *,
    clips_tails: bool = False,
    unless_target_follows: bool = False,
) -> dict[Feature, OrdinaryRange]:
    """Of the features that have wild values. Most tables cost one plain scan.

    With `clips_tails`, a heavy tail is wild too.
    With `unless_target_follows`, a far value is ordinary if its row's target is far out too.
    """
    if not numbers:
        return {}
    offsets = [sql.minus(number_of(b.feature, rows), sql.double(b.centre)) for b in numbers]
    furthest = engine.row(render("numeric/furthest", rows=rows.query, offsets=offsets))
    suspects = [
        bins
        for bins, distance in zip(numbers, furthest, strict=True)
        if (distance or 0) > _GAP * _inner_width(bins)
    ]
    if not suspects:
        return {}
    values = [(number_of(bins.feature, rows), bins.centre) for bins in suspects]
    target = sql.cast(sql.column("y"), "DOUBLE") if unless_target_follows else sql.double(0)
    found = (
        _ordinary_range(each, clips_tails=clips_tails)
        for each in _buckets(engine, rows, values, target)
    )
    return {bins.feature: each for bins, each in zip(suspects, found, strict=True) if each}


def ordinary_targets(engine: Engine, rows: Labelled, sampled: Labelled) -> OrdinaryRange | None:
    """The range of a numeric target, if it has wild values. `sampled` is a part of `rows`.

    Large outcomes that recur are what a model is for, so those are not wild.
    """
    value = sql.cast(sql.column("y"), "DOUBLE")
    (centre,) = engine.row(render("numeric/median", rows=sampled.query, value=value))
    (buckets,) = _buckets(engine, rows, [(value, centre)], sql.double(0))
    found = _ordinary_range(buckets)
    return None if found and found.is_learnable else found


def _inner_width(bins: Ranges) -> float:
    """The narrower of the two middle quarters of the bins, which the ordinary range exceeds."""
    count = len(bins.lows)
    quartiles = float(bins.lows[count // 4]), float(bins.lows[3 * count // 4])
    return min(LARGEST_NUMBER, *(abs(quartile - bins.centre) for quartile in quartiles))


def _buckets(
    engine: Engine, rows: Labelled, values: list[tuple[Expr, float]], target: Expr
) -> list[list[_Bucket]]:
    """For each value and its centre, the buckets in ascending order."""
    lists = {
        "slot": [sql.number(slot) for slot in range(len(values))],
        "amount": [value for value, _ in values],
        "centre": [sql.double(centre) for _, centre in values],
    }
    entries = unpivoted(rows.query, [sql.alias(target, "target")], lists)
    by_slot = defaultdict(list)
    query = render("numeric/buckets", entries=entries, largest=LARGEST_NUMBER)
    for slot, *figures in engine.rows(query):
        by_slot[slot].append(_Bucket(*figures))
    return [sorted(by_slot[slot]) for slot in range(len(values))]


def _ordinary_range(buckets: list[_Bucket], *, clips_tails: bool = False) -> OrdinaryRange | None:
    rows = np.array([bucket.rows for bucket in buckets], dtype=np.int64)
    # In a column that is mostly one value, only the other rows show what is ordinary.
    varied = rows.sum() - rows.max(initial=0)
    if varied < _MIN_VARIED_ROWS:
        return None
    most = max(1.0, _MOST_WILD_SHARE * varied)
    core = buckets[(rows.cumsum() <= most).sum() : (rows[::-1].cumsum() > most).sum()]
    reach = _reach(core)
    ordinary = [bucket for bucket in buckets if _gap(bucket, core) <= reach]
    if not (clips_tails and _scatter(buckets) > _INFLATION**2 * _scatter(ordinary)):
        ordinary = _up_to_a_gap(buckets, core)
        reach = _reach(ordinary)
    wild_rows = int(rows.sum()) - sum(bucket.rows for bucket in ordinary)
    low, high, middle = ordinary[0].low, ordinary[-1].high, (core[0].low + core[-1].high) / 2
    return OrdinaryRange(low, high, middle, reach, wild_rows) if wild_rows else None


def _up_to_a_gap(buckets: list[_Bucket], ordinary: list[_Bucket]) -> list[_Bucket]:
    """Adds the buckets that are in reach, or whose targets are far out too, until none is left."""
    while True:
        reach = _reach(ordinary)
        low = min(bucket.lowest_target for bucket in ordinary)
        high = max(bucket.highest_target for bucket in ordinary)
        wider = [
            bucket
            for bucket in buckets
            if _gap(bucket, ordinary) <= reach
            or max(low - bucket.lowest_target, bucket.highest_target - high) > high - low
        ]
        if len(wider) == len(ordinary):
            return ordinary
        ordinary = wider


def _reach(buckets: list[_Bucket]) -> float:
    return _GAP * (buckets[-1].high - buckets[0].low)


def _gap(bucket: _Bucket, others: list[_Bucket]) -> float:
    return max(others[0].low - bucket.high, bucket.low - others[-1].high)


def _scatter(buckets: list[_Bucket]) -> float:
    """About the sum of the squared distances from the mean."""
    middles = np.array([(bucket.low + bucket.high) / 2 for bucket in buckets])
    rows = np.array([bucket.rows for bucket in buckets])
    return float(rows @ (middles - np.average(middles, weights=rows)) ** 2)
