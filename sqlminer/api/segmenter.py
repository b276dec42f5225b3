"""The handle on a word segmenter, and the warehouse's calls that make and find one."""

from __future__ import annotations

import dataclasses
import os
from typing import TYPE_CHECKING, overload

from sqlminer.api.on_engine import OnEngine
from sqlminer.catalog.segmenters import Segmenters
from sqlminer.data.files import is_file_name
from sqlminer.data.sources import Source, SourceLike, open_source
from sqlminer.deploy.objects import drop_segmenter, publish_as, segmenter_maker
from sqlminer.deploy.score_files import write_file
from sqlminer.engines.engine import Engine
from sqlminer.engines.workspace import Workspace, workspace
from sqlminer.errors import CatalogError, DataError, OptionError
from sqlminer.segmentation.model import WordModel
from sqlminer.segmentation.quality import WordQuality, evaluate
from sqlminer.segmentation.training import count_grams, temporary_home, write_model
from sqlminer.segmentation.units import text_column
from sqlminer.segmentation.viterbi import with_words
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import check_dialect
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render

if TYPE_CHECKING:
    import pandas as pd


class Segmenter:
    """Wherever text is split, `output` names the new column, a list of words."""

    def __init__(self, engine: Engine, word_model: WordModel) -> None:
        self._engine = engine
        self._maker = segmenter_maker(word_model)
        self.word_model = word_model
        self.name = word_model.name
        self.version = word_model.version
        self.order = word_model.order

    def __repr__(self) -> str:
        model = self.word_model
        title = f"Segmenter {self.name}, version {self.version}" if self.name else "Segmenter"
        return (
            f"{title}: order {self.order}, from {model.words:,} words "
            f"({model.vocabulary:,} distinct) in {model.sentences:,} sentences"
        )

    def to_dict(self) -> dict[str, object]:
        """The summary as plain data."""
        facts = ("name", "version", "order", "sentences", "words", "vocabulary")
        return {fact: getattr(self.word_model, fact) for fact in facts}

    @overload
    def segment(self, source: SourceLike, column: str, *, output: str = ...) -> pd.DataFrame: ...

    @overload
    def segment(
        self,
        source: SourceLike,
        column: str,
        *,
        into: str | os.PathLike[str],
        replace: bool = ...,
        output: str = ...,
    ) -> int: ...

    def segment(
        self,
        source: SourceLike,
        column: str,
        *,
        into: str | os.PathLike[str] | None = None,
        replace: bool = False,
        output: str = "words",
    ) -> pd.DataFrame | int:
        """Fetches the rows with their words, or writes them to a table or file and counts them."""
        engine = self._engine
        with workspace(engine, "Segmenting") as space:
            opened = self._open(space, source, column)
            query = self._query(opened, column, output)
            if isinstance(into, str) and not is_file_name(into):
                return publish_as(
                    engine, self._maker, into, query, opened, view=False, replace=replace
                )
            if into is not None:
                return write_file(engine, os.fspath(into), query, opened, replace=replace)
            frame = engine.frame(query, in_order=True)  # order ties it to a DataFrame's index
        # The engine hands over arrays, which do not compare or test as lists do.
        arrays = frame[output].astype(object)
        frame[output] = (
            arrays.map(list, na_action="ignore").astype(object).where(arrays.notna(), None)
        )
        return frame if isinstance(source, str | os.PathLike) else frame.set_axis(source.index)

    def create_view(
        self,
        source: SourceLike,
        column: str,
        name: str,
        *,
        replace: bool = False,
        output: str = "words",
    ) -> None:
        with workspace(self._engine, "Creating the view") as space:
            opened = self._open(space, source, column).pinned()
            # Listed, so that a column added to the source later cannot shadow the output.
            listed = [sql.column(each.name) for each in opened.columns]
            rows = render("select", columns=listed, query=opened.query)
            query = self._query(dataclasses.replace(opened, query=rows), column, output)
            publish_as(self._engine, self._maker, name, query, opened, view=True, replace=replace)

    def to_sql(
        self, source: SourceLike, column: str, dialect: str = "duckdb", *, output: str = "words"
    ) -> str:
        """One SELECT that segments the source. It reads the segmenter's tables."""
        check_dialect(dialect)
        if not isinstance(source, str | os.PathLike):
            raise OptionError("SQL cannot name a DataFrame. Give a table, a SELECT or a file.")
        with workspace(self._engine, "Writing SQL") as space:
            return sql.to_text(self._query(self._open(space, source, column), column, output))

    def evaluate(self, source: SourceLike, column: str) -> WordQuality:
        """Word precision, recall and F1 on sentences that are segmented as in training."""
        with workspace(self._engine, "Evaluating") as space:
            opened = self._open(space, source, column)
            return evaluate(self._engine, self.word_model, opened, column)

    def _open(self, space: Workspace, source: SourceLike, column: str) -> Source:
        model = self.word_model
        if not self._engine.relations().find((*model.schema, model.stem + "_words")):
            raise CatalogError("This segmenter's tables have been dropped. Train it again.")
        return _open_text(space, source, column)

    def _query(self, source: Source, column: str, output: str) -> Expr:
        if not isinstance(output, str) or not output:
            raise OptionError(f"output={output!r} is not valid. Give a name for the new column.")
        text = text_column(self._engine, source, column)
        if clashes := [each.name for each in source.columns if each.name.lower() == output.lower()]:
            raise DataError(
                f"{source.label} already has a column {clashes[0]!r}, which is also the output. "
                "Name the output with output='tokens'."
            )
        query = with_words(self.word_model, source.query, text, output)
        return render("with_header", header=sql.verbatim(self._maker.comment), query=query)


class SegmenterCalls(OnEngine):
    def train_segmenter(
        self, source: SourceLike, column: str, *, order: int = 2, name: str | None = None
    ) -> Segmenter:
        """Learns from sentences whose words are separated by whitespace, or are lists.

        With a `name` it is stored, as that name's next version. Without one, it lasts as long as
        the connection.
        """
        segmenters = Segmenters(self._engine)
        if name is not None:
            segmenters.check_can_store(name)
        with workspace(self._engine, "Counting words") as space:
            counts = count_grams(space, _open_text(space, source, column), column, order)
            if name is None:
                return Segmenter(self._engine, write_model(space, counts, temporary_home()))
            return Segmenter(self._engine, segmenters.add(space, name, counts))

    def segmenter(self, name: str, version: int | None = None) -> Segmenter:
        """A stored segmenter: its newest version, unless another is asked for."""
        return Segmenter(self._engine, Segmenters(self._engine).load(name, version))

    def segmenters(self, *, all_versions: bool = False) -> pd.DataFrame:
        return self._engine.frame(Segmenters(self._engine).listing(all_versions=all_versions))

    def drop_segmenter(self, name: str) -> list[str]:
        """Drops all its versions and its views, whose names it returns. Segmented tables stay."""
        return drop_segmenter(self._engine, name)


def _open_text(space: Workspace, source: SourceLike, column: str) -> Source:
    if not isinstance(column, str):
        raise OptionError(f"column={column!r} is not valid. Give the name of one column.")
    return open_source(space, source, {column: "VARCHAR"})  # a CSV column of digits is text too
