"""The sums that naive Bayes needs, by fold, so that a fold's training sums need no further scan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sqlminer.counting.kernel import Kernel
from sqlminer.counting.statistics import Floats, Integers, statistics_for
from sqlminer.data.bins import Bins, Ranges
from sqlminer.data.dataset import Dataset
from sqlminer.data.features import Feature
from sqlminer.data.labelled import LARGEST_NUMBER
from sqlminer.data.sampling import Sample
from sqlminer.data.staging import stage
from sqlminer.data.wild_values import OrdinaryRange
from sqlminer.engines.workspace import Workspace
from sqlminer.models.words import add_words
from sqlminer.segmentation.model import WordModel
from sqlminer.sql import expressions as sql
from sqlminer.sql.arithmetic import flushed
from sqlminer.sql.dialects import POSTGRES, active
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import may_be_nan


@dataclass(frozen=True)
class FoldSums:
    """A table of classes by columns, held as each fold's nonzero part of it."""

    shape: tuple[int, int]
    folds: Integers
    places: Integers
    values: Floats

    def of(self, folds: Sequence[int] | None) -> Floats:
        kept = slice(None) if folds is None else np.isin(self.folds, folds)
        size = self.shape[0] * self.shape[1]
        return (
            np.bincount(self.places[kept], self.values[kept], size)
            .astype(float)
            .reshape(self.shape)
        )


def count_bins(space: Workspace, data: Dataset, bins: list[Bins], folds: int) -> Iterator[FoldSums]:
    """For each feature, the weights by class and code."""
    if not bins:
        return
    statistics = statistics_for(data, Sample(np.ones(len(data.class_rows))))
    staged = stage(space, data.training, bins, statistics.columns | {"fold": _fold(folds)})
    level = Kernel(space, staged, statistics).count_folds(folds or 1)
    own = statistics.totals(level.sums) / statistics.emphasis[:, None] / data.mean_weight
    labels, entries = np.nonzero(own)
    entry_folds, bin_numbers = np.divmod(level.keys[entries], level.bins)
    for start, each in zip(level.offsets, bins, strict=False):
        codes = bin_numbers - start
        mine = (codes >= 0) & (codes < each.size)
        places = labels[mine] * each.size + codes[mine]
        yield FoldSums((len(own), each.size), entry_folds[mine], places, own[labels, entries][mine])


def count_moments(
    space: Workspace,
    data: Dataset,
    numbers: list[Ranges],
    ordinary: dict[Feature, OrdinaryRange],
    folds: int,
) -> FoldSums:
    """By class: its weight, then each number's known weight, sum and sum of squares.

    Values that are infinite, or outside a number's `ordinary` range, count as unknown.
    """

    def deviation(bins: Ranges, guarded: bool) -> Expr:
        value = data.training.inputs[bins.feature.column]
        distance = flushed(sql.minus(sql.cast(value, "DOUBLE"), sql.double(bins.centre)))
        if bins.feature in ordinary:
            is_wild = ordinary[bins.feature].excludes(sql.cast(value, "DOUBLE"))
            return sql.case([(is_wild, sql.null())], distance)
        if not guarded or not may_be_nan(bins.feature.type):
            return distance
        return sql.case(
            [(sql.greater(sql.double(LARGEST_NUMBER), sql.call("abs", value)), distance)]
        )

    weight = _weight(data) if data.training.weighted else None
    # Guarding against NaN and infinity costs as much as the sums, so it is done only if they show.
    # In PostgreSQL they would show as an error.
    for guarded in (True,) if active() is POSTGRES else (False, True):
        deviations = [deviation(bins, guarded) for bins in numbers]
        shape = {"deviations": deviations, "weight": weight}
        rows = space.engine.rows(render("bayes/moments", **shape, **_grouping(data, folds)))
        found = np.array([[value or 0 for value in row] for row in rows], dtype=float)
        if (np.abs(found) < 1e200).all():
            break
    (row_folds, labels), sums = found[:, :2].T.astype(int), found[:, 2:]
    width = sums.shape[1]
    places = (labels[:, None] * width + np.arange(width)).ravel()
    return FoldSums((len(data.class_rows), width), row_folds.repeat(width), places, sums.ravel())


def count_words(
    space: Workspace,
    data: Dataset,
    text: Feature,
    segmenter: WordModel | None,
    most: int,
    folds: int,
) -> tuple[list[str], FoldSums]:
    """The vocabulary, and the weights by class and word."""
    rows = add_words(data.training.query, {"words": data.training.inputs[text.column]}, segmenter)
    grouping = _grouping(data, folds) | {"rows": rows}
    found = space.engine.arrays(
        render("bayes/word_counts", weight=_weight(data), most=most, **grouping)
    )
    vocabulary, columns = np.unique(found["word"], return_inverse=True)
    places = found["label"].astype(int) * len(vocabulary) + columns
    shape = len(data.class_rows), len(vocabulary)
    return vocabulary.tolist(), FoldSums(shape, found["fold"], places, found["weight"])


def _fold(folds: int) -> Expr:
    return sql.column("fold") if folds else sql.number(0)


def _weight(data: Dataset) -> Expr:
    scale = sql.double(1 / data.mean_weight)
    return sql.times(sql.column("w"), scale) if data.training.weighted else scale


def _grouping(data: Dataset, folds: int) -> dict[str, Expr]:
    label = data.target.class_index(sql.column("y"))
    return {"rows": data.training.query, "fold": _fold(folds), "label": label}
