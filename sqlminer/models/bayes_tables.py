"""The probability tables of naive Bayes, as rows and as a query."""

from collections.abc import Iterator

from sqlminer.models.bayes import Frequencies, NaiveBayes, Normal
from sqlminer.models.conditions import Between, range_text
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import DUCKDB, active
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import comparable_type, typed_list

Row = tuple[str | None, str | None, str, list[float]]
"""A feature, one of its values, the name of a statistic, and its estimate for each class."""


def table_rows(model: NaiveBayes) -> Iterator[Row]:
    yield None, None, "prior", model.priors
    for term in model.terms:
        name = term.feature.name
        if isinstance(term, Normal):
            yield name, None, "mean", list(term.means)
            yield name, None, "deviation", list(term.deviations)
        else:
            by_value = term.likelihoods(model.smoothing).T.tolist()
            for value, likelihoods in zip(_value_names(term), by_value, strict=True):
                yield name, value, "probability", likelihoods


def tables_query(model: NaiveBayes) -> Expr:
    """The tables as a SELECT that reads no table, with classes in the target's own type."""
    if active() is not DUCKDB:
        return _one_row_at_a_time(model)
    *texts, estimates = zip(*table_rows(model), strict=True)
    features, values, statistics = (
        sql.cast(sql.array(sql.null() if t is None else sql.text(t) for t in column), "VARCHAR[]")
        for column in texts
    )
    rows = {"feature": features, "value": values, "statistic": statistics}
    rows["estimates"] = sql.packed_list(estimates, "DOUBLE[]")
    classes = typed_list(model.target.classes, comparable_type(model.target.type))
    return render("bayes/tables", rows=sql.inline_table(rows), classes=classes)


def _one_row_at_a_time(model: NaiveBayes) -> Expr:
    """For engines without nested lists. They have no vocabularies, so the tables are short."""
    label_type = comparable_type(model.target.type)
    labels = [sql.cast(sql.text(label), label_type) for label in model.target.classes]
    rows = [
        (feature or sql.null(), sql.null() if value is None else value, label, statistic, estimate)
        for feature, value, statistic, estimates in table_rows(model)
        for label, estimate in zip(labels, estimates, strict=True)
    ]
    types = {"feature": "VARCHAR", "value": "VARCHAR", "class": label_type}
    return render("values", types=types | {"statistic": "VARCHAR", "estimate": "DOUBLE"}, rows=rows)


def _value_names(term: Frequencies) -> list[str]:
    if not term.feature.ordered:
        return list(term.values)
    bounds = zip((None, *term.edges), (*term.edges, None), strict=True)
    return [range_text(Between(0, above, up_to), term.feature.name) for above, up_to in bounds]
