"""Adds to a row's outputs what each column contributed to its score, and the top reasons."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from sqlminer.data.target import Target
from sqlminer.models.scoring import Scoring
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.names import safe_suffixes
from sqlminer.sql.templates import render
from sqlminer.sql.types import comparable_type, converted

REASONS = 3


@dataclass(frozen=True)
class Parts:
    """They add up to the score."""

    base: Expr
    by_column: dict[str, Expr]


def explained(
    scoring: Scoring, target: Target, parts_for: Callable[[Expr | int], Parts], prefix: str
) -> Scoring:
    """`parts_for` is given the class to explain: the positive one of two, else each row's own."""
    steps = dict(scoring.steps)
    predicted = sql.column(prefix + "class")
    if target.classes:
        label = converted(scoring.prediction, target.type, comparable_type(target.type))
        steps["decided"] = {prefix + "class": target.class_index(label)}
    parts = parts_for(predicted if len(target.classes) > 2 else target.positive or 0)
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
    steps["ranked"] = {prefix + "reasons": render("reasons", support=support)}

    base = sql.column(prefix + "base")
    extras = {"score": sql.total([base, *credits.values()]), "base": base}
    extras |= {
        "contribution_" + s: c
        for s, c in zip(safe_suffixes(credits), credits.values(), strict=True)
    }
    for rank in range(1, REASONS + 1):
        extras["reason_" + str(rank)] = sql.call(
            "list_extract", sql.column(prefix + "reasons"), sql.number(rank)
        )
    return replace(scoring, steps=steps, extras=scoring.extras | extras)
