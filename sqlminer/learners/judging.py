"""Scores labelled rows with a model that was fitted on other rows, or on a sample."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from sqlminer.data.dataset import Dataset
from sqlminer.data.labelled import Labelled
from sqlminer.data.sampling import Sample
from sqlminer.data.target import Target
from sqlminer.engines.workspace import Workspace
from sqlminer.learners.fitted import Fit
from sqlminer.metrics.figures import Baseline
from sqlminer.metrics.scored import scored_groups, scored_rows
from sqlminer.models.predictor import Predictor, check_job, scoring_of
from sqlminer.models.scoring import Scoring
from sqlminer.models.tree import Tree
from sqlminer.models.tree_sql import rule_outputs, rule_scoring
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render

Value = TypeVar("Value")


def scored_as(space: Workspace, predictor: Predictor, rows: Labelled, target: Target) -> Expr:
    """With a probability for each class of `target`."""
    check_job(space.engine, predictor, rows.query)

    def widened(scoring: Scoring) -> Scoring:
        shares = _in_classes(scoring.probabilities, predictor, target, sql.double(0))
        return replace(scoring, probabilities=shares)

    if not isinstance(predictor, Tree) or predictor.blends or not target.classes:
        return scored_rows(widened(scoring_of(predictor, rows.inputs, "_")), target, rows)
    # All the rows of a rule have the same outputs, so they are counted first.
    ruled = rule_scoring(predictor, rows.inputs, "_")
    query = ruled.select(rows.query, [sql.star(), sql.alias(ruled.prediction, "rule")])
    counted = render("metrics/count_rules", rows=query, weighted=rows.weighted)
    scoring = widened(rule_outputs(predictor, sql.column("rule")))
    return scored_groups(scoring, target, counted, sql.column("n"), sql.column("w"), sql.double(0))


def baseline_as(fit: Fit, target: Target) -> Baseline:
    """With a share for each class of `target`."""
    if not target.classes:
        return fit.baseline
    return tuple(_in_classes(fit.baseline, fit.predictor, target, 0.0))


def _in_classes(
    values: Sequence[Value], predictor: Predictor, target: Target, absent: Value
) -> list[Value]:
    """A split's training rows may lack a class, which then has probability 0."""
    known = dict(zip(predictor.target.classes, values, strict=True))
    return [known.get(label, absent) for label in target.classes]


def scored_sample(
    space: Workspace, data: Dataset, model: Predictor, sample: Sample, within: Labelled | None
) -> Callable[[], tuple[Expr, None]]:
    """For `Fit.scored`."""

    def scored() -> tuple[Expr, None]:
        rows = sample.take(space, data, within)
        figures = sql.number(1), sample.row_weight(data), sql.double(0)
        scoring = scoring_of(model, rows.inputs, "_")
        return scored_groups(scoring, model.target, rows.query, *figures), None

    return scored
