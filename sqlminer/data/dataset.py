"""Prepares a source for any learner: roles, the task, the holdout and the classes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sqlminer.data import target as targets
from sqlminer.data.draws import with_draws
from sqlminer.data.features import Feature, features_of
from sqlminer.data.labelled import Census, Labelled, label_rows, number_range, take_census
from sqlminer.data.options import DataOptions
from sqlminer.data.roles import Roles, assign_roles
from sqlminer.data.sources import Source
from sqlminer.data.spellings import check_spelling
from sqlminer.data.target import MAX_CLASSES, Target
from sqlminer.data.units import Units, measure_units
from sqlminer.engines.engine import Engine
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import DataError
from sqlminer.sql import expressions as sql
from sqlminer.sql.templates import render
from sqlminer.sql.types import Kind, as_text, comparable_type, converted, kind_of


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

    @property
    def class_shares(self) -> tuple[float, ...]:
        return tuple((self.class_sizes / self.class_sizes.sum()).tolist())

    @property
    def rows(self) -> int:
        return int(self.class_rows.sum())


def prepare(space: Workspace, source: Source, target: str, options: DataOptions) -> Dataset:
    engine = space.engine
    engine.progress.step("Reading the source")
    roles = assign_roles(engine, source, target, options)
    rows, holdout = _split_by_condition(engine, _read_once(space, source, roles), options)
    census = take_census(engine, rows, source.label, target, roles.weight)
    rows = rows.usable()
    distinct, rarest = _count_target_values(engine, rows)
    has_classes = targets.is_classification(target, roles.target_type, distinct, options.task)
    floats = [rows.inputs[c.name] for c in roles.candidates if c.kind is Kind.FLOAT]
    smallest = rarest if has_classes else None
    rows = with_draws(space, rows, census.usable, floats, rarest=smallest, seed=options.seed)
    if isinstance(options.holdout, float):
        rows, holdout = _split_by_share(engine, rows, options.holdout)

    low, high = (0.0, 0.0) if has_classes else number_range(engine, rows, target)
    units = measure_units(census.max_weight, low, high)
    labels, counts, sizes = _count_classes(engine, rows, units, roles.target_type, has_classes)
    if has_classes:
        described = targets.class_target(target, roles.target_type, labels, sizes, options)
        if source.is_csv and options.task is None and kind_of(roles.target_type) is Kind.TEXT:
            check_spelling(source, target, dict(zip(labels, counts, strict=True)), is_target=True)
    else:
        described = targets.number_target(target, roles.target_type, options)
    features = features_of(roles.candidates, source.named(options.categorical, "in categorical"))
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
    )


def _read_once(space: Workspace, source: Source, roles: Roles) -> Labelled:
    """Training scans its rows a few times, so joins, CSV and random() are run into a table."""
    values = {
        column.name: converted(sql.column(column.name), column.type, comparable_type(column.type))
        for column in roles.candidates
    }
    rows = label_rows(source, values, roles.target, roles.weight, roles.held_out)
    if space.engine.is_cheap_to_repeat(rows.query):
        return rows
    return rows.with_query(render("select", table=space.store(rows.query)))


def _split_by_condition(
    engine: Engine, rows: Labelled, options: DataOptions
) -> tuple[Labelled, Labelled | None]:
    if not isinstance(options.holdout, str):
        return rows, None
    held_out = sql.column("held_out")
    training, holdout = rows.where(sql.negation(held_out)), rows.where(held_out)
    _require_both(engine, training, holdout, options.holdout)
    return training, holdout


def _split_by_share(engine: Engine, rows: Labelled, share: float) -> tuple[Labelled, Labelled]:
    holdout = rows.where(sql.greater(sql.column("draw"), sql.double(1 - share)))
    training = rows.with_query(render("redraw", rows=rows.query, kept=1 - share))
    _require_both(engine, training, holdout, share)
    return training, holdout


def _require_both(engine: Engine, training: Labelled, holdout: Labelled, asked: object) -> None:
    has_training, has_holdout = (
        engine.row(render("has_rows", rows=part.usable().query))[0] for part in (training, holdout)
    )
    if has_training != has_holdout:
        taken = "every" if has_holdout else "no"
        raise DataError(
            f"The holdout {asked!r} takes {taken} labelled row. "
            "Choose one that leaves rows on both sides."
        )


def _count_target_values(engine: Engine, rows: Labelled) -> tuple[int, int]:
    """The distinct values and the rows of the rarest, both exact up to MAX_CLASSES values."""
    # The estimate spares a huge GROUP BY on a numeric target.
    (estimate,) = engine.row(render("count_target_values", rows=rows.query, exact=False))
    if estimate > 4 * MAX_CLASSES:
        return estimate, 1
    distinct, rarest = engine.row(render("count_target_values", rows=rows.query, exact=True))
    return distinct, rarest


def _count_classes(
    engine: Engine, rows: Labelled, units: Units, type_name: str, has_classes: bool
) -> tuple[list[str], list[int], list[float]]:
    """Each class's label, rows and weight."""
    label = as_text(sql.column("y"), type_name) if has_classes else None
    weight = units.weight(units.fine_weight) if rows.weighted else None
    found = engine.rows(render("count_classes", rows=rows.query, label=label, weight=weight))
    if has_classes:
        found.sort(key=lambda row: targets.class_order(row[0], type_name))
    sizes = [steps / units.fine_weight if rows.weighted else count for _, count, steps in found]
    return [row[0] for row in found], [row[1] for row in found], sizes
