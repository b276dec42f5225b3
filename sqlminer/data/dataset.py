"""Prepares a source for any learner: roles, the task, the holdout and the classes."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sqlminer.data import target as targets
from sqlminer.data.collations import feature_inputs
from sqlminer.data.draws import SMALL_TABLE_ROWS, with_draws
from sqlminer.data.features import Feature, features_of
from sqlminer.data.frequencies import expand_counts
from sqlminer.data.labelled import Census, Labelled, checked_census, label_rows, number_range
from sqlminer.data.options import DataOptions
from sqlminer.data.printing import respelled
from sqlminer.data.resampling import hold_out_condition, hold_out_share
from sqlminer.data.roles import Roles, assign_roles
from sqlminer.data.sources import Source, with_text_kept
from sqlminer.data.spellings import check_spelling
from sqlminer.data.survey import take_survey
from sqlminer.data.target import Target
from sqlminer.data.units import Units, measure_units
from sqlminer.engines.engine import Engine
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import OptionError, require_text
from sqlminer.sql import expressions as sql
from sqlminer.sql.arithmetic import exact_sum
from sqlminer.sql.templates import render
from sqlminer.sql.types import Kind, as_text, kind_of, one_of_group

_MEASURED_SCORES, _MEASURED_CELLS = 300_000, 5_000_000


@dataclass(frozen=True)
class Dataset:
    source: Source
    options: DataOptions
    target: Target
    candidates: list[Feature]
    left_out: dict[str, str]
    training: Labelled
    """Has a `draw` column, uniform within each class."""
    holdout: Labelled | None
    census: Census
    """Of the rows that a holdout condition leaves, before any share is held out."""
    units: Units
    class_rows: NDArray[np.int64]
    """Training rows by class; regression has one class."""
    class_sizes: NDArray[np.float64]
    """Their total weight."""
    notes: tuple[str, ...] = ()

    @property
    def class_shares(self) -> tuple[float, ...]:
        return tuple((self.class_sizes / self.class_sizes.sum()).tolist())

    def with_training(self, rows: Labelled) -> "Dataset":
        return replace(self, training=rows)

    @property
    def mean_weight(self) -> float:
        return float(self.class_sizes.sum()) / self.rows

    @property
    def rows(self) -> int:
        return int(self.class_rows.sum())

    def rows_to_measure(self, usual: int) -> int:
        """For the training figures. Each class's scores are sorted, so many classes get fewer, as
        do many columns."""
        classes, columns = len(self.class_rows), max(len(self.candidates), 1)
        most = min(usual, _MEASURED_SCORES // classes, _MEASURED_CELLS // columns)
        return max(most, 2 * classes)


def prepare(space: Workspace, source: Source, target: str, options: DataOptions) -> Dataset:
    engine = space.engine
    engine.progress.step("Reading the source")
    target = require_text("target", str(target) if isinstance(target, int) else target)
    labels = [target] if options.task == "classification" and source.find(target) else []
    source = with_text_kept(
        engine, source, source.named([*options.categorical, *labels], "in categorical")
    )
    roles = assign_roles(engine, source, target, options)
    rows, holdout = _read_once(space, source, roles), None
    if isinstance(options.holdout, str):
        if options.group:
            raise OptionError(
                "group keeps rows together in a share or folds. Put it in the condition."
            )
        rows, holdout = hold_out_condition(engine, rows, options.holdout)
    float_names = sorted(column.name for column in roles.candidates if column.kind is Kind.FLOAT)
    floats = [rows.inputs[name] for name in float_names]
    survey = take_survey(engine, rows, roles.target_type, floats)
    census = checked_census(survey.census, source.label, target, roles.weight)
    rows = rows.usable()
    if expansion := expand_counts(space, source, roles, rows, census.usable):
        rows = expansion.rows
        survey = take_survey(engine, rows, roles.target_type, floats)
        census = census.with_usable(survey.census)
    task = options.task or ("classification" if target in source.categorical else None)
    has_classes = targets.is_classification(target, roles.target_type, survey.distinct, task)
    rarest = min(survey.values.values()) if has_classes and survey.values else None
    rows = with_draws(
        space, rows, census.usable, floats, survey.probed, rarest=rarest, seed=options.seed
    )
    if isinstance(options.holdout, float):
        rows, holdout = hold_out_share(space, rows, options.holdout, options.seed)

    low, high = (0.0, 0.0) if has_classes else number_range(engine, rows, target)
    units = measure_units(census.max_weight, low, high)
    if rows.weighted or isinstance(options.holdout, float):
        labels, counts, sizes = _count_classes(engine, rows, units, roles.target_type, has_classes)
    else:
        by_label = (has_classes and survey.values) or {"0": census.usable}
        labels = sorted(by_label, key=lambda label: targets.class_order(label, roles.target_type))
        counts = [by_label[label] for label in labels]
        sizes = list(map(float, counts))
    if has_classes:
        described = targets.class_target(target, roles.target_type, labels, sizes, options)
        if not engine.is_embedded and census.usable > SMALL_TABLE_ROWS:
            # The source is scanned again, and meanwhile others may add rows of a new class.
            rows = rows.where(sql.negation(sql.is_null(described.class_index(sql.column("y")))))
        if source.is_csv and options.task is None and kind_of(roles.target_type) is Kind.TEXT:
            check_spelling(source, target, dict(zip(labels, counts, strict=True)), is_target=True)
    else:
        described = targets.number_target(target, roles.target_type, options)
    features = features_of(
        roles.candidates, source.categorical | source.named(options.categorical, "in categorical")
    )
    return Dataset(
        source=source,
        options=options,
        target=described,
        candidates=features,
        left_out=roles.left_out,
        training=rows,
        holdout=holdout,
        census=census,
        units=units,
        class_rows=np.array(counts),
        class_sizes=np.array(sizes, dtype=float),
        notes=(expansion.note,) if expansion else (),
    )


def narrowed(engine: Engine, data: Dataset, rows: Labelled, options: DataOptions) -> Dataset:
    """The dataset of some of the training rows, with all that depends on the target counted anew."""
    target = data.target
    labels, counts, sizes = _count_classes(
        engine, rows, data.units, target.type, bool(target.classes)
    )
    if target.classes:
        size_of = dict(zip(labels, sizes, strict=True))
        target = targets.refit_target(
            target, [size_of.get(c, 0.0) for c in target.classes], options
        )
    return replace(
        data,
        options=options,
        target=target,
        training=rows,
        holdout=None,
        class_rows=np.array(counts),
        class_sizes=np.array(sizes, dtype=float),
    )


def _read_once(space: Workspace, source: Source, roles: Roles) -> Labelled:
    """Training scans its rows a few times, so joins, CSV and random() are run into a table."""
    values = feature_inputs(space.engine, source, roles)
    rows = label_rows(source, values, roles.target, roles.weight, roles.held_out, roles.group)
    if space.engine.is_cheap_to_repeat(rows.query):
        return rows
    return rows.with_query(render("select", table=space.store(rows.query)))


def _count_classes(
    engine: Engine, rows: Labelled, units: Units, type_name: str, has_classes: bool
) -> tuple[list[str], list[int], list[float]]:
    """Each class's label, rows and weight."""
    label = as_text(one_of_group(sql.column("y"), type_name), type_name) if has_classes else None
    weight = exact_sum(units.weight(units.fine_weight)) if rows.weighted else None
    found = engine.rows(render("count_classes", rows=rows.query, label=label, weight=weight))
    if has_classes:
        found = [(respelled(printed, type_name), *sums) for printed, *sums in found]
        found.sort(key=lambda row: targets.class_order(row[0], type_name))
    sizes = [steps / units.fine_weight if rows.weighted else count for _, count, steps in found]
    return [row[0] for row in found], [row[1] for row in found], sizes
