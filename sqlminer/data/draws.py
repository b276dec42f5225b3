"""Gives each row a `draw`: a repeatable number in [0, 1) that deals it to samples and folds.

The draw comes from a hash of the row's values and its occurrence number among identical rows,
so it does not depend on row order or threads, and duplicates are dealt apart.
"""

from sqlminer.engines.workspace import Workspace
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render

# Up to this many rows are copied once, dealt exactly within each class, and profiled whole.
SMALL_TABLE_ROWS = 50_000

_PROBE_ROWS = 20_000
_RARE_DUPLICATES = 0.01


def with_draws(
    space: Workspace, rows: Expr, columns: list[Expr], count: int, *, stratify: bool, seed: int
) -> Expr:
    """The query `rows`, which has `count` rows and the given columns, plus `draw`."""
    if count <= SMALL_TABLE_ROWS:
        dealt = render("draw_by_rank", rows=rows, columns=columns, stratify=stratify, seed=seed)
        return render("select", table=space.store(dealt))
    hashed = render("draw_by_hash", rows=rows, columns=columns, numbered=False, seed=seed)
    probe = render("count_duplicates", rows=hashed, share=_PROBE_ROWS / count)
    probed, distinct = space.engine.row(probe)
    # A probe that is too small has missed a large group of identical rows.
    if distinct >= (1 - _RARE_DUPLICATES) * probed and probed > 0.97 * _PROBE_ROWS:
        return hashed
    groups = space.store(render("group_duplicates", rows=rows, columns=columns))
    numbered = render("number_duplicates", groups=groups, columns=columns)
    return render("draw_by_hash", rows=numbered, columns=columns, numbered=True, seed=seed)


def fold_number(folds: int) -> Expr:
    """A row's fold, from 0."""
    fold = sql.call("floor", sql.times(sql.column("draw"), sql.number(folds)))
    return sql.call("least", sql.cast(fold, "INTEGER"), sql.number(folds - 1))
