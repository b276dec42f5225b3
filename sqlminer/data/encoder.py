"""Fits the numeric encoding on training rows, and gives those rows in encoded form."""

import math
from dataclasses import dataclass, replace
from itertools import accumulate

import msgspec
import numpy as np

from sqlminer.data.bins import Bins, Categories, Ranges
from sqlminer.data.calendar_parts import CYCLE_SECONDS, without_restating_parts
from sqlminer.data.dataset import Dataset
from sqlminer.data.encoding import Encoding, OneHot, Scaled, category_code
from sqlminer.data.features import Feature
from sqlminer.data.labelled import LARGEST_NUMBER, Labelled
from sqlminer.data.profile import Binning, Profile, profile_features
from sqlminer.data.sampling import Sample, stratified
from sqlminer.data.units import significant
from sqlminer.data.wild_values import OrdinaryRange, number_of, ordinary_ranges
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import DataError
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import NUMBERS, kind_of
from sqlminer.sql.unpivoting import unpivoted

MAX_SLOTS = 20_000
_CATEGORIES = 255
_RANGES = 16  # enough to show where the middle of a number lies
_MEASURED_CELLS, _LEAST_ROWS = 10_000_000, 5_000
_SMALLEST_DEVIATION = 1e-140


@dataclass(frozen=True)
class Encoder:
    data: Dataset
    encoding: Encoding
    profile: Profile
    sample: Sample
    sampled: Labelled
    """The rows that the encoding was fitted on."""

    def encoded(self, rows: Labelled, sample: Sample | None, label: Expr | None = None) -> Expr:
        """Adds to the encoded columns `label` (the class's index, by default) and `weight`.

        `sample` is the one that `rows` were drawn by, if any.
        """
        target = self.data.target
        index = target.class_index(sql.column("y")) if target.classes else sql.number(0)
        weight = _row_weight(self.data, sample)
        if set(target.class_weights) - {1.0}:
            by_class = sql.look_up(target.class_weights, "DOUBLE", sql.plus(index, sql.number(1)))
            weight = sql.times(weight, by_class)
        columns = self.encoding.columns(rows.inputs) | {
            "label": label or index,
            "weight": weight,
            "draw": sql.column("draw"),
        }
        if rows.grouped:
            columns["g"] = sql.column("g")
        named = [sql.alias(value, name) for name, value in columns.items()]
        return render("select", columns=named, query=rows.query)


def rows_to_encode(data: Dataset, usual: int) -> int:
    """Means and deviations need no more rows for being many."""
    return min(usual, max(_MEASURED_CELLS // max(len(data.candidates), 1), _LEAST_ROWS))


def fit_encoder(
    space: Workspace, data: Dataset, rows: int, categories: int | None, *, is_linear: bool = False
) -> Encoder:
    """Looks at about `rows` rows, and keeps at most `categories` values of a column.

    A linear model keeps every calendar part, as its only way to follow a curve of the date.
    Least squares also keeps heavy tails, and far values whose targets are far out too, since those
    rows may lie on its line.
    """
    sample = stratified(data.class_rows, rows)
    sampled = sample.take(space, data)
    features = [_as_encoded(feature) for feature in data.candidates]
    if not is_linear:
        features = without_restating_parts(space.engine, sampled, features)
    data = replace(data, candidates=features)
    profile = profile_features(space, data, sampled, Binning(_RANGES, categories or _CATEGORIES))
    slots = sum(each.size if isinstance(each, Categories) else 1 for each in profile.bins)
    if slots > MAX_SLOTS:
        raise DataError(
            f"The columns would be encoded as {slots:,} numbers, and the limit is {MAX_SLOTS:,}. "
            "Lower max_bins, exclude columns with many categories, or use a tree algorithm."
        )
    is_least_squares = is_linear and not data.target.classes
    # A wild value that the sample misses would still reach the solver, so all rows are searched.
    ordinary = ordinary_ranges(
        space.engine,
        data.training,
        [each for each in profile.bins if isinstance(each, Ranges)],
        clips_tails=not is_least_squares,
        unless_target_follows=is_least_squares,
    )
    notes = [
        each.described(feature.column) + " There it counts as its lowest or highest ordinary value."
        for feature, each in ordinary.items()
    ]
    profile = replace(profile, notes=profile.notes + notes)
    terms = _measure(space, profile.bins, ordinary, sampled, _row_weight(data, sample))
    # What is constant in a sample still needs a scale.
    flat = [each for each, term in terms.items() if _is_constant(term)]
    if flat and not sample.is_whole:
        terms |= _measure(space, flat, ordinary, data.training, _row_weight(data, None))
    encoding = Encoding(
        tuple(
            _with_reach(term, ordinary.get(term.feature), data.rows)
            for term in terms.values()
            if isinstance(term, Scaled)
        ),
        tuple(term for term in terms.values() if isinstance(term, OneHot)),
    )
    return Encoder(data, encoding, profile, sample, sampled)


def _row_weight(data: Dataset, sample: Sample | None) -> Expr:
    return (sample or Sample(np.ones(1))).row_weight(data)


def _as_encoded(feature: Feature) -> Feature:
    """A time is a number of seconds, and its month, weekday and hour are categories."""
    if feature.part in CYCLE_SECONDS:
        return msgspec.structs.replace(feature, ordered=False)
    if feature.ordered and kind_of(feature.type) not in NUMBERS:
        return msgspec.structs.replace(feature, part="epoch")
    return feature


def _is_constant(term: Scaled | OneHot) -> bool:
    return term.low == term.high if isinstance(term, Scaled) else max(term.shares) == 1


def _measure(
    space: Workspace,
    bins: list[Bins],
    ordinary: dict[Feature, OrdinaryRange],
    rows: Labelled,
    weight: Expr,
) -> dict[Bins, Scaled | OneHot]:
    if not bins:
        return {}
    starts = list(accumulate((1 if isinstance(b, Ranges) else b.size for b in bins), initial=0))
    centres = [each.centre if isinstance(each, Ranges) else 0.0 for each in bins]
    slots, values = [], []
    for each, start in zip(bins, starts, strict=False):
        if isinstance(each, Ranges):
            value = number_of(each.feature, rows)
            if each.feature in ordinary:
                is_wild = ordinary[each.feature].excludes(value)
                value = sql.case([(is_wild, sql.double(math.inf))], value)
            slots.append(sql.number(start))
            values.append(value)
        else:
            value = each.feature.value(rows.inputs[each.feature.column])
            code = category_code(each.feature, each.values, value)
            slots.append(sql.plus(code, sql.number(start - 1)))
            values.append(sql.double(0))
    lists = {"slot": slots, "amount": values, "centre": list(map(sql.double, centres))}
    entries = unpivoted(rows.query, [sql.alias(weight, "weight")], lists)
    found = space.engine.rows(render("numeric/moments", entries=entries, largest=LARGEST_NUMBER))
    sums = {slot: figures for slot, *figures in found}

    terms: dict[Bins, Scaled | OneHot] = {}
    for each, start, centre in zip(bins, starts, centres, strict=False):
        if isinstance(each, Ranges):
            terms[each] = _scaled(each.feature, centre, *sums[start])
        else:
            weights = [sums.get(start + code, [0.0])[0] for code in range(each.size)]
            shares = tuple(_steady(part / sum(weights)) for part in weights)
            terms[each] = OneHot(each.feature, each.values, shares)
    return terms


def _scaled(
    feature: Feature,
    centre: float,
    weight: float,
    missing: float,
    finite: float | None,
    offsets: float,
    squares: float,
    low: float,
    high: float,
) -> Scaled:
    missing_share = _steady(missing / weight)
    if not finite:
        return Scaled(feature, 0.0, 1.0, 0.0, 0.0, missing_share)
    deviation = _steady(max(squares / finite - (offsets / finite) ** 2, 0.0) ** 0.5)
    if low == high or deviation < _SMALLEST_DEVIATION:
        return Scaled(feature, low, 1.0, low, low, missing_share)
    mean = round(centre + offsets / finite, 11 - math.floor(math.log10(deviation)))
    return Scaled(feature, mean, deviation, low, high, missing_share)


def _with_reach(term: Scaled, ordinary: OrdinaryRange | None, rows: int) -> Scaled:
    if ordinary is None:
        return term
    wild_share = ordinary.wild_rows / rows if ordinary.is_learnable else 0.0
    return msgspec.structs.replace(term, reach=ordinary.reach, wild_share=wild_share)


def _steady(value: float) -> float:
    """Noise in the last digits would flip ties of distance."""
    return significant(value, 11)
