"""A fitted feed-forward network. With no hidden layer it is a linear or logistic regression."""

from collections import defaultdict

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from sqlminer.data.encoding import Encoding
from sqlminer.data.features import Feature
from sqlminer.data.target import Target
from sqlminer.models.importance import as_shares

MAX_TERMS = 50_000
"""In the scoring SQL: one for each unit and each column or unit that it reads."""

Layer = tuple[tuple[float, ...], ...]
"""For each unit, its weight on each input and last its bias."""


class Network(Struct, frozen=True, tag="network", omit_defaults=True):
    """Hidden units are rectified. The last layer gives the number, or a score for each class.

    Two classes have one score, the log-odds of the second.
    """

    target: Target
    encoding: Encoding
    layers: tuple[Layer, ...]
    errors: tuple[tuple[float | None, ...], ...] = ()
    """A linear model's standard errors in the columns' own units, laid out as its layer is."""

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.encoding.features

    @property
    def used_features(self) -> list[Feature]:
        return list(self.features)

    @property
    def is_linear(self) -> bool:
        return len(self.layers) == 1

    @property
    def size(self) -> int:
        """How many numbers it has learned."""
        unused = int((self.encoding.variances == 0).sum()) * len(self.layers[0])
        return sum(len(layer) * len(layer[0]) for layer in self.layers) - unused

    def importance(self) -> dict[str, float]:
        """Each column's share of the spread that the columns cause in the scores."""
        first, *later = (np.array(layer)[:, :-1] for layer in self.layers)
        reach: NDArray[np.float64] = np.ones(len(self.layers[-1]))
        for weights in reversed(later):
            reach = reach @ (weights / (np.abs(weights).max() or 1)) ** 2
        first = first / (np.abs(first).max(initial=0) or 1)

        slots, places = self.encoding.slots, defaultdict(list)
        for place, slot in enumerate(slots):
            places[slot.feature].append(place)
        variances: dict[str, float] = defaultdict(float)
        for feature, own in places.items():
            means = np.array([slots[place].mean for place in own])
            squares = np.array([slots[place].variance for place in own]) + means**2
            by_unit = first[:, own] ** 2 @ squares - (first[:, own] @ means) ** 2
            variances[feature.column] += max(float(reach @ by_unit), 0.0)
        return as_shares({column: variance**0.5 for column, variance in variances.items()})


def as_layer(weights: NDArray[np.float64]) -> Layer:
    return tuple(map(tuple, weights.tolist()))


def output_count(target: Target) -> int:
    return len(target.classes) if len(target.classes) > 2 else 1
