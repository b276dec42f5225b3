"""From a source and options to a trained model with its quality figures."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path

import msgspec

from sqlminer.data import files
from sqlminer.data.dataset import Dataset, prepare
from sqlminer.data.draws import shuffled
from sqlminer.data.labelled import Labelled, take_census
from sqlminer.data.options import DataOptions
from sqlminer.data.sources import Source, SourceLike, open_source
from sqlminer.engines.relations import TEMPORARY
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import SqlminerWarning
from sqlminer.learners.availability import check_available
from sqlminer.learners.fitted import NOT_KEPT, Fit, Trained
from sqlminer.learners.holdouts import key_condition, last_group_trained_on
from sqlminer.learners.judging import scored_as
from sqlminer.learners.options import parse_options
from sqlminer.learners.reference_counts import count_reference
from sqlminer.learners.reference_rows import copy_reference_rows
from sqlminer.learners.registry import find_learner
from sqlminer.metrics.evaluation import Figures, measure
from sqlminer.metrics.scored import labelled_for
from sqlminer.models.ensemble import Ensemble
from sqlminer.models.neighbours import Neighbours
from sqlminer.models.predictor import Predictor
from sqlminer.sql.expressions import Expr, to_text
from sqlminer.sql.parsing import is_query, replace_paths
from sqlminer.sql.templates import render

_ALMOST_PERFECT_AUC = 0.95
_ALMOST_PERFECT_R2 = 0.95
_IMPORTANCE_OF_ONE = 0.95
_IMPORTANCE_OF_TWO = 0.75
_MIN_ROWS_FOR_LEAKS = 50
_ROWS_PER_LEAF_TO_TRUST = 10
_HOLDOUT_COMPARISONS = 1e9


def train(
    space: Workspace, source: SourceLike, target: str, algorithm: str, given: Mapping[str, object]
) -> Trained:
    learner = find_learner(algorithm)
    options = parse_options(learner.options, given, algorithm)
    check_available(space.engine, algorithm, options)
    opened = open_source(space, source)
    by_key = key_condition(opened, options)
    dealing = msgspec.structs.replace(options, holdout=to_text(by_key)) if by_key else options
    data = prepare(space, opened, target, dealing)
    fit = learner.fit(space, data, dealing)

    space.engine.progress.step("Measuring quality")
    scored, unbagged = (
        fit.scored() if fit.scored else (_scored(space, fit.predictor, data.training), None)
    )
    training = measure(space, scored, fit.predictor.target, fit.baseline)
    out_of_bag = measure(space, unbagged, fit.predictor.target, fit.baseline) if unbagged else None
    holdout, holdout_notes = _measure_holdout(space, data, fit)
    cautions = _cautions(data, fit)
    for caution in cautions:
        warnings.warn(caution, SqlminerWarning, stacklevel=6)
    trained = Trained(
        algorithm=algorithm,
        source=data.source.label,
        options=_storable(options),
        predictor=fit.predictor,
        baseline=fit.baseline,
        rows=data.rows,
        skipped_rows=data.census.rows - data.census.usable,
        left_out=fit.left_out,
        notes=(
            *cautions,
            *_leaks(data, fit, holdout or out_of_bag or _unless_memorised(training, data, fit)),
            *_skips(data),
            *data.notes,
            *fit.notes,
            *holdout_notes,
        ),
        training=training,
        holdout=holdout,
        out_of_bag=out_of_bag if out_of_bag and out_of_bag.rows else None,
        pruning_path=tuple(fit.path),
        leaderboard=fit.leaderboard,
        origin=opened.label if opened.relation else _origin(source),
        last_group_trained_on=last_group_trained_on(space.engine, data),
        reference=count_reference(space, data, fit, scored),
    )
    return copy_reference_rows(space.engine, trained, TEMPORARY)


def evaluate_on(space: Workspace, trained: Trained, source: Source) -> Figures:
    predictor, weight = trained.predictor, trained.options.get("weight")
    rows, _ = labelled_for(space.engine, source, predictor.target, predictor.used_features, weight)
    return measure(space, _scored(space, predictor, rows), predictor.target, trained.baseline)


def _scored(space: Workspace, predictor: Predictor, rows: Labelled) -> Expr:
    return scored_as(space, predictor, rows, predictor.target)


def _measure_holdout(space: Workspace, data: Dataset, fit: Fit) -> tuple[Figures | None, list[str]]:
    if data.holdout is None:
        return None, []
    if data.options.weight:
        weight = data.source.find(data.options.weight)
        take_census(space.engine, data.holdout, "the holdout", data.target.expression, weight)
    model, rows, most = fit.predictor, data.holdout.usable(), None
    if isinstance(model, Neighbours):
        most = max(1, int(min(model.max_comparisons, _HOLDOUT_COMPARISONS) / model.comparisons))
        order = shuffled(rows.columns, data.options.seed)
        rows = rows.with_query(render("neighbours/some", rows=rows.query, order=order, most=most))
    figures = measure(space, _scored(space, model, rows), model.target, fit.baseline)
    return figures, ["The holdout figures are of a sample."] * (figures.rows == most)


def _cautions(data: Dataset, fit: Fit) -> list[str]:
    if len(data.target.classes) == 1:
        name, (label,) = data.target.expression, data.target.classes
        return [f"The target {name!r} has only one class, so the model always predicts {label!r}."]
    if not fit.predictor.features:
        return ["No column can be used as a feature, so the model predicts the same for every row."]
    if fit.predictor.size == 0 or (
        isinstance(fit.predictor, Ensemble) and not fit.predictor.used_features
    ):
        return [
            "No tree did better than the baseline, so the model predicts the same for every row."
        ]
    return []


def _unless_memorised(training: Figures, data: Dataset, fit: Fit) -> Figures | None:
    return training if fit.predictor.size * _ROWS_PER_LEAF_TO_TRUST <= data.rows else None


def _leaks(data: Dataset, fit: Fit, figures: Figures | None) -> list[str]:
    if figures is None:
        return []
    is_perfect = (figures.auc or 0) >= _ALMOST_PERFECT_AUC or (
        figures.r2 or 0
    ) >= _ALMOST_PERFECT_R2
    if data.rows < _MIN_ROWS_FOR_LEAKS or not is_perfect:
        return []
    ranked = list(fit.predictor.importance().items())
    for top, needed in ((ranked[:1], _IMPORTANCE_OF_ONE), (ranked[:2], _IMPORTANCE_OF_TWO)):
        if sum(share for _, share in top) >= needed:
            names = " and ".join(name for name, _ in top)
            return [
                f"Likely leak: the model is almost perfect from {names}. "
                "Exclude what is not known before the outcome."
            ]
    return []


def _skips(data: Dataset) -> list[str]:
    census = data.census
    skipped = {
        "a NULL target": census.rows - census.labelled,
        "a weight of zero": census.labelled - census.usable,
    }
    return [f"Skipped {rows:,} rows with {cause}." for cause, rows in skipped.items() if rows]


def _origin(source: SourceLike) -> str | None:
    """Paths are absolute, since a later run may start in another folder."""
    if not isinstance(source, str | os.PathLike):
        return None
    text = os.fspath(source).strip()
    if isinstance(source, str) and is_query(text):
        return replace_paths(text, files.absolute_if_file)
    path = Path(text).expanduser().absolute()
    return str(path) if path.is_dir() else files.absolute_if_file(text) or text


def _storable(options: DataOptions) -> dict[str, object]:
    """A DataFrame given as validation rows is named, never stored."""
    stored: dict[str, object] = msgspec.to_builtins(
        options,
        enc_hook=lambda value: str(value) if hasattr(value, "__fspath__") else NOT_KEPT,
    )
    return stored
