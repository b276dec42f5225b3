"""Fits contenders on the same splits, and measures each on the rows that it did not see."""

import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sqlminer.data.dataset import narrowed
from sqlminer.data.options import DataOptions
from sqlminer.data.sources import Source
from sqlminer.data.target import Target
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import SqlminerWarning
from sqlminer.learners.availability import check_available
from sqlminer.learners.ensemble_parts import baseline_of
from sqlminer.learners.fitted import Fit
from sqlminer.learners.judging import baseline_as, scored_as
from sqlminer.learners.registry import find_learner
from sqlminer.metrics.evaluation import Baseline, Figures, measure
from sqlminer.selection.splits import Resampling, Round, describe, rounds
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render


@dataclass(frozen=True)
class Contender:
    label: str
    algorithm: str
    options: DataOptions


@dataclass
class Outcome:
    contender: Contender
    splits: list[Figures] = field(default_factory=list)
    """Empty when each split tests a single row."""
    sizes: list[int] = field(default_factory=list)
    seconds: float = 0.0
    """Spent on fitting, over all splits."""
    scored: Expr | None = None


@dataclass(frozen=True)
class Contest:
    method: str
    target: Target
    outcomes: list[Outcome]
    pooled: list[Figures]
    """For each contender, over the test rows of all splits."""


def run_contest(
    space: Workspace,
    source: Source,
    target: str,
    contenders: Sequence[Contender],
    resampling: Resampling,
    *,
    curves: bool,
) -> Contest:
    """The contenders share the options that say which rows and columns there are."""
    for each in contenders:
        check_available(space.engine, each.algorithm, each.options)
    outcomes, shared = [Outcome(contender) for contender in contenders], contenders[0].options
    first: tuple[Target, Baseline] | None = None
    for dealt in rounds(space, source, target, shared, resampling):
        if first is None:
            first = dealt.data.target, baseline_of(space, dealt.data)
            _warn_of_small_classes(dealt)
        for outcome in outcomes:
            _run_round(space, dealt, outcome, first[0])
    assert first is not None
    space.engine.progress.step("Measuring quality")
    pooled = [
        measure(space, render("select", table=outcome.scored), *first, curves=curves)
        for outcome in outcomes
    ]
    return Contest(describe(resampling, shared), first[0], outcomes, pooled)


def _run_round(space: Workspace, dealt: Round, outcome: Outcome, target: Target) -> None:
    fits = _fits(space, dealt, outcome.contender)
    for fold in range(dealt.folds or 1):
        space.engine.progress.job = f"{outcome.contender.label}, split {len(outcome.sizes) + 1}"
        started = time.perf_counter()
        fit = next(fits)
        outcome.seconds += time.perf_counter() - started
        outcome.sizes.append(fit.predictor.size)
        with space.nested() as inner:
            scored = render(
                "select",
                table=inner.store(scored_as(inner, fit.predictor, dealt.test(fold), target)),
            )
            if dealt.folds < dealt.data.rows:
                outcome.splits.append(
                    measure(inner, scored, target, baseline_as(fit, target), curves=False)
                )
            if outcome.scored:
                space.append(outcome.scored, scored)
            else:
                outcome.scored = space.store(scored)
    space.engine.progress.job = ""
    next(fits, None)  # lets it clear its scratch tables


def _fits(space: Workspace, dealt: Round, contender: Contender) -> Iterator[Fit]:
    learner, data, options = find_learner(contender.algorithm), dealt.data, contender.options
    if dealt.folds and learner.fit_folds and getattr(options, "by", None) is None:
        with space.nested() as inner:
            yield from learner.fit_folds(inner, data, options, dealt.folds)
        return
    for fold in range(dealt.folds or 1):
        with space.nested() as inner:
            yield learner.fit(
                inner, narrowed(space.engine, data, dealt.training(fold), options), options
            )


def _warn_of_small_classes(dealt: Round) -> None:
    data = dealt.data
    needed = 2 if dealt.folds == data.rows else dealt.folds
    sizes = zip(data.target.classes, data.class_rows, strict=False)
    if small := [f"{label!r} ({rows})" for label, rows in sizes if rows < needed]:
        warnings.warn(
            f"Some folds lack a class that has too few rows: {', '.join(small[:10])}. "
            "Its figures say little.",
            SqlminerWarning,
            stacklevel=6,
        )
