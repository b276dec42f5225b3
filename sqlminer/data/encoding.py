"""The numeric encoding that linear models, networks and neighbours share.

A row becomes a vector of slots: scaled numbers, flags for missing and wild numbers, then one slot
for each category. In SQL it stays narrow: one column for each number or flag, and a code for each
category.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from sqlminer.data.features import Feature
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import DUCKDB, POSTGRES, active
from sqlminer.sql.expressions import Expr
from sqlminer.sql.types import Kind, is_missing, kind_of, position_in, vanishing

# In scales from the centre. Beyond it a value counts as infinite, so that no square overflows.
_REACH = 1e15


class Scaled(Struct, frozen=True, omit_defaults=True):
    """A missing number counts as the mean, and an infinite or wild one as `low` or `high`."""

    feature: Feature
    mean: float
    deviation: float
    low: float
    high: float
    missing_share: float
    reach: float | None = None
    """The distance from the mean beyond which a value is wild, if training saw such values."""
    wild_share: float = 0.0
    """The share of the rows that are wild, if they are enough to have a flag."""


class OneHot(Struct, frozen=True):
    feature: Feature
    values: tuple[str, ...]
    shares: tuple[float, ...]
    """Of each value, then of the pool of rare and unseen values, then of NULL."""


@dataclass(frozen=True)
class Slot:
    feature: Feature
    kind: Literal["number", "value", "other", "missing", "wild"]
    mean: float
    variance: float
    """Zero for a slot that no training row used."""
    value: str | None = None


class Encoding(Struct, frozen=True, omit_defaults=True):
    numbers: tuple[Scaled, ...]
    categories: tuple[OneHot, ...]
    standardize: bool = True

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(term.feature for term in self.numbers) + tuple(
            term.feature for term in self.categories
        )

    @property
    def flagged(self) -> list[Scaled]:
        return [term for term in self.numbers if term.missing_share > 0]

    @property
    def flagged_wild(self) -> list[Scaled]:
        return [term for term in self.numbers if term.wild_share > 0]

    @property
    def dense(self) -> int:
        """How many slots have a column of their own."""
        return len(self.numbers) + len(self.flagged) + len(self.flagged_wild)

    @property
    def offsets(self) -> list[int]:
        """The first slot of each category column, and last the number of slots."""
        return list(accumulate((len(term.shares) for term in self.categories), initial=self.dense))

    @property
    def width(self) -> int:
        return self.offsets[-1]

    @property
    def slots(self) -> list[Slot]:
        slots = [Slot(t.feature, "number", 0.0, float(t.low < t.high)) for t in self.numbers]
        slots += [_indicator(t.feature, "missing", t.missing_share) for t in self.flagged]
        slots += [_indicator(t.feature, "wild", t.wild_share) for t in self.flagged_wild]
        for term in self.categories:
            *shares, other, missing = term.shares
            for value, share in zip(term.values, shares, strict=True):
                slots.append(_indicator(term.feature, "value", share, value))
            slots.append(_indicator(term.feature, "other", other))
            slots.append(_indicator(term.feature, "missing", missing))
        return slots

    @property
    def means(self) -> NDArray[np.float64]:
        return np.array([slot.mean for slot in self.slots], dtype=float)

    @property
    def variances(self) -> NDArray[np.float64]:
        return np.array([slot.variance for slot in self.slots], dtype=float)

    def columns(self, inputs: Mapping[str, Expr], prefix: str = "") -> dict[str, Expr]:
        """The encoded columns by name, from the source's."""

        def read(feature: Feature) -> Expr:
            is_clock = feature.part and kind_of(feature.column_type) is Kind.TIME
            if is_clock and active() not in (DUCKDB, POSTGRES):
                raise active().lacks(f"the time of day {feature.column!r} as a number")
            return feature.value(inputs[feature.column])

        dense = [self._scaled(term, read(term.feature)) for term in self.numbers]
        for term in self.flagged:
            missing = is_missing(read(term.feature), term.feature.type)
            dense.append(sql.case([(missing, sql.double(1))], sql.double(0)))
        dense += [_wild_flag(term, read(term.feature)) for term in self.flagged_wild]
        codes = [category_code(t.feature, t.values, read(t.feature)) for t in self.categories]
        return dict(zip(self.names(prefix), dense + codes, strict=True))

    def names(self, prefix: str = "") -> list[str]:
        dense = [prefix + "x" + str(place) for place in range(self.dense)]
        return dense + [prefix + "k" + str(place) for place in range(len(self.categories))]

    def vector(self, prefix: str = "") -> tuple[list[Expr], list[Expr]]:
        """The encoded columns: numbers and flags, then codes."""
        columns = [sql.column(name) for name in self.names(prefix)]
        return columns[: self.dense], columns[self.dense :]

    def category_slots(self) -> list[Expr]:
        """The slot that each code sets to 1."""
        pairs = zip(self.vector()[1], self.offsets, strict=False)
        return [sql.plus(code, sql.number(offset - 1)) for code, offset in pairs]

    def entries(self) -> dict[str, list[Expr]]:
        """The slots that a row uses, with their values. The last is the constant of an intercept."""
        dense, codes = self.vector()
        slots = [*map(sql.number, range(self.dense)), *self.category_slots()]
        return {
            "slot": [*slots, sql.number(self.width)],
            "amount": dense + [sql.double(1)] * (len(codes) + 1),
        }

    def _scaled(self, term: Scaled, value: Expr) -> Expr:
        centre, scale = (term.mean, term.deviation) if self.standardize else (0.0, 1.0)
        offset = sql.minus(sql.cast(value, "DOUBLE"), sql.double(centre))
        low, mean, high = (
            sql.double((each - centre) * (1 / scale)) for each in (term.low, term.mean, term.high)
        )
        distance = _from_mean(term, value) if term.reach else offset
        is_near = sql.at_most(sql.call("abs", distance), sql.double(term.reach or _REACH * scale))
        arms = [
            *(() if centre else vanishing(value, term.feature.type, scale)),
            (is_near, sql.times(offset, sql.double(1 / scale))),
            (is_missing(value, term.feature.type), mean),
            (sql.greater(distance, sql.double(0)), high),
        ]
        return sql.case(arms, low)


def category_code(feature: Feature, values: tuple[str, ...], value: Expr) -> Expr:
    """The place in `OneHot.shares`, from 1."""
    pool, missing = sql.number(len(values) + 1), sql.number(len(values) + 2)
    unlisted = sql.case([(is_missing(value, feature.type), missing)], pool)
    if not values:
        return unlisted
    return sql.call("coalesce", position_in(values, feature.type, value), unlisted)


def _from_mean(term: Scaled, value: Expr) -> Expr:
    return sql.minus(sql.cast(value, "DOUBLE"), sql.double(term.mean))


def _wild_flag(term: Scaled, value: Expr) -> Expr:
    is_far = sql.greater(sql.call("abs", _from_mean(term, value)), sql.double(term.reach or 0))
    arms = [(is_missing(value, term.feature.type), sql.double(0)), (is_far, sql.double(1))]
    return sql.case(arms, sql.double(0))


def _indicator(
    feature: Feature,
    kind: Literal["value", "other", "missing", "wild"],
    share: float,
    value: str | None = None,
) -> Slot:
    return Slot(feature, kind, share, share * (1 - share), value)
