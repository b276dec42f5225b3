"""Turns columns into rows, so that one short statement serves any number of them."""

from collections.abc import Mapping, Sequence

from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render


def unpivoted(rows: Expr, kept: Sequence[Expr], lists: Mapping[str, Sequence[Expr]]) -> Expr:
    """A row for each place in these equally long lists, with the columns in `kept`."""
    arrays = {name: sql.array(items) for name, items in lists.items()}
    return render("unpivot", rows=rows, kept=kept, arrays=arrays, zipped=sql.zipped)
