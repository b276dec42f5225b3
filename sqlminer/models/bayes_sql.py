"""Naive Bayes in SQL: code each feature once, add up log likelihoods by class, normalise."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from sqlminer.data.features import Feature
from sqlminer.models.bayes import Frequencies, NaiveBayes, Normal
from sqlminer.models.conditions import range_number
from sqlminer.models.explaining import Parts, explained
from sqlminer.models.scoring import Inputs, Scoring, from_log_scores
from sqlminer.models.words import add_words
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import DUCKDB, active
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import is_missing, position_in, vanishing

# Stands for log(0), so that a row which every class finds impossible still has probabilities.
IMPOSSIBLE = -1e4
# In overall deviations. Further out, squares would swamp the differences between classes.
_FURTHEST = 1e6


def bayes_scoring(
    model: NaiveBayes, inputs: Inputs, prefix: str, *, explain: bool = False
) -> Scoring:
    coded, texts = {}, {}
    evidence = [[sql.double(math.log(prior))] for prior in model.priors]
    for index, term in enumerate(model.terms):
        name, value = prefix + "x" + str(index), term.feature.value(inputs[term.feature.column])
        if isinstance(term, Normal):
            coded[name] = bounded(term, value)
            logs = _log_densities(term, sql.column(name))
        else:
            if term.of_words:
                texts[name + "_words"], value = value, sql.column(name + "_words")
            coded[name] = code_of(term, value)
            logs = _log_likelihoods(term, model.smoothing, sql.column(name))
        for terms, log in zip(evidence, logs, strict=True):
            terms.append(sql.call("coalesce", log, sql.double(0)))  # unknown values say nothing
    scoring = from_log_scores(
        {"coded": coded}, model.target, list(map(sql.total, evidence)), prefix
    )
    if explain:
        scoring = explained(
            scoring, model.target, lambda chosen: parts_of(model.features, evidence, chosen), prefix
        )
    return replace(
        scoring,
        prepare=lambda rows: add_words(rows, texts, model.segmenter),
        prepared_columns=list(texts),
    )


def parts_of(features: Sequence[Feature], evidence: list[list[Expr]], chosen: Expr | int) -> Parts:
    """Each term's log likelihood for the class, less its mean over the other classes."""
    credits = []
    for logs in zip(*evidence, strict=True):
        if isinstance(chosen, int):
            credits.append(sql.minus(logs[chosen], logs[chosen - 1]))
        else:
            own = sql.switch(chosen, [(sql.number(k), log) for k, log in enumerate(logs)])
            excess = sql.minus(sql.times(own, sql.number(len(logs))), sql.total(logs))
            credits.append(sql.over(excess, sql.number(len(logs) - 1)))
    by_column = defaultdict(list)
    for feature, credit in zip(features, credits[1:], strict=True):
        by_column[feature.column].append(credit)
    return Parts(credits[0], {column: sql.total(each) for column, each in by_column.items()})


def bounded(term: Normal, value: Expr) -> Expr:
    reach = _FURTHEST * term.overall_deviation
    low, high = sql.double(min(term.means) - reach), sql.double(max(term.means) + reach)
    within = sql.call("least", sql.call("greatest", sql.cast(value, "DOUBLE"), low), high)
    arms = [(is_missing(value, term.feature.type), sql.null())]
    return sql.case(arms + vanishing(value, term.feature.type, term.overall_deviation), within)


def _log_densities(term: Normal, value: Expr) -> list[Expr]:
    logs = []
    for mean, deviation in zip(term.means, term.deviations, strict=True):
        z = sql.times(sql.minus(value, sql.double(mean)), sql.double(math.sqrt(0.5) / deviation))
        logs.append(sql.minus(sql.double(-math.log(deviation)), sql.times(z, z)))
    return logs


def code_of(term: Frequencies, value: Expr) -> Expr:
    """The value's place in the term's table, from 1, or NULL. For words, a list of places."""
    if term.of_words and active() is not DUCKDB:
        raise active().lacks(
            f"the words of {term.feature.column!r}",
            "text= needs DuckDB's lists and regular expressions. Score there, or train without it.",
        )
    if term.of_words:
        return render("bayes/word_places", words=value, vocabulary=term.values)
    if not term.feature.ordered:
        return position_in(term.values, term.feature.type, value)
    found = range_number(value, term.edges, term.feature.type)
    return sql.case([(is_missing(value, term.feature.type), sql.null())], found)


def _log_likelihoods(term: Frequencies, smoothing: float, code: Expr) -> list[Expr]:
    tables = (
        [math.log(p) if p else IMPOSSIBLE for p in likelihoods]
        for likelihoods in term.likelihoods(smoothing).tolist()
    )
    if term.of_words:
        lists = (sql.packed_list(table, "DOUBLE") for table in tables)
        return [sql.call("list_sum", sql.call("list_select", each, code)) for each in lists]
    return [sql.look_up(table, "DOUBLE", code) for table in tables]
