"""The SELECT that splits a text into its most probable words.

A path is one HUGEINT: its cost in the high bits, and below them a bit for each unit that ends a
word. So `+` extends a path and `min` keeps the best, with ties settled and nothing to trace back.

That caps a path's length, so a long text is read in overlapping windows, and each decides only the
cuts away from its edges. Work is linear in the text, and the recursion is never deeper than a window.
"""

from hashlib import sha256

from sqlminer.segmentation import units
from sqlminer.segmentation.model import WordModel
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render

WINDOW = 100
"""Leaves 27 bits for the cost, which is over 1,000 nats for each unit."""
MARGIN = 16


def with_words(model: WordModel, rows: Expr, text: Expr, output: str) -> Expr:
    """Every column of `rows`, in the same order of rows, plus the words of `text` as `output`.

    `text` is an expression over the columns of `rows`, which is read once. NULL gives NULL. The
    caller sees to it that `rows` has no column named `output`.
    """
    # The columns of `rows` are not known here, but no query holds a digest of itself.
    digest = sha256(sql.to_text(rows).encode()).hexdigest()[:10]
    source, row, line = (sql.identifier(f"_{name}_{digest}") for name in ("source", "row", "text"))
    search = render(
        "segmentation/viterbi",
        model=model,
        tables=_readable_tables(model),
        source=source,
        row=row,
        units=units.units_of(sql.call("concat", line, sql.text(units.END)), model.latin_runs),
        line=line,
        shape=units.shape_of(sql.column("units"), model.latin_runs),
        window=WINDOW,
        margin=MARGIN,
        stride=WINDOW - 2 * MARGIN,
    )
    return render(
        "segmentation/with_words",
        rows=rows,
        text=units.spaced(text),
        output=output,
        source=source,
        row=row,
        line=line,
        search=search,
    )


def _readable_tables(model: WordModel) -> dict[str, Expr]:
    """A view drops its own catalog from names, which leaves a schema of that name ambiguous."""
    if len(model.schema) == 1 or model.is_temporary:
        return model.tables
    return {
        part: sql.call("query_table", sql.text(sql.to_text(table)))
        for part, table in model.tables.items()
    }
