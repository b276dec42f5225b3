"""Finds the shortest threshold between two values of an ordered column, in its own type."""

from decimal import ROUND_CEILING, Context, Decimal, localcontext

import numpy as np

from sqlminer.sql.types import NUMBERS, Kind, kind_of

_INFINITY = Decimal("Infinity")
_WIDE = Context(prec=60)  # HUGEINT and DECIMAL have up to 39 digits
_SECOND = 10**9
_DAY = 86_400 * _SECOND
_TIME_STEPS = (_DAY, 3600 * _SECOND, 60 * _SECOND, _SECOND, 10**6, 10**3)


def position(value: str, type_name: str) -> Decimal:
    """A value as an exact number; for times, nanoseconds since 1970."""
    kind = kind_of(type_name)
    if kind in NUMBERS:
        return Decimal(value)
    if "infinity" in value or "BC" in value:
        return _INFINITY if value == "infinity" else -_INFINITY
    day, _, clock = ("1970-01-01 " * (kind is Kind.TIME) + value).removesuffix("+00").partition(" ")
    hours, minutes, seconds = (clock or "0:0:0").split(":")
    whole = (
        int(np.datetime64(day, "D").astype(int)) * 86_400 + int(hours) * 3600 + int(minutes) * 60
    )
    return (whole + Decimal(seconds)) * _SECOND


def middle(low: Decimal, high: Decimal) -> Decimal:
    if low.is_infinite() or high.is_infinite():
        return low
    return _WIDE.divide(_WIDE.add(low, high), 2)


def threshold_between(low: str, high: str, type_name: str) -> str:
    """The roundest t with low <= t < high; of those, the nearest to the middle."""
    start, end = position(low, type_name), position(high, type_name)
    if start == end or end.is_infinite():
        return low
    kind = kind_of(type_name)
    with localcontext(_WIDE):
        if start.is_infinite():
            start = end - (max(abs(end), Decimal(1)) if kind in NUMBERS else _DAY)
        if kind in NUMBERS:
            # A gap holds a multiple of its own leading power of ten, and at most one of the next.
            power = (end - start).adjusted()
            steps = [Decimal(1).scaleb(power + 1), Decimal(1).scaleb(power)]
        else:
            steps = [Decimal(step) for step in _TIME_STEPS]
        for step in steps:
            first = (start / step).to_integral_value(ROUND_CEILING)
            last = (end / step).to_integral_value(ROUND_CEILING) - 1
            if first <= last:
                found = step * min(max(first, ((start + end) / 2 / step).to_integral_value()), last)
                return _written(found, low, high, type_name)
    return low


def _written(value: Decimal | int, low: str, high: str, type_name: str) -> str:
    kind = kind_of(type_name)
    if kind is Kind.FLOAT:
        # Two different decimals can round to one float.
        pair = float(value), float(high)
        if type_name == "FLOAT":
            with np.errstate(over="ignore"):
                pair = float(np.float32(pair[0])), float(np.float32(pair[1]))
        if not pair[0] < pair[1]:
            return low
        return repr(float(value) + 0.0).removesuffix(".0")
    if kind in NUMBERS:
        return format(Decimal(value).normalize() + 0, "f")
    day, clock = str(np.datetime64(int(value) // 1000, "us")).split("T")
    clock = clock.rstrip("0").rstrip(".")
    if kind is Kind.TIME:
        return clock
    return day if kind is Kind.DATE else f"{day} {clock}" + "+00" * (kind is Kind.INSTANT)
