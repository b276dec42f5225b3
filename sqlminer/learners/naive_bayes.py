"""Naive Bayes: one set of counts, which also serves all the folds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sqlminer.counting.statistics import Floats
from sqlminer.data import budget
from sqlminer.data.bins import Bins, Categories, Ranges
from sqlminer.data.calendar_parts import without_restating_parts
from sqlminer.data.dataset import Dataset
from sqlminer.data.features import Feature
from sqlminer.data.profile import profile_features
from sqlminer.data.sampling import stratified
from sqlminer.data.target import refit_target, require_classes
from sqlminer.data.wild_values import ordinary_ranges
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import OptionError
from sqlminer.learners.bayes_counts import FoldSums, count_bins, count_moments, count_words
from sqlminer.learners.bayes_densities import fit_normal, prefers_bins
from sqlminer.learners.encoded_parts import MEASURED_ROWS
from sqlminer.learners.fitted import MEASURED_ON_A_SAMPLE, Fit
from sqlminer.learners.options import BayesOptions
from sqlminer.learners.tree_plan import binning_for
from sqlminer.metrics.scored import scored_groups
from sqlminer.models.bayes import Counts, Frequencies, NaiveBayes, Normal
from sqlminer.models.bayes_sql import bayes_scoring
from sqlminer.sql import expressions as sql
from sqlminer.sql.types import NUMBERS, Kind, kind_of

_RANGES = 16


def fit_naive_bayes(space: Workspace, data: Dataset, options: BayesOptions) -> Fit:
    counts = BayesCounts(space, data, options, folds=0)
    model, notes = counts.model(), list(counts.profile.notes)
    scoring = bayes_scoring(model, counts.sampled.inputs, "_")
    weight = counts.sample.row_weight(data)
    scored = scored_groups(
        scoring, data.target, counts.sampled.query, sql.number(1), weight, sql.double(0)
    )
    if not counts.pool.is_whole:
        counted = round(float(counts.pool.rates @ data.class_rows))
        notes.append(
            f"Estimated from a sample of about {counted:,} rows. sample='all' counts every row."
        )
    if not counts.sample.is_whole:
        notes.append(MEASURED_ON_A_SAMPLE)
    left_out, pilot = counts.profile.left_out, counts.profile.pilot
    return Fit(model, data.class_shares, left_out, notes, [], lambda: (scored, None), pilot=pilot)


def fit_bayes_folds(
    space: Workspace, data: Dataset, options: BayesOptions, folds: int
) -> Iterator[Fit]:
    """The model without each fold in turn. Bins and the vocabulary are shared."""
    counts = BayesCounts(space, data, options, folds)
    for fold in range(folds):
        model = counts.model([other for other in range(folds) if other != fold])
        shares = tuple(size / sum(model.class_sizes) for size in model.class_sizes)
        yield Fit(model, shares, counts.profile.left_out, [], [], None)


class BayesCounts:
    def __init__(self, space: Workspace, data: Dataset, options: BayesOptions, folds: int) -> None:
        require_classes(data.target, "naive_bayes", "Use algorithm='cart'")
        self._data, self._options = data, options
        texts = _text_features(data, options)
        # Folds may share only what was made without the target, so theirs is not stratified.
        plain = replace(data, candidates=[f for f in data.candidates if f not in texts])
        if folds:
            plain = replace(plain, class_rows=np.array([data.rows]))
        self.pool = stratified(plain.class_rows, _rows_to_count(data, options))
        counted = self.pool.take(space, plain)
        self.sample = self.pool.thinned(plain.class_rows, data.rows_to_measure(MEASURED_ROWS))
        self.sampled = self.sample.take(space, plain, counted)
        data = data.with_training(counted)
        features = without_restating_parts(space.engine, self.sampled, plain.candidates)
        profile = profile_features(
            space,
            replace(plain, candidates=features),
            self.sampled,
            binning_for(data, options, _RANGES),
        )

        space.engine.progress.step("Counting")
        self._numbers = [
            b for b in profile.bins if isinstance(b, Ranges) and _may_be_normal(b, options)
        ]
        # With exact, every distinct value would be a bin, and too few rows would share one.
        always_normal = self._numbers if options.numbers == "gaussian" or options.exact else []
        # Where there is a choice, a wild value spoils the density, and so the bins are chosen.
        ordinary = ordinary_ranges(space.engine, counted, always_normal)
        notes = [
            each.described(feature.column) + " Its densities are estimated without them."
            for feature, each in ordinary.items()
        ]
        self.profile = replace(profile, notes=profile.notes + notes)
        self._moments = count_moments(space, data, self._numbers, ordinary, folds)
        untabled = {each.feature for each in always_normal}
        tabled = [each for each in profile.bins if each.feature not in untabled]
        self._tables = dict(zip(tabled, count_bins(space, data, tabled, folds), strict=True))
        self._words = [
            (text, *count_words(space, data, text, options.segmenter, options.max_words, folds))
            for text in texts
        ]

    def _totals(self, sums: FoldSums, folds: Sequence[int] | None) -> Floats:
        return np.asarray(sums.of(folds) / self.pool.rates[:, None])

    def model(self, folds: Sequence[int] | None = None) -> NaiveBayes:
        """Of the rows in these folds, or of all."""
        moments = self._totals(self._moments, folds)
        present = moments[:, 0] > 0
        tables = {bins: self._totals(sums, folds)[present] for bins, sums in self._tables.items()}
        terms: list[Frequencies | Normal | None] = []
        for index, bins in enumerate(self._numbers):
            own = moments[present, 3 * index + 1 : 3 * index + 4].T
            normal = fit_normal(bins.feature, bins.centre, *own)
            if bins not in tables or not prefers_bins(
                normal, bins, tables[bins][:, 1:], self._options.smoothing
            ):
                terms.append(normal)
                tables.pop(bins, None)
        terms += [_frequencies(bins, by_code) for bins, by_code in tables.items()]
        for text, vocabulary, sums in self._words:
            values, counts = _seen(vocabulary, self._totals(sums, folds)[present])
            terms.append(Frequencies(text, counts, values, of_words=True))
        order = {feature: place for place, feature in enumerate(self._data.candidates)}
        return NaiveBayes(
            target=refit_target(self._data.target, moments[:, 0].tolist(), self._options),
            class_sizes=tuple(moments[present, 0].tolist()),
            smoothing=self._options.smoothing,
            terms=tuple(sorted(filter(None, terms), key=lambda term: order[term.feature])),
            segmenter=self._options.segmenter,
        )


def _rows_to_count(data: Dataset, options: BayesOptions) -> int:
    """Frequencies and means have settled by a few million rows. Rare words have not."""
    return options.sample_rows(data.rows, data.rows if options.text else budget.BAYES_ROWS)


def _text_features(data: Dataset, options: BayesOptions) -> list[Feature]:
    names = data.source.named(options.text, "in text")
    texts = [f for f in data.candidates if f.column in names and kind_of(f.type) is Kind.TEXT]
    if others := names - {feature.column for feature in texts}:
        raise OptionError(
            f"text names {min(others)!r}, which is not a text column among the features."
        )
    return texts


def _may_be_normal(bins: Ranges, options: BayesOptions) -> bool:
    """Dates and their parts are always binned: a bell curve over months means nothing."""
    return options.numbers != "binned" and kind_of(bins.feature.column_type) in NUMBERS


def _frequencies(bins: Bins, by_code: Floats) -> Frequencies:
    if isinstance(bins, Categories):
        values, counts = _seen(list(bins.values), by_code[:, 1:-1])
        others = tuple(by_code[:, -1].tolist()) if by_code[:, -1].any() else ()
        return Frequencies(bins.feature, counts, values, others=others)
    return Frequencies(bins.feature, tuple(map(tuple, by_code[:, 1:].tolist())), edges=bins.edges)


def _seen(values: list[str], counts: Floats) -> tuple[tuple[str, ...], Counts]:
    """Without the values that only the held-out fold has."""
    seen = np.flatnonzero(counts.any(axis=0))
    return tuple(values[i] for i in seen), tuple(map(tuple, counts[:, seen].tolist()))
