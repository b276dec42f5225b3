"""A condition on one feature's raw values, as SQL and as words."""

import json
from collections.abc import Sequence

from msgspec import Struct

from sqlminer.data.features import Feature
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import DUCKDB
from sqlminer.sql.expressions import Expr
from sqlminer.sql.types import Kind, is_missing, kind_of, literal, may_be_nan, typed_list


class Between(Struct, frozen=True, tag="between", omit_defaults=True):
    feature: int
    above: str | None = None
    up_to: str | None = None
    missing: bool = False


class Among(Struct, frozen=True, tag="among", omit_defaults=True):
    feature: int
    values: tuple[str, ...] = ()
    negated: bool = False
    missing: bool = False


Condition = Between | Among

_SHORT_LIST = 4


class Seen(Struct, frozen=True, omit_defaults=True):
    """What training saw of a feature: missing values, categories, and pooled rare ones."""

    missing: bool = False
    values: tuple[str, ...] = ()
    rare: bool = False


def both(upper: Condition, lower: Condition) -> Condition:
    """Merges two conditions on one feature, `lower` being further down a path."""
    feature, missing = upper.feature, upper.missing and lower.missing
    if isinstance(upper, Between) and isinstance(lower, Between):
        # A node is cut between values that it has, so the lower bound is the tighter one.
        return Between(feature, lower.above or upper.above, lower.up_to or upper.up_to, missing)
    if isinstance(upper, Between) or isinstance(lower, Between):
        return Among(feature, missing=missing)  # on a number, Among is only ever "is missing"
    if upper.negated and lower.negated:
        return Among(feature, tuple(sorted({*upper.values, *lower.values})), True, missing)
    listed, other = (lower, upper) if upper.negated else (upper, lower)
    others = set(other.values)
    values = tuple(value for value in listed.values if (value in others) != other.negated)
    return Among(feature, values, False, missing)


def condition_sql(
    condition: Condition,
    value: Expr,
    type_name: str,
    member: Expr | None = None,
    *,
    is_never_nan: bool = False,
) -> Expr:
    """True exactly on the rows that meet the condition. `member` may stand in for an IN list."""
    known, admits_nan = [], not is_never_nan
    if isinstance(condition, Between):
        if condition.above is not None:
            known.append(sql.greater(value, literal(condition.above, type_name)))
        if condition.up_to is not None:
            known.append(sql.at_most(value, literal(condition.up_to, type_name)))
            admits_nan = False
    elif condition.values:
        member = member or sql.is_in(value, [literal(v, type_name) for v in condition.values])
        known.append(sql.negation(member) if condition.negated else member)
        admits_nan &= condition.negated
    elif not condition.negated:
        return is_missing(value, type_name) if condition.missing else sql.boolean(False)
    known = known or [sql.negation(sql.is_null(value))]
    if condition.missing:
        return sql.any_of([sql.all_of(known), is_missing(value, type_name)])
    if admits_nan and may_be_nan(type_name):
        known.append(sql.negation(sql.call("isnan", value)))
    return sql.all_of(known)


def range_number(value: Expr, edges: Sequence[str], type_name: str, first: int = 1) -> Expr:
    """Which of the ranges between the sorted edges a known value is in, by binary search."""
    if not edges:
        return sql.number(first)
    middle = len(edges) // 2
    low = range_number(value, edges[:middle], type_name, first)
    high = range_number(value, edges[middle + 1 :], type_name, first + middle + 1)
    return sql.case([(sql.at_most(value, literal(edges[middle], type_name)), low)], high)


def bin_number(feature: Feature, marks: Sequence[str], value: Expr, missing: int) -> Expr:
    """From 1: a value's range between the marks, or its place among them, with all others last."""
    if feature.ordered:
        known = range_number(value, marks, feature.type)
    else:
        place = sql.call("list_position", typed_list(tuple(marks), feature.type), value)
        known = sql.call("coalesce", place, sql.number(len(marks) + 1))
    return sql.case([(is_missing(value, feature.type), sql.number(missing))], known)


def condition_text(condition: Condition, feature: Feature, seen: Seen) -> str:
    """In terms of the values that training saw. The SQL also says where all others go."""
    name = printable(feature.name)
    if isinstance(condition, Between):
        cases = [range_text(condition, name)]
    elif condition.negated and not condition.values:
        cases = [f"{name} is known"]
    else:
        cases = _category_text(condition, feature, seen)
    if condition.missing and (seen.missing or not cases):
        cases.append("missing" if cases else f"{name} is missing")
    return " or ".join(cases)


def range_text(condition: Between, name: str) -> str:
    above, up_to = condition.above, condition.up_to
    if above is None:
        return f"{name} is known" if up_to is None else f"{name} <= {up_to}"
    return f"{name} > {above}" if up_to is None else f"{above} < {name} <= {up_to}"


def _category_text(condition: Among, feature: Feature, seen: Seen) -> list[str]:
    name, values, negated = printable(feature.name), condition.values, condition.negated
    rare = []
    if negated:
        listed = set(values)
        others = tuple(value for value in seen.values if value not in listed)
        if not others:
            return [f"{name} is rare"]
        if len(others) <= max(len(values), _SHORT_LIST):
            values, negated, rare = others, False, ["rare"] * seen.rare
    if not values:
        return []
    is_text = kind_of(feature.type) is Kind.TEXT
    shown = [DUCKDB.quoted_string(printable(value)) if is_text else value for value in values]
    if len(shown) == 1:
        return [f"{name} {'!=' if negated else '='} {shown[0]}", *rare]
    return [f"{name} {'NOT IN' if negated else 'IN'} ({', '.join(shown)})", *rare]


def printable(text: str) -> str:
    """Users' text on one line, with nothing in it that could steer a terminal."""
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)
