"""The shape that every model's scoring SQL has: steps that add helper columns, then outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlminer.data.target import Target
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import Kind, comparable_type, converted, kind_of, literal

Inputs = Mapping[str, Expr]
"""How to read each of a model's source columns from the rows at hand."""


@dataclass(frozen=True)
class Scoring:
    steps: dict[str, dict[str, Expr]]
    """For each named step, the helper columns that it adds."""
    prediction: Expr
    confidence: Expr | None = None
    probabilities: Sequence[Expr] = ()
    extras: dict[str, Expr] = field(default_factory=dict)

    def outputs(self, target: Target) -> dict[str, Expr]:
        outputs = {"prediction": self.prediction}
        if self.confidence:
            outputs["confidence"] = self.confidence
        for suffix, probability in zip(target.suffixes, self.probabilities, strict=True):
            outputs["probability_" + suffix] = probability
        return outputs | self.extras

    def source_columns(self) -> Expr:
        return sql.star(without=[name for added in self.steps.values() for name in added])

    def select(self, rows: Expr, columns: Sequence[Expr], *, pretty: bool = False) -> Expr:
        """`columns` may use the helper columns and those of `rows`."""
        steps = {
            name: _select([sql.star(), *(sql.alias(v, n) for n, v in added.items())], pretty)
            for name, added in self.steps.items()
            if added
        }
        return render("score", rows=rows, steps=steps, final=_select(columns, pretty))


def _select(columns: Sequence[Expr], pretty: bool) -> Expr:
    return sql.verbatim(sql.to_text(sql.select(columns), pretty=pretty))


def label_literal(target: Target, index: int) -> Expr:
    return literal(target.classes[index], comparable_type(target.type))


def in_target_type(label: Expr, target: Target) -> Expr:
    """Bare literals are of the right type only for text and truth values."""
    natural = "BOOLEAN" if kind_of(target.type) is Kind.BOOLEAN else "VARCHAR"
    return converted(label, natural, target.type)


def from_probabilities(
    steps: dict[str, dict[str, Expr]], target: Target, probabilities: Sequence[Expr]
) -> Scoring:
    """Predicts the likeliest class. Ties go to the first."""
    labels = [label_literal(target, index) for index in range(len(probabilities))]
    highest = sql.call("greatest", *probabilities)
    if len(labels) == 2:
        choice = sql.case([(sql.greater(probabilities[1], probabilities[0]), labels[1])], labels[0])
    else:
        choice = sql.switch(highest, list(zip(probabilities, labels, strict=True)))
    return Scoring(steps, in_target_type(choice, target), highest, probabilities)
