"""The small tables that the kernel's statements look things up in."""

import json
from collections.abc import Iterable, Sequence

from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import SPARK, active
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render


def lookup_table(names: Sequence[str], rows: Sequence[Sequence[int]]) -> Expr:
    """A table to join on its first column. For Spark, a list of the rows for each such number."""
    if active() is not SPARK:
        return sql.integer_table(names, rows)
    lists: list[list[dict[str, int]]] = [[] for _ in range(max(row[0] for row in rows) + 1)]
    for row in rows:
        lists[row[0]].append(dict(zip(names[1:], map(int, row[1:]), strict=True)))
    return render("lists_by_number", names=names[1:], json=json.dumps(lists, separators=(",", ":")))


def code_in(words: Iterable[int]) -> Expr:
    """A staged row's code for the feature that the columns word, shift and mask point to.

    The word -1 is that of no feature.
    """
    arms = [(sql.number(word), sql.column("word_" + str(word))) for word in words]
    word = sql.switch(sql.column("word"), [*arms, (sql.number(-1), sql.number(0))])
    return sql.bit_and(sql.shift_right(word, sql.column("shift")), sql.column("mask"))
