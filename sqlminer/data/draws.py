"""Gives each row a `draw`: a repeatable number in [0, 1) that deals it to samples and folds.

The draw comes from a hash of the row's values and its occurrence number among identical rows,
so it does not depend on row order or threads, and duplicates are dealt apart.
"""

from sqlminer.data.labelled import Labelled
from sqlminer.engines.workspace import Workspace
from sqlminer.sql import expressions as sql
from sqlminer.sql.arithmetic import random_bits, scrambled
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render

# Up to this many rows are copied once, dealt exactly within each class, and profiled whole.
SMALL_TABLE_ROWS = 50_000

_PROBE_ROWS = 20_000
_RARE_DUPLICATES = 0.03


def with_draws(
    space: Workspace,
    rows: Labelled,
    count: int,
    floats: list[Expr],
    *,
    rarest: int | None,
    seed: int,
) -> Labelled:
    """`count` is the number of rows, and `rarest` that of the smallest class, if any.

    `floats` are the floating-point columns.
    """
    stratify = rarest is not None
    shape = {"columns": rows.columns}
    if count <= SMALL_TABLE_ROWS:
        shuffle = shuffled([sql.column("content"), sql.column("occurrence")], seed)
        dealt = render("draw_by_rank", rows=rows.query, stratify=stratify, shuffle=shuffle, **shape)
        return rows.with_query(render("select", table=space.store(dealt)))
    # Two float columns usually tell rows apart, and are read far faster than all of them.
    probes = filter(None, (floats[:2], [c for c in rows.columns if c != sql.column("y")]))
    if any(_duplicates_are_rare(space, rows, columns, count, rarest) for columns in probes):
        return rows.with_query(_hashed(rows.query, rows.columns, rows.columns, seed))
    groups = space.store(render("group_duplicates", rows=rows.query, **shape))
    numbered = render("number_duplicates", groups=groups, **shape)
    identity = [*rows.columns, sql.column("occurrence")]
    return rows.with_query(_hashed(numbered, rows.columns, identity, seed))


def shuffled(values: list[Expr], seed: int) -> Expr:
    """Sorting by this shuffles."""
    return scrambled([*values, sql.number(seed)])


def fold_number(folds: int) -> Expr:
    """A row's fold, from 0."""
    fold = sql.call("floor", sql.times(sql.column("draw"), sql.number(folds)))
    return sql.call("least", sql.cast(fold, "INTEGER"), sql.number(folds - 1))


def _hashed(rows: Expr, kept: list[Expr], identity: list[Expr], seed: int) -> Expr:
    bits = random_bits([*identity, sql.number(seed)], 53)
    return render("draw_by_hash", rows=rows, columns=kept, bits=bits)


def _duplicates_are_rare(
    space: Workspace, rows: Labelled, columns: list[Expr], count: int, rarest: int | None
) -> bool:
    columns = [*columns, sql.column("y")]
    hashed = _hashed(rows.query, columns, columns, 0)
    probe = render(
        "count_duplicates",
        rows=rows.query,
        hashed=hashed,
        stratify=rarest is not None,
        probe_rows=_PROBE_ROWS,
        most=min(1.0, _PROBE_ROWS / (rarest or count)),
    )
    return all(
        # A probe that is too small has missed a large group of identical rows.
        probed - distinct <= _RARE_DUPLICATES * probed + 1
        and probed >= expected - 4 * expected**0.5
        for expected, probed, distinct in space.engine.rows(probe)
    )
