"""A Markov model of words: where its tables are, and the few numbers that go with them.

Every weight is a negative log probability in thousandths, so that sums are exact on any number of
threads. A sentence's cost is the sum of the weights of its words, pairs and triples.
"""

import msgspec

from sqlminer.engines.relations import TEMPORARY
from sqlminer.sql.expressions import Expr, qualified

WEIGHT_SCALE = 1000
LONGEST_UNKNOWN = 4
"""In units: a character, a number or a run of Latin letters."""
TEMPORARY_STEM = "sqlminer_segmenter_"
GRAMS = ("words", "pairs", "triples")


class WordModel(msgspec.Struct, frozen=True, kw_only=True):
    name: str | None
    version: int | None
    order: int
    schema: tuple[str, ...]
    """With a catalog only where the engine demands one, so that the file can be renamed."""
    stem: str
    """How the names of its tables start."""
    latin_runs: bool
    """Whether a run of Latin letters is one unit. Not so for a language written in them."""
    sentences: int
    words: int
    vocabulary: int
    longest: int
    """The units in the longest known word."""
    unknown_weights: tuple[int, ...]
    """Of meeting a new word of 1, 2, ... units."""
    unseen_weights: tuple[int, ...]
    """Of a new character that is a word alone, or is first, inside or last in one."""

    @property
    def is_temporary(self) -> bool:
        """An unnamed model's tables go with the connection."""
        return self.schema == TEMPORARY

    @property
    def tables(self) -> dict[str, Expr]:
        return table_names(self.schema, self.stem, self.order)


def table_names(schema: tuple[str, ...], stem: str, order: int) -> dict[str, Expr]:
    return {part: qualified(*schema, f"{stem}_{part}") for part in ("characters", *GRAMS[:order])}
