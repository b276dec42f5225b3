"""The loss of a linear model on encoded rows, and its slope at the output scores."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlminer.data.target import Target
from sqlminer.models.scoring import Steps
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr

# Keeps exp() and the products of probabilities clear of underflow, which PostgreSQL refuses.
_LOWEST_SCORE = -200.0


@dataclass(frozen=True)
class Likelihood:
    """Expressions on the columns that `steps` add. Each has the row's weight in it."""

    steps: Steps
    loss: Expr
    errors: list[Expr]
    probabilities: list[Expr]
    """Of the classes that have an output. These alone are not weighted."""


def likelihood_of(target: Target, scores: Sequence[Expr]) -> Likelihood:
    """Half the squared error for a number, and the log loss for classes."""
    label, weight = sql.column("label"), sql.column("weight")
    if not target.classes:
        miss = sql.column("miss")
        error = sql.times(weight, miss)
        loss = sql.times(sql.times(error, miss), sql.double(0.5))
        return Likelihood({"missed": {"miss": sql.minus(scores[0], label)}}, loss, [error], [])

    skipped = int(len(scores) == 1)  # the first of two classes has the score 0
    named = {
        "score" + str(k): score for k, score in enumerate([sql.double(0)] * skipped + [*scores])
    }
    columns, top, total = list(map(sql.column, named)), sql.column("top"), sql.column("total")
    odds = {
        "odds" + str(k): sql.call(
            "exp", sql.call("greatest", sql.minus(score, top), sql.double(_LOWEST_SCORE))
        )
        for k, score in enumerate(columns)
    }
    steps = {
        "scored": named,
        "highest": {"top": sql.call("greatest", *columns)},
        "raised": odds,
        "totalled": {"total": sql.total(list(map(sql.column, odds)))},
    }
    own = sql.switch(label, [(sql.number(k), score) for k, score in enumerate(columns)])
    loss = sql.times(weight, sql.plus(sql.minus(top, own), sql.call("ln", total)))
    shares = [sql.over(sql.column(name), total) for name in odds][skipped:]
    errors = [
        sql.times(weight, sql.minus(share, sql.cast(sql.equals(label, sql.number(k)), "INTEGER")))
        for k, share in enumerate(shares, skipped)
    ]
    return Likelihood(steps, loss, errors, shares)
