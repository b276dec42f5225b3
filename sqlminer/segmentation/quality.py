"""Word precision, recall and F1 against sentences that are already segmented."""

from dataclasses import asdict, dataclass

from sqlminer.data.sources import Source
from sqlminer.engines.engine import Engine
from sqlminer.errors import DataError
from sqlminer.segmentation import units
from sqlminer.segmentation.model import WordModel
from sqlminer.segmentation.viterbi import with_words
from sqlminer.sql import expressions as sql
from sqlminer.sql.templates import render


@dataclass(frozen=True)
class WordQuality:
    """A word is correct when both of its ends are."""

    sentences: int
    words: int
    predicted_words: int
    correct_words: int

    @property
    def precision(self) -> float:
        return self.correct_words / self.predicted_words

    @property
    def recall(self) -> float:
        return self.correct_words / self.words

    @property
    def f1(self) -> float:
        return 2 * self.correct_words / (self.words + self.predicted_words)

    def to_dict(self) -> dict[str, object]:
        return asdict(self) | {"precision": self.precision, "recall": self.recall, "f1": self.f1}

    def __repr__(self) -> str:
        return (
            f"Word F1 {self.f1:.4f}, precision {self.precision:.4f}, recall {self.recall:.4f} "
            f"on {self.words:,} words in {self.sentences:,} sentences"
        )


def evaluate(engine: Engine, model: WordModel, source: Source, column: str) -> WordQuality:
    """Takes the spaces out, segments what is left, and compares."""
    text = units.spaced(units.text_column(engine, source, column, segmented=True))
    sentences = render("segmentation/sentences", rows=source.query, text=text)
    joined = sql.call("replace", sql.column("sentence"), sql.text(" "), sql.text(""))
    segmented = with_words(model, sentences, joined, "predicted")
    quality = WordQuality(*engine.row(render("segmentation/quality", segmented=segmented)))
    if not quality.sentences:
        raise DataError(f"{column!r} has no words in {source.label}. Give segmented sentences.")
    return quality
