"""Tells the columns that name rows from those that measure them."""

import re

from sqlminer.data.dataset import Dataset
from sqlminer.data.features import Feature
from sqlminer.data.value_counts import ValueCounts
from sqlminer.engines.engine import Engine
from sqlminer.sql.arithmetic import DRAW_BITS, random_bits
from sqlminer.sql.templates import render
from sqlminer.sql.types import Kind, kind_of

_MIN_ROWS = 50
_NEARLY_ALL = 0.9
_PROBE_ROWS = 100_000
_KEY_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|pk|sk|no|nr|num|number|rowid|index))$|[a-z](Id|ID|Key)$"
)


def is_nearly_unique(seen: ValueCounts) -> bool:
    return seen.known >= _MIN_ROWS and seen.distinct >= _NEARLY_ALL * seen.known


def sign_of_identifier(
    engine: Engine, data: Dataset, feature: Feature, seen: ValueCounts
) -> str | None:
    kind, source_rows = kind_of(feature.column_type), data.census.rows
    if not is_nearly_unique(seen):
        return None
    if kind is Kind.TEXT:
        where = "" if seen.rows >= source_rows / 2 else f" in a sample of {seen.rows:,} rows"
        return "an identifier or free text: nearly every value is different" + where
    if kind is not Kind.INTEGER or seen.distinct < seen.known:
        return None
    span = int(seen.groups[-1].high) - int(seen.groups[0].low)
    if _KEY_NAME.search(feature.column):
        sign = "an identifier: unique integers, named like a key"
    elif seen.known >= _NEARLY_ALL * seen.rows and span < 2 * source_rows:
        sign = "an identifier: unique, densely numbered integers"
    else:
        return None
    return None if seen.rows < data.rows and _often_repeats(engine, data, feature) else sign


def _often_repeats(engine: Engine, data: Dataset, feature: Feature) -> bool:
    """A sample of the rows can miss every repeat. A sample of the values has all of each one's rows."""
    value = data.training.inputs[feature.column]
    below = int(min(1.0, _PROBE_ROWS / data.rows) * 2**DRAW_BITS)
    shape = {"value": value, "bits": random_bits([value], DRAW_BITS), "below": below}
    known, distinct = engine.row(render("count_repeats", rows=data.training.query, **shape))
    return bool(distinct < _NEARLY_ALL * known)
