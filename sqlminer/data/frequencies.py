"""Recognises a GROUP BY table whose weights count rows, and turns it back into those rows.

A count of 1,000 is as much evidence as 1,000 rows, which samples and folds must deal apart. A weight
of 1,000 on an ordinary row is the evidence of one row. Only the data can tell which it is.
"""

from dataclasses import dataclass, replace

from sqlminer.data.labelled import Labelled, label_rows
from sqlminer.data.roles import Roles, comparable
from sqlminer.data.sources import Source
from sqlminer.engines.engine import Engine
from sqlminer.engines.workspace import Workspace
from sqlminer.sql import expressions as sql
from sqlminer.sql.arithmetic import DRAW_BITS, random_bits
from sqlminer.sql.templates import render
from sqlminer.sql.types import Kind

_PROBE_ROWS = 100_000
_MOST_COPIES = 1_000_000
_LEAST_SHARED_WEIGHT = 0.1
# Where chance would give this many identical pairs, under 1% of ordinary tables have none.
_TELLING_PAIRS = 5
_TELLING_PAIRS_PER_ROW = 1 / 8  # a table of a few rows cannot show more


@dataclass(frozen=True)
class Expansion:
    rows: Labelled
    note: str


def expand_counts(
    space: Workspace, source: Source, roles: Roles, rows: Labelled, count: int
) -> Expansion | None:
    """The rows that these `count` usable rows stand for, or None if their weights are no counts."""
    if roles.weight is None:
        return None
    engine = space.engine
    are_whole, total = engine.row(render("whole_weights", rows=rows.query))
    if not are_whole or not any(
        _is_grouped(engine, each, count) for each in _groupings(source, roles, rows)
    ):
        return None
    share = min(1.0, _MOST_COPIES / total)
    others = [column for column in rows.columns if column != sql.column("w")]
    counted = space.store(render("count_copies", rows=rows.query, columns=others, share=share))
    copies = render("number_duplicates", groups=counted, columns=rows.columns)
    table = space.store(render("select", columns=rows.columns, query=copies))
    note = f"{roles.weight.name} is taken as a count: {count:,} rows stand for {total:,.0f}."
    if share < 1:
        note += f" They were learned from as {space.rows_in(table):,} weighted rows."
    return Expansion(replace(rows, query=render("select", table=table)), note)


def _groupings(source: Source, roles: Roles, rows: Labelled) -> list[Labelled]:
    """The table may have been grouped by the features, or by columns that are left out too."""
    values = {
        column.name: comparable(sql.column(column.name), column.type)
        for column in source.columns
        if column.name not in roles.target_columns
        and column != roles.weight
        and column.kind is not Kind.OTHER
    }
    if values.keys() <= rows.inputs.keys():
        return [rows]
    return [rows, label_rows(source, values, roles.target, roles.weight).usable()]


def _is_grouped(engine: Engine, rows: Labelled, count: int) -> bool:
    """Many rows share their features, and yet none shares its label too, as some would by chance."""
    features = [rows.inputs[name] for name in sorted(rows.inputs)]
    cell = random_bits([*features, sql.number(0)], DRAW_BITS)
    below = int(min(1.0, _PROBE_ROWS / count) * 2**DRAW_BITS)
    found = engine.row(render("shared_features", rows=rows.query, cell=cell, below=below))
    sampled, identical, same_features, same_label, shared_weight = (float(n or 0) for n in found)
    if identical or shared_weight < _LEAST_SHARED_WEIGHT:
        return False
    by_chance = same_features * same_label / (sampled * (sampled - 1) / 2)
    return by_chance >= min(_TELLING_PAIRS, _TELLING_PAIRS_PER_ROW * sampled)
