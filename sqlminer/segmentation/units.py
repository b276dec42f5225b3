"""Reads text as units, which are never split: characters, numbers and runs of Latin letters.

A text's shape has one character for each unit, so that what is learned of 1998年 holds for 2024年.
"""

from sqlminer.data.sources import Source
from sqlminer.engines.engine import Engine
from sqlminer.errors import DataError
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import Kind

END = "\n"
"""Stands for both ends of a sentence. No word holds it, since it is whitespace."""
WHITESPACE = r"[\s\pZ\x0b\x1c-\x1f\x85]"

_DIGIT = r"\p{Nd}"
_POINT = r"[.\x{ff0e}\x{b7}]"
_NUMBER = rf"{_DIGIT}+(?:{_POINT}{_DIGIT}+)*"
_LATIN_RUN = rf"(?:{_NUMBER}|\p{{Latin}}\pM*)+"


def spaced(text: Expr) -> Expr:
    """With single spaces for all whitespace, and none at the ends."""
    return render("segmentation/spaced", text=text, whitespace=WHITESPACE + "+")


def units_of(text: Expr, latin_runs: bool) -> Expr:
    pattern = f"(?s){_LATIN_RUN if latin_runs else _NUMBER}|."
    return sql.call("regexp_extract_all", text, sql.text(pattern))


def shape_of(units: Expr, latin_runs: bool) -> Expr:
    return render("segmentation/shape", units=units, number=_NUMBER, latin_runs=latin_runs)


def text_column(engine: Engine, source: Source, name: str, *, segmented: bool = False) -> Expr:
    """A column as text. Sentences that are `segmented` may also be lists of words."""
    found = source.column(name, "the sentences" if segmented else "the text")
    value = sql.column(found.name)
    if segmented and found.type == "VARCHAR[]":
        return sql.call("array_to_string", value, sql.text(" "))
    if found.kind is not Kind.TEXT:
        # An empty column's type is an accident, as in a DataFrame of one row with a None.
        known = render("select", query=source.query, where=sql.negation(sql.is_null(value)))
        if engine.row(render("has_rows", rows=known))[0]:
            wanted = "text or a list of words" if segmented else "text"
            raise DataError(
                f"{found.name!r} is {found.type} in {source.label}, not {wanted}. "
                "Choose another column, or cast it in a SELECT."
            )
    return sql.cast(value, "VARCHAR")
