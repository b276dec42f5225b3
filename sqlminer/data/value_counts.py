"""Counts the values of many features in one statement: by range, or by category."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from sqlminer.data.features import Feature, by_kind
from sqlminer.data.printing import respelled
from sqlminer.engines.engine import Engine
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import as_text, one_of_group

RARE_BELOW_ROWS = 3


class ValueGroup(NamedTuple):
    """A range of an ordered feature, or one category."""

    low: str
    high: str
    rows: int
    is_rare: bool = False
    """Whether it took a search of the whole table to find it."""


class ValueCounts(NamedTuple):
    groups: list[ValueGroup]
    """Ranges in order, or the commonest categories."""
    rows: int
    distinct: int
    known: int
    is_rarely_missing: bool = False
    """Whether the whole table was searched for missing values too."""


def count_values(
    engine: Engine,
    rows: Expr,
    count: int,
    values: Mapping[Feature, Expr],
    ranges: int,
    categories: int,
) -> dict[Feature, ValueCounts]:
    """Of `count` rows, in at most this many ranges or categories."""
    kinds = [
        {
            **shared,
            "key": one_of_group(sql.column("raw"), type_name),
            "most": ranges if ordered else categories,
            "low": as_text(sql.column("low"), type_name),
            "high": as_text(sql.column("high"), type_name),
        }
        for type_name, ordered, shared in by_kind(rows, values)
    ]
    features, groups, totals = list(values), defaultdict(list), {}
    query = render("profile", kinds=kinds)
    for index, _, low, high, group_rows, distinct, known in sorted(engine.rows(query)):
        low, high = (respelled(bound, features[index].type) for bound in (low, high))
        groups[index].append(ValueGroup(low, high, int(group_rows)))
        totals[index] = distinct, known
    return {
        feature: ValueCounts(groups[index], count, *totals.get(index, (0, 0)))
        for index, feature in enumerate(features)
    }
