"""Parts rows into a holdout or into folds. Rows of one group are never parted."""

from sqlminer.data.draws import SMALL_TABLE_ROWS
from sqlminer.data.labelled import Labelled
from sqlminer.engines.engine import Engine
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import DataError
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import as_compared, one_of_group


def hold_out_condition(engine: Engine, rows: Labelled, asked: object) -> tuple[Labelled, Labelled]:
    """The training rows and the holdout, by the column `held_out`."""
    held_out = sql.column("held_out")
    return _both(engine, rows.where(sql.negation(held_out)), rows.where(held_out), asked)


def hold_out_share(
    space: Workspace, rows: Labelled, share: float, seed: int
) -> tuple[Labelled, Labelled]:
    if rows.grouped:
        return hold_out_condition(space.engine, mark_groups(space, rows, share, seed), share)
    holdout = rows.where(sql.greater(sql.column("draw"), sql.double(1 - share)))
    training = rows.with_query(
        render("redraw", rows=rows.query, columns=rows.columns, kept=1 - share)
    )
    return _both(space.engine, training, holdout, share)


def mark_groups(space: Workspace, rows: Labelled, share: float, seed: int) -> Labelled:
    """Sets the column `held_out` on whole groups that have about this share of the rows."""
    unmarked = render("select", columns=[*rows.columns, sql.column("draw")], query=rows.query)
    groups = _deal_groups(space, unmarked, seed, kept=1 - share)
    return rows.with_query(render("join_groups", rows=unmarked, groups=groups, mark="held_out"))


def with_folds(
    space: Workspace, rows: Labelled, count: int, folds: int | None, *, stratify: bool, seed: int
) -> tuple[Labelled, int]:
    """Adds the column `fold`, and tells their number. With None, each row or group is a fold.

    Folds interleave in the order of the draws, so the draws outside any one stay uniform.
    """
    if rows.grouped:
        groups = _deal_groups(space, rows.query, seed, folds=folds)
        query = render("join_groups", rows=rows.query, groups=groups, mark="fold")
        count = space.rows_in(groups)
    elif count <= SMALL_TABLE_ROWS:
        dealt = render("deal_folds", rows=rows.query, folds=folds or count, stratify=stratify)
        query = render("select", table=space.store(dealt))
    else:
        query = render("hash_folds", rows=rows.query, folds=folds or count)
    if count < (folds or 2):
        units = "groups" if rows.grouped else "labelled rows"
        raise DataError(f"{count:,} {units} cannot fill {folds or 2:,} folds. Ask for fewer folds.")
    return rows.with_query(query), folds or count


def group_place(group: Expr, seed: int) -> Expr:
    """Sorting by this shuffles groups. MD5, since every engine and every release agrees on it."""
    named = sql.call("concat", sql.text(f"{seed} "), group)
    text = sql.case([(sql.is_null(group), sql.text(str(seed)))], named)
    return as_compared(sql.call("md5", text), "VARCHAR")


def _deal_groups(space: Workspace, rows: Expr, seed: int, **how: object) -> Expr:
    shuffle = group_place(one_of_group(sql.column("g"), "VARCHAR"), seed)
    return space.store(render("deal_groups", rows=rows, shuffle=shuffle, **how))


def _both(
    engine: Engine, training: Labelled, holdout: Labelled, asked: object
) -> tuple[Labelled, Labelled]:
    has_training, has_holdout = (
        engine.row(render("has_rows", rows=part.usable().query))[0] for part in (training, holdout)
    )
    if has_training != has_holdout:
        taken = "every" if has_holdout else "no"
        raise DataError(
            f"The holdout {asked!r} takes {taken} labelled row. "
            "Choose one that leaves rows on both sides."
        )
    return training, holdout
