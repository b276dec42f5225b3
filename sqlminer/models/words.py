"""Splits text into the words that naive Bayes counts, the same way in training and scoring."""

from sqlminer.segmentation.model import WordModel
from sqlminer.segmentation.viterbi import with_words
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render

_WORD = r"[\p{L}\p{M}\p{N}]+"


def add_words(rows: Expr, texts: dict[str, Expr], segmenter: WordModel | None) -> Expr:
    """`rows` with a further column for each text: its lower-case runs of letters and digits."""
    if segmenter is None:
        words = [sql.alias(_runs(text), name) for name, text in texts.items()]
        return render("select", columns=[sql.star(), *words], query=rows) if texts else rows
    for name, text in texts.items():
        spaced = sql.call("array_to_string", sql.column(name), sql.text(" "))
        columns = [sql.star(without=[name]), sql.alias(_runs(spaced), name)]
        rows = render("select", columns=columns, query=with_words(segmenter, rows, text, name))
    return rows


def _runs(text: Expr) -> Expr:
    return sql.call("regexp_extract_all", sql.call("lower", text), sql.text(_WORD))
