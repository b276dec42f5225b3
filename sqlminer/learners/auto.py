"""Races the suitable learners on shared folds within a time limit, and trains the winner.

Every entrant runs the first fold. Only those near the lead run the next.
"""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cmp_to_key
from statistics import fmean

import msgspec

from sqlminer.data.dataset import Dataset, narrowed
from sqlminer.data.labelled import Labelled
from sqlminer.data.options import DataOptions
from sqlminer.data.resampling import with_folds
from sqlminer.data.sampling import stratified
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import DataError, OptionError, OutOfTime, suggest
from sqlminer.learners.availability import EMBEDDED_ONLY
from sqlminer.learners.boosting.settings import DEFAULT_TREES, learning_rate_for
from sqlminer.learners.fitted import Fit, Learner, Standing
from sqlminer.learners.judging import baseline_as, scored_as, scored_sample
from sqlminer.learners.options import AutoOptions, BoostingOptions
from sqlminer.metrics.evaluation import Figures, measure
from sqlminer.sql.templates import render

_FOLDS = 3
_ROWS_TO_RACE = 12
_ROWS_PER_SECOND = 1_500
_ROWS_TO_TRUST_ONE_FOLD = 5_000
_MEASURED_ROWS = 10_000
_NO_LOSS = 1e-4  # as a share of the baseline's
_CAUTION = 1.6  # a refit that runs out of time loses more than one more trial could gain
_MOST_GROWTH = 3.0
_MOST_BOOSTING = 3.0  # times the default's trees
_FINISHING = 0.06  # of the limit, for measuring and storing the winner

# A quick one comes first, so that a short limit still has a result, and then the likeliest to win.
_ENTRANTS: tuple[tuple[str, dict[str, object]], ...] = (
    ("cart", {}),
    ("gbdt", {}),
    ("linear_regression", {}),
    ("logistic_regression", {"tolerance": 1e-6}),
    ("mlp", {}),
    ("naive_bayes", {}),
    ("logistic_regression", {"l2": 0.05, "tolerance": 1e-6}),
    ("random_forest", {}),
    ("knn", {"weights": "distance"}),
    ("gbdt", {"max_depth": 3}),
)
_OF_CLASSES = {"logistic_regression", "naive_bayes", "c45", "id3", "adaboost"}


@dataclass
class _Entrant:
    algorithm: str
    own: dict[str, object]
    learner: Learner
    options: DataOptions
    folds: list[Figures] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    fit: Fit | None = None
    """On the first fold's training rows."""
    remark: str = "no time was left"

    def loss(self, folds: int) -> float:
        return fmean(map(_loss, self.folds[:folds]))


def fit_auto(
    learners: Mapping[str, Learner], space: Workspace, data: Dataset, options: AutoOptions
) -> Fit:
    entrants = _entrants(learners, space, data, options)
    if data.rows < _ROWS_TO_RACE or len(data.target.classes) == 1:
        return _unraced(space, data, entrants, "There is too little to compare learners on")
    try:
        race = _Race(space, data, options, entrants)
    except DataError:
        return _unraced(space, data, entrants, "There are too few groups to compare learners on")
    race.run()
    if not (ranked := _ranked(entrants)):
        return _unraced(space, data, entrants, "No learner finished a trial within time_limit")
    fit, winner = race.refit(ranked[0]), ranked[0]
    named = " ".join([winner.algorithm, *(f"{n}={v}" for n, v in winner.own.items())])
    note = f"{named} did best of the {len(ranked)} learners that were tried."
    board = tuple(map(_standing, ranked + [each for each in entrants if not each.folds]))
    return replace(fit, notes=[note, *fit.notes], leaderboard=board)


class _Race:
    def __init__(
        self, space: Workspace, data: Dataset, options: AutoOptions, entrants: list[_Entrant]
    ) -> None:
        self._space, self._data, self._entrants = space, data, entrants
        self._end = time.monotonic() + options.time_limit * (1 - _FINISHING)
        share = min(1.0, max(options.time_limit, 10) * _ROWS_PER_SECOND / data.rows)
        # Large tables are sampled by each learner, so a refit takes a few times a trial at most.
        self._growth = min(1.4 / share**0.5, _MOST_GROWTH)
        rows = data.training
        table = space.store(render("redraw", rows=rows.query, columns=rows.columns, kept=share))
        self._rows, self._folds = with_folds(
            space,
            rows.with_query(render("select", table=table)),
            space.rows_in(table),
            _FOLDS,
            stratify=bool(data.target.classes),
            seed=options.seed,
        )

    def run(self) -> None:
        running = self._entrants
        for fold in range(self._folds):
            others = self._rows.outside_fold(fold)
            training = narrowed(self._space.engine, self._data, others, self._data.options)
            test = self._rows.in_fold(fold)
            for entrant in running:
                self._try(entrant, training, test)
                if entrant.folds and _is_perfect(entrant.folds) and entrant.folds[-1].rows > 50:
                    for each in self._entrants:
                        each.remark = "another was perfect"
                    return
            running = _near_the_lead([each for each in running if len(each.folds) > fold], fold)
            if len(running) < 2 or running[0].folds[0].rows >= _ROWS_TO_TRUST_ONE_FOLD:
                return

    def refit(self, winner: _Entrant) -> Fit:
        """On all the training rows or, if time runs out, as it was in its first trial."""
        space, data = self._space, self._data
        space.engine.progress.job = winner.algorithm
        left, options = self._end - time.monotonic(), winner.options
        if isinstance(options, BoostingOptions):
            # More trees at a lower rate are the best use of the time that is left.
            affordable = left / (_CAUTION * self._growth * max(winner.seconds))
            trees = round(DEFAULT_TREES * min(max(affordable, 1), _MOST_BOOSTING))
            rate = learning_rate_for((trees * DEFAULT_TREES) ** 0.5)
            options = msgspec.structs.replace(options, trees=trees, learning_rate=rate)
        with suppress(OutOfTime), space.engine.deadline(left):
            return winner.learner.fit(space, replace(data, options=options), options)
        assert winner.fit
        note = "Time ran out, so it is trained on part of the rows. Raise time_limit."
        sample = stratified(data.class_rows, _MEASURED_ROWS)
        scored = scored_sample(space, data, winner.fit.predictor, sample, None)
        return replace(winner.fit, notes=[note, *winner.fit.notes], scored=scored)

    def _try(self, entrant: _Entrant, training: Dataset, test: Labelled) -> None:
        started, engine, target = time.monotonic(), self._space.engine, self._data.target
        left = self._end - started
        # The leader must still be refitted, and this entrant too, should it take the lead.
        reserve = max(
            (_CAUTION * self._growth * max(e.seconds) for e in _ranked(self._entrants)[:1]),
            default=0,
        )
        allowed = min(left - reserve, left / (1 + self._growth))
        if allowed <= max(entrant.seconds, default=0):
            return
        engine.progress.job = f"{entrant.algorithm}, fold {len(entrant.folds) + 1}"
        try:
            with self._space.nested() as inner, engine.deadline(allowed):
                home = self._space if entrant.algorithm == "knn" else inner  # its rows must stay
                fit = entrant.learner.fit(
                    home, replace(training, options=entrant.options), entrant.options
                )
                fitted = time.monotonic() - started
                scored = scored_as(inner, fit.predictor, test, target)
                entrant.folds.append(
                    measure(inner, scored, target, baseline_as(fit, target), curves=False)
                )
        except OutOfTime:
            entrant.remark = "it ran out of time"
        except (DataError, OptionError) as error:
            entrant.remark = str(error)
            if all(each.remark == entrant.remark for each in self._entrants[:3]):
                raise  # the fault is in the data, whatever the learner
        else:
            entrant.seconds.append(fitted)
            entrant.fit = entrant.fit or fit


def _entrants(
    learners: Mapping[str, Learner], space: Workspace, data: Dataset, options: AutoOptions
) -> list[_Entrant]:
    unsuited = {"linear_regression"} if data.target.classes else set(_OF_CLASSES)
    unsuited |= set() if space.engine.is_embedded else set(EMBEDDED_ONLY)
    listed = list(_ENTRANTS)
    if options.algorithms is not None:
        known = [name for name in learners if name not in unsuited]
        for name in options.algorithms or [""]:
            if name not in known:
                raise OptionError(
                    f"auto cannot try {name!r} on this target. {suggest(name, known)}"
                )
        usual = {name for name, _ in listed}
        listed += [(name, {}) for name in dict.fromkeys(options.algorithms) if name not in usual]
        listed = [entry for entry in listed if entry[0] in options.algorithms]
    shared = msgspec.structs.asdict(options)
    shared = {name: shared[name] for name in DataOptions.__struct_fields__}
    return [
        _Entrant(name, own, learners[name], learners[name].options(**shared, **own))  # type: ignore[arg-type]
        for name, own in listed
        if name not in unsuited
    ]


def _unraced(space: Workspace, data: Dataset, entrants: list[_Entrant], why: str) -> Fit:
    chosen = next((each for each in entrants if each.algorithm == "cart"), entrants[0])
    fit = chosen.learner.fit(space, replace(data, options=chosen.options), chosen.options)
    notes = [f"{why}, so this is {chosen.algorithm}.", *fit.notes]
    chosen.remark = "taken without a trial"
    return replace(fit, notes=notes, leaderboard=(_standing(chosen),))


def _ranked(entrants: list[_Entrant]) -> list[_Entrant]:
    """Two entrants are compared on the folds that both have run."""

    def behind(one: _Entrant, other: _Entrant) -> int:
        shared = min(len(one.folds), len(other.folds))
        return (one.loss(shared) > other.loss(shared)) - (one.loss(shared) < other.loss(shared))

    return sorted((each for each in entrants if each.folds), key=cmp_to_key(behind))


def _near_the_lead(entrants: list[_Entrant], fold: int) -> list[_Entrant]:
    """Those that chance could have put behind. The margin shrinks as more rows are tested."""
    ranked = _ranked(entrants)
    if not ranked:
        return []
    tested = sum(figures.rows for figures in ranked[0].folds)
    lead = ranked[0].loss(fold + 1)
    margin = 2 * (lead * _baseline(ranked[0].folds[0]) / tested) ** 0.5 * 1.5
    return [each for each in ranked if each.loss(fold + 1) <= lead + margin][: 4 - fold]


def _loss(figures: Figures) -> float:
    return figures.brier if figures.brier is not None else (figures.rmse or 0) ** 2


def _baseline(figures: Figures) -> float:
    return figures.baseline_brier or (figures.baseline_rmse or 0) ** 2


def _is_perfect(folds: list[Figures]) -> bool:
    return all(_loss(f) <= _NO_LOSS * _baseline(f) for f in folds)


def _standing(entrant: _Entrant) -> Standing:
    def mean(metric: str) -> float | None:
        values = [value for each in entrant.folds if (value := getattr(each, metric)) is not None]
        return fmean(values) if values else None

    figures = {name: mean(name) for name in ("brier", "accuracy", "auc", "rmse", "mae")}
    return Standing(
        algorithm=entrant.algorithm,
        options=entrant.own,
        folds=len(entrant.folds),
        seconds=round(sum(entrant.seconds), 2),
        figures={name: value for name, value in figures.items() if value is not None},
        remark=None if entrant.folds else entrant.remark,
    )
