"""The arithmetic of training on which engines disagree, made to agree with DuckDB."""

from collections.abc import Sequence
from random import Random

from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import DUCKDB, SPARK, active
from sqlminer.sql.expressions import Expr

DRAW_BITS = 53  # as many as a double holds


def whole(value: Expr) -> Expr:
    """The nearest BIGINT to a double. Spark's cast cuts the fraction off."""
    return sql.cast(_where_needed("ROUNDED", value), "BIGINT")


def exact_sum(steps: Expr) -> Expr:
    """A sum of BIGINTs that need not fit one."""
    return sql.call("sum", _where_needed("WIDENED", steps))


def flushed(value: Expr) -> Expr:
    """A double that is safe to square. In PostgreSQL, underflow is an error."""
    return _where_needed("FLUSHED", value)


def seconds_in(interval: Expr) -> Expr:
    """Of an interval or a time of day."""
    return sql.call("SECONDS" if _is_listed("SECONDS") else "epoch", interval)


def as_double(condition: Expr) -> Expr:
    return sql.cast(sql.cast(condition, "INTEGER"), "DOUBLE")


def row_sum(terms: Sequence[Expr]) -> Expr:
    if active().has("list_sum"):
        return sql.call("list_sum", sql.array([*terms, sql.number(0)]))
    return sql.total(terms)


def scrambled(values: Sequence[Expr]) -> Expr:
    """A hash of 64 bits. One round of hashing is correlated across seeds."""
    if active() is SPARK:  # whose hash skips a NULL, so that (1, NULL) would equal (NULL, 1)
        values = [*values, *map(sql.is_null, filter(sql.is_column, values))]
    return sql.call("hash" if active() is DUCKDB else "REHASH", sql.call("hash", *values))


def random_bits(values: Sequence[Expr], bits: int) -> Expr:
    """A whole number below 2**bits."""
    if active() is DUCKDB:  # whose hashes have no sign
        return sql.shift_right(scrambled(values), sql.number(64 - bits))
    return sql.bit_and(scrambled(values), sql.number(2**bits - 1))


def float_bits(floats: Sequence[Expr], seed: int) -> Expr:
    """As `random_bits` for a draw, by the engine's quickest hash of floating-point columns."""
    if not _is_listed("FLOAT_HASH"):
        return random_bits([*floats, sql.number(seed)], DRAW_BITS)
    hashed = sql.number(Random(seed).getrandbits(63))  # zeros hash to the seed itself
    for value in floats:
        hashed = sql.call("FLOAT_HASH", value, hashed)
    return sql.bit_and(hashed, sql.number(2**DRAW_BITS - 1))


def _where_needed(form: str, value: Expr) -> Expr:
    return sql.call(form, value) if _is_listed(form) else value


def _is_listed(form: str) -> bool:
    return form in (active().functions or ())
