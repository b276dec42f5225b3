"""A fitted naive Bayes model: class priors, and one term of evidence for each feature."""

import math
from collections import defaultdict

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from sqlminer.data.features import Feature
from sqlminer.data.target import Target
from sqlminer.models.importance import largest_first
from sqlminer.segmentation.model import WordModel

Counts = tuple[tuple[float, ...], ...]


class Frequencies(Struct, frozen=True, tag="frequencies", omit_defaults=True):
    """Counts by class of categories, of the ranges between `edges`, or of words."""

    feature: Feature
    counts: Counts
    values: tuple[str, ...] = ()
    edges: tuple[str, ...] = ()
    others: tuple[float, ...] = ()
    """By class, the count of the values that were too rare to keep."""
    of_words: bool = False

    def likelihoods(self, smoothing: float) -> NDArray[np.float64]:
        """P(value | class), by class and value. A class with no known value is taken as uniform."""
        counts = np.array(self.counts).reshape(len(self.counts), -1) + smoothing
        totals = counts.sum(axis=1) + (np.array(self.others) + smoothing if self.others else 0)
        shares = np.full_like(counts, 1 / max(counts.shape[1], 1))
        np.divide(counts, totals[:, None], out=shares, where=totals[:, None] > 0)
        return np.asarray(shares)


class Normal(Struct, frozen=True, tag="normal"):
    """A normal density for each class."""

    feature: Feature
    means: tuple[float, ...]
    deviations: tuple[float, ...]
    overall_deviation: float


class NaiveBayes(Struct, frozen=True, tag="naive_bayes", omit_defaults=True):
    target: Target
    class_sizes: tuple[float, ...]
    """Rows of each class. Here and in the terms, a weighted row counts 1 on average."""
    smoothing: float
    terms: tuple[Frequencies | Normal, ...]
    segmenter: WordModel | None = None

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(term.feature for term in self.terms)

    @property
    def used_features(self) -> list[Feature]:
        return list(self.features)

    @property
    def priors(self) -> list[float]:
        weights = np.multiply(self.class_sizes, self.target.class_weights)
        return [float(share) for share in weights / weights.sum()]

    @property
    def size(self) -> int:
        """How many numbers it has learned."""
        widths = (2 if isinstance(term, Normal) else len(term.counts[0]) for term in self.terms)
        return len(self.class_sizes) * (1 + sum(widths))

    def importance(self) -> dict[str, float]:
        """The share of the classes' entropy that each source column removes on its own."""
        shares = np.array(self.class_sizes) / sum(self.class_sizes)
        entropy = float(-(shares * np.log(shares)).sum())
        removed: dict[str, float] = defaultdict(float)
        for term in self.terms:
            if isinstance(term, Normal):
                information = math.log(term.overall_deviation) - shares @ np.log(term.deviations)
            else:
                information = _information(np.array(term.counts)) / sum(self.class_sizes)
            share = min(max(float(information), 0.0) / entropy, 1.0) if entropy else 0.0
            removed[term.feature.column] = max(removed[term.feature.column], share)
        return largest_first(removed)


def _information(counts: NDArray[np.float64]) -> float:
    """The mutual information of a table of counts, times their sum."""
    classes, values = np.nonzero(counts)
    cells = counts[classes, values]
    expected = counts.sum(axis=1)[classes] * counts.sum(axis=0)[values] / (counts.sum() or 1.0)
    return float(cells @ np.log(cells / expected))
