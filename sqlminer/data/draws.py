"""Gives each row a `draw`: a repeatable number in [0, 1) that deals it to samples and folds.

The draw comes from a hash of the row's values and its occurrence number among identical rows,
so it does not depend on row order or threads, and duplicates are dealt apart.
"""

from typing import NamedTuple

from sqlminer.data.identity import identity_columns
from sqlminer.data.labelled import Labelled
from sqlminer.engines.engine import Engine
from sqlminer.engines.workspace import Workspace
from sqlminer.sql import expressions as sql
from sqlminer.sql.arithmetic import DRAW_BITS, float_bits, random_bits, scrambled
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render

# Up to this many rows are copied once, dealt exactly within each class, and profiled whole.
SMALL_TABLE_ROWS = 50_000
_SMALL_TABLE_CELLS = 5_000_000

_PROBE_ROWS = 20_000
_RARE_DUPLICATES = 0.03
_MOST_HASHED = 100
_PASSING_SHARE, _LEAST_IN_PASSING = 1 / 256, 2_000


class Probed(NamedTuple):
    """A class's rows, those of them in a hash sample, and how many of those differ."""

    rows: int
    sampled: int
    distinct: int


def is_small(rows: int, columns: int) -> bool:
    return rows <= SMALL_TABLE_ROWS and rows * columns <= _SMALL_TABLE_CELLS


def with_draws(
    space: Workspace,
    rows: Labelled,
    count: int,
    floats: list[Expr],
    probed: list[Probed],
    *,
    rarest: int | None,
    seed: int,
) -> Labelled:
    """`count` is the number of rows, and `rarest` that of the smallest class, if any.

    `floats` are the floating-point columns in order of name, and `probed` is what `float_probe`
    found in each class.
    """
    stratify = rarest is not None
    shape = {"columns": rows.columns}
    identity = identity_columns(space.engine, rows, count)
    if is_small(count, len(identity) - 1):
        shuffle = shuffled([sql.column("content"), sql.column("occurrence")], seed)
        shape["identity"] = identity
        dealt = render("draw_by_rank", rows=rows.query, stratify=stratify, shuffle=shuffle, **shape)
        return rows.with_query(render("select", table=space.store(dealt)))
    # Two float columns usually tell rows apart, and are read far faster than all of them.
    leading = [column for column in identity if column in floats][:2]
    if leading and (
        (leading == floats[:2] and _shows_few_duplicates(probed))
        or _duplicates_are_rare(space, rows, leading, count, rarest)
    ):
        bits = _bits_led_by(leading, identity, seed, space.engine.is_embedded)
        return rows.with_query(_hashed(rows.query, rows.columns, bits))
    if len(identity) > 1 and _duplicates_are_rare(space, rows, identity, count, rarest):
        return rows.with_query(_hashed(rows.query, rows.columns, _bits(identity, seed)))
    groups = space.store(render("group_duplicates", rows=rows.query, **shape))
    numbered = render("number_duplicates", groups=groups, **shape)
    bits = _bits([*identity, sql.column("occurrence")], seed)
    return rows.with_query(_hashed(numbered, rows.columns, bits))


def shuffled(values: list[Expr], seed: int) -> Expr:
    """Sorting by this shuffles."""
    return scrambled([*values, sql.number(seed)])


def fold_number(folds: int, draw: Expr | None = None) -> Expr:
    """A row's fold, from 0."""
    fold = sql.call("floor", sql.times(draw or sql.column("draw"), sql.number(folds)))
    return sql.call("least", sql.cast(fold, "INTEGER"), sql.number(folds - 1))


def float_probe(engine: Engine, floats: list[Expr]) -> Expr | None:
    """A hash of the rows in a fixed sample, to find duplicates in passing where scans are costly."""
    if engine.is_embedded or not floats:
        return None
    bits = float_bits(floats[:2], 0)
    return sql.case([(sql.greater(sql.number(int(_PASSING_SHARE * 2**DRAW_BITS)), bits), bits)])


def _shows_few_duplicates(probed: list[Probed]) -> bool:
    expected = [_PASSING_SHARE * each.rows for each in probed]
    return min(expected, default=0) >= _LEAST_IN_PASSING and all(
        _are_few(rows, each.sampled, each.distinct)
        for rows, each in zip(expected, probed, strict=True)
    )


def _are_few(expected: float, sampled: int, distinct: int) -> bool:
    """A sample that is too small has missed a large group of identical rows."""
    is_full = bool(sampled >= expected - 4 * expected**0.5)
    return is_full and sampled - distinct <= _RARE_DUPLICATES * sampled + 1


def _bits_led_by(floats: list[Expr], columns: list[Expr], seed: int, is_embedded: bool) -> Expr:
    """A few rows may share their `floats`, and more columns keep those from being dealt as one."""
    is_wide = len(columns) > _MOST_HASHED
    bits = _bits([*floats, *columns[-_MOST_HASHED:]] if is_wide else columns, seed)
    if is_embedded:
        return bits
    # Elsewhere, hashing them all costs several times as much as the scan. NULL and 0 repeat most.
    is_telling = sql.differs(floats[0], sql.number(0))
    return sql.case([(is_telling, float_bits(floats, seed))], bits)


def _bits(identity: list[Expr], seed: int) -> Expr:
    return random_bits([*identity, sql.number(seed)], DRAW_BITS)


def _hashed(rows: Expr, kept: list[Expr], bits: Expr) -> Expr:
    return render("draw_by_hash", rows=rows, columns=kept, bits=bits)


def _duplicates_are_rare(
    space: Workspace, rows: Labelled, columns: list[Expr], count: int, rarest: int | None
) -> bool:
    hashed = _hashed(rows.query, [sql.column("y")], _bits(columns, 0))
    probe = render(
        "count_duplicates",
        rows=rows.query,
        hashed=hashed,
        stratify=rarest is not None,
        probe_rows=_PROBE_ROWS,
        most=min(1.0, _PROBE_ROWS / (rarest or count)),
    )
    return all(_are_few(*counts) for counts in space.engine.rows(probe))
