"""Adds to a row's outputs what each column contributed to its score, and the top reasons."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from sqlminer.data.target import Target
from sqlminer.models.scoring import Scoring, Steps
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import DUCKDB, active
from sqlminer.sql.expressions import Expr
from sqlminer.sql.names import safe_suffixes
from sqlminer.sql.templates import render
from sqlminer.sql.types import Kind, as_compared, comparable_type, converted, kind_of, position_in

REASONS = 3

Ranking = tuple[Steps, list[Expr]]
"""Steps, and then the name of each reason."""


@dataclass(frozen=True)
class Parts:
    """They add up to the score."""

    base: Expr
    by_column: dict[str, Expr]
    steps: Steps = field(default_factory=dict)
    """For helper columns that the parts need."""


def explained(
    scoring: Scoring, target: Target, parts_for: Callable[[Expr | int], Parts], prefix: str
) -> Scoring:
    """`parts_for` is given the class to explain: the positive one of two, else each row's own."""
    steps = dict(scoring.steps)
    predicted = sql.column(prefix + "class")
    if target.classes:
        steps["decided"] = {prefix + "class": _class_index(scoring.prediction, target)}
    parts = parts_for(predicted if len(target.classes) > 2 else target.positive or 0)
    steps |= parts.steps
    names = {column: prefix + "part" + str(place) for place, column in enumerate(parts.by_column)}
    steps["credited"] = {prefix + "base": parts.base}
    steps["credited"] |= {names[column]: part for column, part in parts.by_column.items()}
    credits = {column: sql.column(name) for column, name in names.items()}

    # A reason speaks for the prediction. For a number, it is any large contribution.
    if not target.classes:
        support = {column: sql.call("abs", credit) for column, credit in credits.items()}
    elif len(target.classes) == 2:
        is_positive = sql.equals(predicted, sql.number(target.positive or 0))
        sign = sql.case([(is_positive, sql.number(1))], sql.number(-1))
        support = {column: sql.times(sign, credit) for column, credit in credits.items()}
    else:
        support = credits
    ranking, reasons = (_sorted if active() is DUCKDB else _picked)(support, prefix)

    base = sql.column(prefix + "base")
    extras = {"score": sql.total([base, *credits.values()]), "base": base}
    extras |= {
        "contribution_" + s: c
        for s, c in zip(safe_suffixes(credits), credits.values(), strict=True)
    }
    extras |= {"reason_" + str(rank): reason for rank, reason in enumerate(reasons, 1)}
    return replace(scoring, steps=steps | ranking, extras=scoring.extras | extras)


def _class_index(label: Expr, target: Target) -> Expr:
    type_name = comparable_type(target.type)
    label = converted(label, target.type, type_name)
    if kind_of(type_name) is Kind.TEXT:
        label = as_compared(label, type_name)
    return sql.minus(position_in(target.classes, type_name, label), sql.number(1))


def _sorted(support: dict[str, Expr], prefix: str) -> Ranking:
    ranked = sql.column(prefix + "reasons")
    reasons = [sql.call("list_extract", ranked, sql.number(rank + 1)) for rank in range(REASONS)]
    return {"ranked": {prefix + "reasons": render("reasons", support=support)}}, reasons


def _picked(support: dict[str, Expr], prefix: str) -> Ranking:
    """With no lists: each reason is the strongest not yet taken, and the first by name of equals."""
    names, zero = sorted(support), sql.double(0)
    left = [support[name] for name in names]
    steps: Steps = {}
    reasons = []
    for rank in map(str, range(1, min(REASONS, len(names)) + 1)):
        most, which = prefix + "most" + rank, prefix + "which" + rank
        places = [sql.number(place) for place in range(1, len(names) + 1)]
        pairs = list(zip(left, places, strict=True))
        arms = [(sql.equals(amount, sql.column(most)), place) for amount, place in pairs]
        nothing = sql.at_most(sql.column(most), zero), sql.null()
        steps["strongest" + rank] = {most: sql.greatest(left)}
        steps["reason" + rank] = {which: sql.case([nothing, *arms])}
        reasons.append(sql.pick(map(sql.text, names), sql.column(which)))
        left = [sql.case([(sql.equals(sql.column(which), p), zero)], amount) for amount, p in pairs]
    return steps, reasons + [sql.cast(sql.null(), "VARCHAR")] * (REASONS - len(reasons))
