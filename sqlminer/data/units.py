"""Fixed-point units. Sums of integers are the same on any number of threads; sums of doubles are not."""

import math
from dataclasses import dataclass

from sqlminer.sql import expressions as sql
from sqlminer.sql.arithmetic import flushed, whole
from sqlminer.sql.expressions import Expr

# Single values in this unit fit a BIGINT; their sums are fetched as whole numbers of any size.
FINE_BITS = 62
_SMALLEST = 1e-100  # keeps the scale factors finite


@dataclass(frozen=True)
class Units:
    """Bounds on the weight `w` and the numeric target `y`. Powers of two scale without error."""

    max_weight: float | None
    """None when rows have no weights."""
    centre: float = 0.0
    max_deviation: float = 1.0

    def weight(self, per_unit: float) -> Expr:
        """A row's weight in whole steps, `per_unit` of them to a weight of 1."""
        steps = whole(sql.times(self._row_weight(), sql.double(per_unit)))
        return sql.call("greatest", steps, sql.number(1))

    def amount(self, per_unit: float) -> Expr:
        """A row's weighted distance from the centre, in whole steps."""
        scaled = sql.times(self.deviation(), sql.double(per_unit))
        return whole(sql.times(self._row_weight(), scaled))

    def square(self) -> Expr:
        deviation = flushed(self.deviation())
        return sql.times(self._row_weight(), sql.times(deviation, deviation))

    @property
    def fine_weight(self) -> float:
        return math.ldexp(1 / (self.max_weight or 1.0), FINE_BITS)

    @property
    def fine_amount(self) -> float:
        return self.fine_weight / self.max_deviation

    def _row_weight(self) -> Expr:
        return sql.column("w") if self.max_weight else sql.double(1)

    def deviation(self) -> Expr:
        return sql.minus(sql.cast(sql.column("y"), "DOUBLE"), sql.double(self.centre))


def measure_units(max_weight: float | None, low: float = 0.0, high: float = 0.0) -> Units:
    centre = min(max(0.0, low), high)  # zero if it is in range, which keeps whole numbers whole
    return covering(Units(None, centre), max_weight, low, high)


def covering(units: Units, max_weight: float | None, low: float, high: float) -> Units:
    """Units with the same centre, for rows that have these bounds."""
    deviation = max(high - units.centre, units.centre - low, _SMALLEST)
    bound = power_of_two_above(max(max_weight, _SMALLEST)) if max_weight else None
    return Units(bound, units.centre, power_of_two_above(deviation))


def power_of_two_above(value: float) -> float:
    return math.ldexp(1.0, math.frexp(value)[1])


def significant(value: float, digits: int) -> float:
    """Drops the last digits, which vary with the order of a sum."""
    return float(f"{value:.{digits}g}")
