"""Repeats a stored model's recipe, and sets the result against the live version."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import replace

import msgspec

from sqlminer.catalog.store import Entry
from sqlminer.data.options import DataOptions
from sqlminer.data.sources import Source, SourceLike
from sqlminer.deploy.queries import open_for_scoring
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import CatalogError, OptionError, SqlminerWarning
from sqlminer.learners.fitted import NOT_KEPT, Trained
from sqlminer.learners.holdouts import is_repeatable, never_trained_on
from sqlminer.learners.options import parse_options
from sqlminer.learners.training import evaluate_on
from sqlminer.metrics.figures import Figures
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.parsing import parse_expression
from sqlminer.sql.templates import render

_DISPLACED = ("holdout", "group", "exclude")


def source_of(live: Entry, given: SourceLike | None) -> SourceLike:
    if given is None and live.trained.origin is None:
        raise CatalogError(
            f"Version {live.version} of {live.name!r} was trained on {live.trained.source}, which "
            "it does not keep. Name the rows to train on with source=."
        )
    return live.trained.origin or "" if given is None else given


def options_of(
    live: Entry, changes: Mapping[str, object], new_rows: str | None
) -> tuple[dict[str, object], dict[str, object] | None]:
    """The options, and those that `new_rows` took the place of. A change of None resets one."""
    if fixed := sorted({"target", "algorithm"} & set(changes)):
        raise OptionError(f"retrain keeps the {fixed[0]}. To change it, train under this name.")
    trained = live.trained
    restored = {n: v for n, v in (trained.before_new_rows or {}).items() if n in _DISPLACED}
    options = {"task": trained.predictor.target.task} | trained.options | restored | dict(changes)
    if isinstance(validation := options.get("validation"), str) and validation == NOT_KEPT:
        raise CatalogError(
            f"Version {live.version} of {live.name!r} does not keep its validation rows. "
            "Give the option validation again."
        )
    shared = _data_options(options)
    if restored and new_rows is None and "holdout" not in changes and not is_repeatable(shared):
        new_rows = _earlier_new_rows(trained)
    if new_rows is None:
        return options, None
    if not isinstance(new_rows, str) or "holdout" in changes:
        raise OptionError("new_rows is an SQL condition, and takes the place of holdout.")
    before = {name: getattr(shared, name) for name in _DISPLACED}
    options |= {"holdout": new_rows, "group": None}
    if shared.group:
        options["exclude"] = [*shared.exclude, shared.group]
    return options, before


def _earlier_new_rows(trained: Trained) -> str:
    """With no holdout of its own to go back to, a recipe has only this for a fair test."""
    condition = str(trained.options.get("holdout"))
    warnings.warn(
        f"The rows where {condition} are still held out, by an earlier new_rows, and are never "
        "trained on. Move new_rows forward, or pass holdout=None.",
        SqlminerWarning,
        stacklevel=5,
    )
    return condition


def why_no_fair_test(live: Entry, options: Mapping[str, object], has_new_rows: bool) -> str | None:
    """Known before any training."""
    own = _data_options(live.trained.options)
    lost_groups = own.group and own.holdout and live.trained.last_group_trained_on is None
    if not has_new_rows and lost_groups:
        return (
            f"Version {live.version} does not keep which groups it trained on. Name rows that came "
            "later with new_rows=, or compare the versions yourself and promote one."
        )
    if not has_new_rows and not is_repeatable(own):
        return (
            f"No rows are known that version {live.version} did not train on: that takes a holdout "
            "by key, group or condition. Name rows that came later with new_rows=, or compare "
            "the versions yourself and promote one."
        )
    if not is_repeatable(_data_options(options)):
        return "The new version needs a holdout by key, group or condition to be compared."
    return None


def on_unseen_rows(
    space: Workspace, source: SourceLike, live: Entry, challenger: Trained, new_rows: str | None
) -> tuple[Figures, Figures]:
    """The figures of the live version and of the challenger, on rows that neither trained on."""
    figures = []
    for trained in (live.trained, challenger):
        opened = open_for_scoring(space, Entry(trained), source)
        if new_rows is None:
            unseen = [_unseen_by(opened, each) for each in (live.trained, challenger)]
        else:
            unseen = [parse_expression(new_rows, "new_rows").sql]
        rows = render("select", query=opened.query, where=sql.all_of(unseen))
        label = f"the rows of {opened.label} that neither version trained on"
        # Weights choose the rows that count, so both are judged by the same ones.
        judged = msgspec.structs.replace(trained, options=challenger.options)
        figures.append(evaluate_on(space, judged, replace(opened, query=rows, label=label)))
    return figures[0], figures[1]


def _unseen_by(source: Source, trained: Trained) -> Expr:
    unseen = never_trained_on(source, _data_options(trained.options), trained.last_group_trained_on)
    assert unseen is not None, "why_no_fair_test has passed it"
    return unseen


def _data_options(options: Mapping[str, object]) -> DataOptions:
    shared = {name: v for name, v in options.items() if name in DataOptions.__struct_fields__}
    return parse_options(DataOptions, shared, "retrain")
