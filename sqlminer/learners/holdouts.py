"""Holdouts that can be found again among later rows: by condition, by key or by group.

A plain share is dealt by each row's rank and values, which change as a table grows.
"""

import re

from sqlminer.data.dataset import Dataset
from sqlminer.data.labelled import identifying
from sqlminer.data.options import DataOptions
from sqlminer.data.resampling import group_place
from sqlminer.data.sources import Source
from sqlminer.engines.engine import Engine
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.parsing import parse_expression
from sqlminer.sql.templates import render
from sqlminer.sql.types import as_compared, by_code_point

_HEX_DIGITS = 8
_RANDOM = re.compile(r"\b(rand(om)?|gen_random_uuid|uuid(v\d)?|nextval)\W*\(", re.I)


def is_repeatable(options: DataOptions) -> bool:
    if isinstance(options.holdout, str):
        return not _RANDOM.search(options.holdout)
    return options.holdout is not None and bool(options.key or options.group)


def key_condition(source: Source, options: DataOptions) -> Expr | None:
    """A share of the keys. MD5, since every engine and every release agrees on it."""
    if not isinstance(options.holdout, float) or options.group or not options.key:
        return None
    parts = [sql.text(str(options.seed))]
    for name in options.key_columns:
        parts += [sql.text(" "), identifying(source.column(name, "the key"))]
    limit = format(int(options.holdout * 16**_HEX_DIGITS), f"0{_HEX_DIGITS}x")
    return sql.greater(sql.text(limit), sql.call("md5", sql.call("concat", *parts)))


def last_group_trained_on(engine: Engine, data: Dataset) -> str | None:
    """Its place in the shuffle."""
    if data.holdout is None or not data.options.group:
        return None
    group = sql.column("g")
    shape = {
        "group": by_code_point(as_compared(group, "VARCHAR"), "VARCHAR"),
        "place": group_place(group, data.options.seed),
    }
    last: str | None = engine.row(render("last_group", rows=data.training.query, **shape))[0]
    return last


def never_trained_on(source: Source, options: DataOptions, last_group: str | None) -> Expr | None:
    """True only on rows that a model with these options has not seen, whenever they came."""
    if not is_repeatable(options):
        return None
    if isinstance(options.holdout, str):
        return parse_expression(options.holdout, "holdout").sql
    if options.group and last_group is not None:
        group = identifying(source.column(options.group, "the group"))
        return sql.greater(group_place(group, options.seed), sql.text(last_group))
    return key_condition(source, options)
