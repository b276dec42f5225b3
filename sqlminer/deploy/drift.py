"""Compares a source's rows, period by period, with the counts that are stored with a model."""

from dataclasses import dataclass

import numpy as np

from sqlminer.data.labelled import Labelled, label_rows
from sqlminer.data.roles import as_regressed, target_value
from sqlminer.data.sources import Source
from sqlminer.engines.engine import Engine
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import DataError, OptionError, require_text
from sqlminer.learners.fitted import Trained
from sqlminer.metrics.evaluation import measure
from sqlminer.metrics.figures import Figures, defined
from sqlminer.metrics.scored import label_of, scored_rows, weight_in
from sqlminer.metrics.spreads import Spread, spread_of_scores
from sqlminer.models.binding import bind
from sqlminer.models.predictor import scoring_of
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.parsing import parse_expression
from sqlminer.sql.templates import render
from sqlminer.sql.types import Kind, as_text, comparable_type, literal, typed_list

MAX_PERIODS = 500
_UNSEEN_NAMED = 10


@dataclass(frozen=True)
class Period:
    name: int | str | None
    rows: int
    labelled: int
    predicted: float | None
    actual: float | None
    gap: float | None
    """Actual less predicted, over the labelled rows."""
    gap_error: float | None
    figures: Figures | None
    score_psi: float | None
    psi: dict[str, float]
    unseen: dict[str, float]
    """By column, the share of rows with a category that the stored counts lack."""


@dataclass(frozen=True)
class Measured:
    periods: list[Period]
    unseen: list[tuple[str, str, int]]
    """A column, a category and its rows."""


def measure_drift(
    space: Workspace, trained: Trained, source: Source, period: str | None, watched: int | None
) -> Measured:
    """`watched` is the class whose probability is the score."""
    engine, target = space.engine, trained.predictor.target
    names, number = _periods(engine, source, period)
    stored = trained.reference.columns if trained.reference else ()
    spreads = [spread for spread in stored if source.find(spread.feature.column)]
    rows = _labelled(engine, trained, source, spreads, number)
    scored = space.store(_scored(trained, rows))

    y, score = sql.column("y"), sql.column("prediction" if watched is None else f"p{watched}")
    outcome = y
    if watched is not None:
        is_watched = sql.equals(y, literal(target.classes[watched], comparable_type(target.type)))
        outcome = sql.cast(is_watched, "INTEGER")
    rates = engine.rows(render("drift/rates", scored=scored, score=score, outcome=outcome))
    if not rates:
        raise DataError(f"There are no rows in {source.label} to compare.")

    values = [spread.feature.value(rows.inputs[spread.feature.column]) for spread in spreads]
    coded = list(zip(spreads, values, strict=True))
    scores = _stored_scores(trained, watched)
    counts = _count_codes(engine, scored, coded + ([(scores, score)] if scores else []), len(names))
    periods = []
    for place, count, labelled, predicted, actual, gap, gap_error in rates:
        found = {s: by_period[place, 0] for s, by_period in zip(spreads, counts, strict=False)}
        periods.append(
            Period(
                name=names[place],
                rows=count,
                labelled=labelled,
                predicted=defined(predicted),
                actual=defined(actual),
                gap=defined(gap),
                gap_error=defined(gap_error),
                figures=_quality(space, trained, scored, place) if labelled else None,
                score_psi=scores.psi(_in_rows(counts[-1][place, 1], count)) if scores else None,
                psi={s.feature.column: s.psi(own.tolist()) for s, own in found.items()},
                unseen={
                    s.feature.column: float(own[-1] / count)
                    for s, own in found.items()
                    if s.lists_all
                },
            )
        )
    unseen = [
        (spread.feature.column, *named)
        for spread, value in coded
        if any(each.unseen.get(spread.feature.column) for each in periods)
        for named in _unseen(engine, scored, spread, value)
    ]
    return Measured(periods, unseen)


def _periods(
    engine: Engine, source: Source, period: str | None
) -> tuple[list[int | str | None], Expr]:
    """The periods' names, and each row's place among them."""
    if period is None:
        return ["all"], sql.number(0)
    column = source.find(require_text("period", period))
    if column is None:
        written = parse_expression(period, "period")
        source.named(written.names, "for the period")
    value = sql.column(column.name) if column else written.sql
    (typed,) = engine.columns(render("select", columns=value, query=source.query))
    name = as_text(sql.column("period"), typed.type)
    query = render(
        "drift/periods", rows=source.query, period=value, name=name, most=MAX_PERIODS + 1
    )
    names = [name for (name,) in engine.rows(query)]
    if len(names) > MAX_PERIODS:
        raise OptionError(
            f"The period {period!r} has more than {MAX_PERIODS} values, which is the limit. "
            "Round it, as in date_trunc('month', day), or take fewer rows."
        )
    known = tuple(name for name in names if name is not None)
    found = sql.call("list_position", typed_list(known, "VARCHAR"), as_text(value, typed.type))
    place = sql.minus(sql.call("coalesce", found, sql.number(len(names))), sql.number(1))
    return [int(n) if n and typed.kind is Kind.INTEGER else n for n in names], place


def _labelled(
    engine: Engine, trained: Trained, source: Source, spreads: list[Spread], period: Expr
) -> Labelled:
    """With the period as the last input, and y NULL throughout if the source has no target."""
    target = trained.predictor.target
    features = [*trained.predictor.used_features, *(spread.feature for spread in spreads)]
    inputs = bind(engine, source, features) | {"": period}
    try:
        target_value(engine, source, target.expression)
    except (DataError, OptionError):
        label = sql.cast(sql.null(), comparable_type(target.type))
        label = label if target.classes else as_regressed(label, target.type)
    else:
        label = label_of(engine, source, target)
    weight = weight_in(source, trained.options.get("weight"))
    rows = label_rows(source, inputs, label, weight)
    return rows.where(sql.greater(sql.column("w"), sql.number(0))) if weight else rows


def _scored(trained: Trained, rows: Labelled) -> Expr:
    """The columns that every metric reads, the period, and the inputs."""
    *inputs, period = rows.inputs.values()
    scoring = scoring_of(trained.predictor, rows.inputs, "_")
    carried = [*inputs, sql.alias(period, "period")]
    return scored_rows(scoring, trained.predictor.target, rows, carried)


def _stored_scores(trained: Trained, watched: int | None) -> Spread | None:
    if watched is None:
        return trained.reference.predictions if trained.reference else None
    _, figures = trained.fairest_figures
    return spread_of_scores(figures.curves[watched], figures.rows) if figures.curves else None


def _count_codes(
    engine: Engine, scored: Expr, coded: list[tuple[Spread, Expr]], periods: int
) -> list[np.ndarray]:
    """For each spread, an array by period, by rows or weight, and by code."""
    counts = [np.zeros((periods, 2, len(spread.counts))) for spread, _ in coded]
    if coded:
        codes = [spread.code(value) for spread, value in coded]
        for period, place, code, *sums in engine.rows(
            render("drift/codes", scored=scored, codes=codes)
        ):
            counts[place][period, :, code] = sums
    return counts


def _in_rows(weights: np.ndarray, rows: int) -> list[float]:
    return [float(weight) for weight in weights * rows / weights.sum()]


def _quality(space: Workspace, trained: Trained, scored: Expr, period: int) -> Figures:
    wanted = [sql.equals(sql.column("period"), sql.number(period))]
    wanted.append(sql.negation(sql.is_null(sql.column("y"))))
    rows = render("select", table=scored, where=sql.all_of(wanted))
    return measure(space, rows, trained.predictor.target, trained.baseline, curves=False)


def _unseen(engine: Engine, scored: Expr, spread: Spread, value: Expr) -> list[tuple[str, int]]:
    is_unseen = sql.greater(spread.code(value), sql.number(len(spread.marks)))
    name = as_text(sql.column("raw"), spread.feature.type)
    shape = {"value": value, "name": name, "is_unseen": is_unseen, "most": _UNSEEN_NAMED}
    return engine.rows(render("drift/unseen", scored=scored, **shape))
