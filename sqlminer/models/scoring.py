"""The shape that every model's scoring SQL has: steps that add helper columns, then outputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlminer.data.target import Target
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import DUCKDB, active
from sqlminer.sql.expressions import Expr
from sqlminer.sql.limits import check_columns
from sqlminer.sql.templates import render
from sqlminer.sql.types import Kind, comparable_type, converted, kind_of, literal

Inputs = Mapping[str, Expr]
"""How to read each of a model's source columns from the rows at hand."""
Steps = dict[str, dict[str, Expr]]
"""For each named step, the helper columns that it adds."""

_FEW_CLASSES = 4


@dataclass(frozen=True)
class Scoring:
    steps: Steps
    prediction: Expr
    confidence: Expr | None = None
    probabilities: Sequence[Expr] = ()
    extras: dict[str, Expr] = field(default_factory=dict)
    prepare: Callable[[Expr], Expr] = lambda rows: rows
    prepared_columns: Sequence[str] = ()
    """`prepare` adds these to the rows before the steps, where an expression is not enough."""

    def outputs(self, target: Target) -> dict[str, Expr]:
        outputs = {"prediction": self.prediction}
        if self.confidence:
            outputs["confidence"] = self.confidence
        for suffix, probability in zip(target.suffixes, self.probabilities, strict=True):
            outputs["probability_" + suffix] = probability
        return outputs | self.extras

    def source_columns(self) -> Expr:
        """For a `select` that is `pretty`. Some dialects have no way to leave out the helpers."""
        if active().lateral_join:
            return render("source_columns")
        if not active().star_without:
            return sql.star()
        return sql.star(
            without=[
                *self.prepared_columns,
                *(name for added in self.steps.values() for name in added),
            ]
        )

    def select(self, rows: Expr, columns: Sequence[Expr], *, pretty: bool = False) -> Expr:
        """`columns` may use the helper columns and those of `rows`.

        `pretty` is for queries that users keep. There, steps are lateral joins if the dialect has
        them, which lets a filter on a view reach the source's indexes.
        """
        dialect = active()
        join = dialect.lateral_join if pretty else None
        # In some engines a step would hide a table of its name, even from the source's own query.
        own = "" if join or dialect is DUCKDB else "sqlminer_"
        steps: dict[str, Expr] = {}
        width = 0
        for name, added in self.steps.items():
            if added:
                carries = not join or bool(dialect.fence and steps)
                width = width * carries + len(added)
                check_columns(max(width, len(columns)))
                aliases = [sql.alias(value, helper) for helper, value in added.items()]
                steps[own + name] = _select([sql.star()] * carries + aliases, pretty)
        return render(
            "score_laterally" if join else "score",
            rows=self.prepare(rows),
            source=own + "source",
            steps=steps,
            final=_select(columns, pretty),
            join=join and sql.verbatim(join),
            fence=dialect.fence and sql.verbatim(dialect.fence),
        )


def after_steps(steps: Steps, rows: Expr, columns: Sequence[Expr]) -> Expr:
    """Selects from the rows and the helper columns, where no prediction is wanted."""
    return Scoring(steps, sql.null()).select(rows, columns)


def _select(columns: Sequence[Expr], pretty: bool) -> Expr:
    return sql.verbatim(sql.to_text(sql.select(columns), pretty=pretty))


def reading_once(inputs: Inputs, prefix: str, score: Callable[[Inputs], Scoring]) -> Scoring:
    """An input that is more than a column gets a step of its own, where a step costs little."""
    if active() is DUCKDB or active().lateral_join:
        return score(inputs)
    worked = [name for name, value in inputs.items() if not sql.is_column(value)]
    helpers = {name: prefix + "in" + str(place) for place, name in enumerate(worked)}
    scoring = score({**inputs, **{name: sql.column(helper) for name, helper in helpers.items()}})
    read = {helper: inputs[name] for name, helper in helpers.items()}
    return replace(scoring, steps={"inputs": read} | scoring.steps)


def label_literal(target: Target, index: int) -> Expr:
    if kind_of(target.type) is Kind.TEXT:
        return sql.text(target.classes[index])
    return literal(target.classes[index], comparable_type(target.type))


def in_target_type(label: Expr, target: Target) -> Expr:
    """Bare literals are of the right type only for text and truth values."""
    natural = "BOOLEAN" if kind_of(target.type) is Kind.BOOLEAN else "VARCHAR"
    return converted(label, natural, target.type)


def from_log_scores(steps: Steps, target: Target, scores: Sequence[Expr], prefix: str) -> Scoring:
    """Softmax. The highest score is taken off first, so nothing overflows and the sum is not 0."""
    logs, odds, shares = ([prefix + kind + str(i) for i in range(len(scores))] for kind in "sep")
    if active().fence and len(scores) <= _FEW_CLASSES:
        return _softmax_in_two_steps(steps, target, dict(zip(logs, scores, strict=True)), odds)
    highest = sql.greatest([sql.column(log) for log in logs])
    exponentials = (
        sql.call("exp", sql.minus(sql.column(log), sql.column(prefix + "top"))) for log in logs
    )
    steps = steps | {
        "scores": dict(zip(logs, scores, strict=True)),
        "highest": {prefix + "top": highest},
        "odds": dict(zip(odds, exponentials, strict=True)),
        "summed": {prefix + "sum": sql.total([sql.column(name) for name in odds])},
        "shares": {
            share: sql.over(sql.column(name), sql.column(prefix + "sum"))
            for share, name in zip(shares, odds, strict=True)
        },
    }
    return from_probabilities(steps, target, [sql.column(name) for name in shares])


def _softmax_in_two_steps(
    steps: Steps, target: Target, scores: dict[str, Expr], names: list[str]
) -> Scoring:
    """The same arithmetic, for engines where a step costs more than repeating a small sum."""
    logs, odds = list(map(sql.column, scores)), list(map(sql.column, names))
    exponentials = (sql.call("exp", sql.minus(log, sql.greatest(logs))) for log in logs)
    steps = steps | {"scores": scores, "odds": dict(zip(names, exponentials, strict=True))}
    return from_probabilities(steps, target, [sql.over(each, sql.total(odds)) for each in odds])


def from_probabilities(steps: Steps, target: Target, probabilities: Sequence[Expr]) -> Scoring:
    """Predicts as `Target.decide` does. Ties go to the first class."""
    merits = list(probabilities)
    if target.costs:
        pairs = list(zip(probabilities, target.costs, strict=True))
        merits = [
            sql.total(
                [sql.times(sql.double(-row[k]), p) for p, row in pairs if row[k]] or [sql.double(0)]
            )
            for k in range(len(merits))
        ]
    elif target.threshold is not None and target.positive is not None:
        below = sql.greater(sql.double(target.threshold), probabilities[target.positive])
        merits[target.positive] = sql.case([(below, sql.double(-1))], sql.double(2))

    def of_best(values: Sequence[Expr]) -> Expr:
        if len(values) == 2:
            return sql.case([(sql.greater(merits[1], merits[0]), values[1])], values[0])
        return sql.switch(sql.greatest(merits), list(zip(merits, values, strict=True)))

    label = of_best([label_literal(target, index) for index in range(len(merits))])
    is_plain = not target.costs and target.threshold is None
    confidence = sql.greatest(probabilities) if is_plain else of_best(probabilities)
    return Scoring(steps, in_target_type(label, target), confidence, probabilities)
