"""Linear and logistic regression, by Newton steps on sums from SQL.

A large table is solved on a sample first. Its curvature then guides a few scans of all the rows,
which end at the optimum of the whole table.
"""

import math
from functools import partial

from sqlminer.counting.statistics import Floats
from sqlminer.data.dataset import Dataset
from sqlminer.data.encoder import fit_encoder, rows_to_encode
from sqlminer.data.target import require_classes
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import OptionError
from sqlminer.learners.detrending import fit_detrending
from sqlminer.learners.encoded_parts import finish, standard_labels, starting_scores
from sqlminer.learners.fitted import Fit
from sqlminer.learners.linear_problem import Curvature, LinearProblem, affordable_curvature
from sqlminer.learners.linear_sums import LinearSums
from sqlminer.learners.newton import Minimum, Solver, minimise
from sqlminer.learners.options import LinearOptions
from sqlminer.models.network import MAX_TERMS, Network, as_layer, output_count
from sqlminer.sql.templates import render

_SAMPLE_ROWS = 200_000
_CHEAP_WORK = 1e8
_USUAL_WORK = 1.5e9
_TOLERANCE = 1e-16
_ROUGH_TOLERANCE = 1e-6
_LARGE_ROWS = 2_000_000  # too many to keep a copy of
# In rows times terms. With only part of the curvature, the last digits can take hundreds of scans.
_LARGE_WORK, _PARTIAL_WORK, _MOST_WORK, _LEAST_SCANS = 1e7, 4e7, 1e10, 5
# Chance alone lets each weight gain about one row's loss, so far less is not worth a long scan.
_SHARE_OF_NOISE, _LEAST_NOISE = 1e-3, 1e-8
_ROWS_TO_GUIDE = 3  # for each weight; on fewer, a sample's own optimum is a poor start


def fit_logistic(space: Workspace, data: Dataset, options: LinearOptions) -> Fit:
    require_classes(data.target, "logistic_regression", "Use algorithm='linear_regression'")
    return _fit(space, data, options, _row_unit(data) if options.l2 is None else options.l2)


def fit_linear(space: Workspace, data: Dataset, options: LinearOptions) -> Fit:
    if data.target.classes:
        raise OptionError(
            f"linear_regression predicts a number, but {data.target.expression!r} is taken as "
            "classes. Use algorithm='logistic_regression', or pass task='regression'."
        )
    return _fit(space, data, options, options.l2 or 0.0)


def _fit(space: Workspace, data: Dataset, options: LinearOptions, l2: float) -> Fit:
    wanted = options.sample_rows(data.rows, rows_to_encode(data, _SAMPLE_ROWS))
    encoder = fit_encoder(space, data, wanted, options.max_bins, is_linear=True)
    encoding, target, outputs = encoder.encoding, data.target, output_count(data.target)
    if (terms := len(encoding.names()) * outputs) > MAX_TERMS:
        raise OptionError(
            f"The model's SQL would have {terms:,} terms, and the limit is {MAX_TERMS:,}. "
            "Use fewer columns or classes."
        )
    detrending = fit_detrending(space.engine, encoder)
    problem = LinearProblem(encoding, detrending, outputs, l2, options.standardize)
    start = problem.start(starting_scores(data))
    if len(target.classes) == 1:
        model = Network(target, encoding, (as_layer(problem.layer(start)),))
        return finish(space, encoder, model, [])

    labels = standard_labels(space, encoder)
    curvature = affordable_curvature(space.engine, encoding, outputs, data.rows, wanted)
    sample = encoder.sample
    if options.sample in (None, "auto"):
        rows = max(curvature.least_rows, int(_USUAL_WORK / curvature.work))
        sample = sample.thinned(data.class_rows, rows)
    staged = space.store(
        encoder.encoded(sample.take(space, data, encoder.sampled), sample, labels.value)
    )
    some = LinearSums(space.engine, encoding, target, render("select", table=staged))
    solvers = _Solvers(space, problem, some, curvature, space.rows_in(staged), sample.is_whole)

    work = data.rows * terms
    tolerance, negligible = _tolerances(data, options, curvature, work, start.size)
    if sample.is_whole:
        slopes = partial(problem.slopes, some)
        best = minimise(slopes, solvers.at, start, tolerance, negligible=negligible)
        solvers.final(best.weights)
    else:
        encoded = encoder.encoded(data.training, None, labels.value)
        every = LinearSums(space.engine, encoding, target, encoded, data.rows > _LARGE_ROWS)
        has_few_rows = space.rows_in(staged) < _ROWS_TO_GUIDE * start.size
        if curvature.shape == "by output" and has_few_rows:
            start = problem.discriminant(every, some, start)
        elif curvature.shape != "once":
            rough = max(tolerance, _ROUGH_TOLERANCE)
            start = minimise(partial(problem.slopes, some), solvers.at, start, rough).weights
        solver = solvers.final(start)
        space.engine.progress.step("Solving on all rows")
        is_bounded = curvature.shape != "whole" and not options.tolerance
        scans = max(_LEAST_SCANS, _MOST_WORK / work) if is_bounded else math.inf
        slopes = partial(problem.slopes, every)
        best = minimise(slopes, lambda *_: solver, start, tolerance, scans, negligible)

    separates = bool(target.classes) and l2 == 0 and _separates(best, data)
    errors = () if separates else _errors(problem, solvers.hessian, best, data, labels.deviation)
    model = Network(
        target, encoding, (as_layer(labels.restored(problem.layer(best.weights))),), errors
    )
    notes = {
        "The columns separate the classes, so the size of the coefficients means nothing. "
        "Set l2 above 0.": separates,
        "The solver stopped before it converged. A larger l2 helps, or give a tolerance.": not (
            best.converged or separates
        ),
        "The model has too many coefficients for standard errors.": solvers.hessian is None,
        f"Standard errors are estimated from {space.rows_in(staged):,} rows. "
        "sample='all' uses every row.": errors and not sample.is_whole,
    }
    return finish(space, encoder, model, [note for note, applies in notes.items() if applies])


def _tolerances(
    data: Dataset, options: LinearOptions, curvature: Curvature, work: float, weights: int
) -> tuple[float, float]:
    """The gain left at which the solver stops, as shares of the first and of the present loss."""
    if options.tolerance:
        return options.tolerance, 0.0
    # Part of the curvature can understate by far what is left to gain on correlated columns.
    if curvature.shape in ("by output", "diagonal"):
        return _TOLERANCE, _LEAST_NOISE if work > _PARTIAL_WORK else 0.0
    if work <= _LARGE_WORK:
        return _TOLERANCE, 0.0
    return _TOLERANCE, max(_LEAST_NOISE, _SHARE_OF_NOISE * weights / data.rows)


class _Solvers:
    """Measures the curvature at every step where that is cheap, and otherwise ever more rarely."""

    def __init__(
        self,
        space: Workspace,
        problem: LinearProblem,
        sums: LinearSums,
        curvature: Curvature,
        rows: int,
        is_whole: bool,
    ) -> None:
        self._space, self._problem, self._sums, self._shape = space, problem, sums, curvature.shape
        self._is_cheap = self._shape == "whole" and curvature.work * rows <= _CHEAP_WORK
        self._is_whole, self._damping = is_whole, 0.0 if is_whole else problem.outputs / rows
        self._solver: Solver | None = None
        self.hessian: Floats | None = None

    def at(self, step: int, weights: Floats) -> Solver:
        self._space.engine.progress.step(f"Newton step {step + 1}")
        return self._current(weights, is_due=self._is_cheap or step in (3, 8, 16, 32, 64, 128))

    def final(self, weights: Floats) -> Solver:
        return self._current(weights, is_due=self._shape == "whole" or not self._is_whole)

    def _current(self, weights: Floats, *, is_due: bool) -> Solver:
        # The curvature of a squared error is the same everywhere.
        if self._solver and not (is_due and self._sums.target.classes):
            return self._solver
        if self._shape == "whole":
            self.hessian = self._problem.hessian(self._sums, weights)
            self._solver = self._problem.whole_solver(self.hessian, self._damping)
        else:
            self._solver = self._problem.partial_solver(
                self._sums, weights, self._shape, self._damping
            )
        return self._solver


def _row_unit(data: Dataset) -> float:
    """Weights count rows, unless they average less than 1. Then they are shares, of mean 1."""
    return min(1.0, data.mean_weight)


def _separates(best: Minimum, data: Dataset) -> bool:
    """A row on the wrong side would cost at least its weight times log 2."""
    return best.loss < 1e-3 * data.mean_weight


def _errors(
    problem: LinearProblem, hessian: Floats | None, best: Minimum, data: Dataset, deviation: float
) -> tuple[tuple[float | None, ...], ...]:
    if hessian is None:
        return ()
    errors, rank = problem.standard_errors(hessian)
    if data.target.classes:
        errors *= math.sqrt(_row_unit(data))
    else:
        squares, spare = 2 * max(best.loss - problem.penalty(best.weights), 0), data.rows - rank
        errors *= deviation * math.sqrt(squares / spare) if spare > 0 else math.nan
    return tuple(tuple(e if math.isfinite(e) else None for e in row) for row in errors.tolist())
