"""Counts the words, pairs and triples of segmented sentences, and turns the counts into weights.

Smoothing is interpolated absolute discounting. What the known words give up goes to new ones, which
are spelled as the known ones are: by length, and by each character's place in the word.
"""

import math
from dataclasses import dataclass
from uuid import uuid4

from sqlminer.data.sources import Source
from sqlminer.engines.relations import TEMPORARY
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import DataError, OptionError
from sqlminer.segmentation import units
from sqlminer.segmentation.model import (
    GRAMS,
    LONGEST_UNKNOWN,
    TEMPORARY_STEM,
    WEIGHT_SCALE,
    WordModel,
    table_names,
)
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render

DISCOUNT = 0.75
PSEUDOCOUNT = 0.5
"""Added to the count of each length and each character in spelling a new word."""
# A small corpus shows few of the characters that there are.
_SMALLEST_ALPHABET = 100


@dataclass(frozen=True)
class Counts:
    """A corpus, counted into a scratch table."""

    table: Expr
    order: int
    latin_runs: bool


@dataclass(frozen=True)
class Home:
    """What a model is called, and where its tables go."""

    name: str | None
    version: int | None
    schema: tuple[str, ...]
    stem: str


def temporary_home() -> Home:
    return Home(None, None, TEMPORARY, TEMPORARY_STEM + uuid4().hex[:12])


def count_grams(space: Workspace, source: Source, column: str, order: int) -> Counts:
    if type(order) is not int or not 1 <= order <= len(GRAMS):
        raise OptionError(f"order={order!r} is not valid. Give 1, 2 or 3.")
    text = units.spaced(units.text_column(space.engine, source, column, segmented=True))
    sentences = space.store(_render("sentences", rows=source.query, text=text))
    if not space.rows_in(sentences):
        raise DataError(f"{column!r} has no words in {source.label}. Give segmented sentences.")
    has_spaces, latin_runs = space.engine.row(_render("survey", sentences=sentences))
    if not has_spaces:
        raise DataError(
            f"No row of {column!r} in {source.label} has two words. Give sentences with "
            "whitespace between their words, or lists of words."
        )
    shape = units.shape_of(units.units_of(sql.column("sentence"), latin_runs), latin_runs)
    grams = _render("count", sentences=sentences, shape=shape, order=order, end=units.END)
    counts = Counts(space.store(grams), order, latin_runs)
    space.drop(sentences)
    return counts


def write_model(space: Workspace, counts: Counts, home: Home) -> WordModel:
    """Creates the model's tables, all or none."""
    engine = space.engine
    tables = table_names(home.schema, home.stem, counts.order)
    create = "create_scratch" if home.schema == TEMPORARY else "publish"

    def write(part: str, template: str, **values: object) -> None:
        query = _render(template, tables=tables, scale=WEIGHT_SCALE, **values)
        engine.run(render(create, table=tables[part], name=tables[part], view=False, query=query))

    smoothing = {"counts": counts.table, "order": counts.order, "discount": DISCOUNT}
    with engine.transaction():
        write("words", "words", end=units.END, **smoothing)
        for size in range(2, counts.order + 1):
            write(GRAMS[size - 1], "grams", size=size, **smoothing)
        sentences, words, vocabulary, longest, alphabet, lengths, places = engine.row(
            _render("totals", tables=tables, longest_unknown=LONGEST_UNKNOWN)
        )
        totals = [n + PSEUDOCOUNT * max(alphabet + 1, _SMALLEST_ALPHABET) for n in places]
        write("characters", "characters", pseudocount=PSEUDOCOUNT, totals=totals)
    new_word = DISCOUNT * (vocabulary + 1) / (words + sentences)
    spellings = vocabulary + PSEUDOCOUNT * LONGEST_UNKNOWN
    return WordModel(
        name=home.name,
        version=home.version,
        order=counts.order,
        schema=home.schema,
        stem=home.stem,
        latin_runs=counts.latin_runs,
        sentences=sentences,
        words=words,
        vocabulary=vocabulary,
        longest=longest,
        unknown_weights=tuple(_weight(new_word * (n + PSEUDOCOUNT) / spellings) for n in lengths),
        unseen_weights=tuple(_weight(PSEUDOCOUNT / total) for total in totals),
    )


def _weight(probability: float) -> int:
    return round(-WEIGHT_SCALE * math.log(probability))


def _render(template: str, **values: object) -> Expr:
    return render("segmentation/" + template, **values)
