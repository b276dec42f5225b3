"""A linear model's coefficients in the columns' own units."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sqlminer.data.encoding import Encoding
from sqlminer.models.network import Network


class Coefficient(NamedTuple):
    label: str | None
    """The class whose score it adds to."""
    feature: str | None
    term: str
    """One of intercept, number, value, other, missing and wild."""
    value: str | None
    coefficient: float
    standard_error: float | None


def own_units(encoding: Encoding) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The factor for each weight, and the weights' shares in the intercept. Both end with the bias."""
    factors, shares = np.ones(encoding.width + 1), np.zeros(encoding.width + 1)
    for place, term in enumerate(encoding.numbers):
        factors[place], shares[place] = 1 / term.deviation, -term.mean / term.deviation
    shares[-1] = 1
    return factors, shares


def coefficients_of(model: Network) -> list[Coefficient]:
    """With two classes, those of the positive one. Slots that no training row used are left out."""
    target, slots = model.target, model.encoding.slots
    factors, shares = own_units(model.encoding)
    weights = np.array(model.layers[0])
    labels: list[str | None] = list(target.classes) or [None]
    if len(labels) == 2:
        labels = [labels[1 if target.positive is None else target.positive]]
        weights = -weights if target.positive == 0 else weights
    order = {feature: place for place, feature in enumerate(model.features)}
    places = sorted(range(len(slots)), key=lambda place: order[slots[place].feature])

    rows = []
    for output, (label, unit) in enumerate(zip(labels, weights, strict=True)):
        errors = model.errors[output] if model.errors else (None,) * len(unit)
        rows.append(Coefficient(label, None, "intercept", None, float(unit @ shares), errors[-1]))
        for place in places:
            slot, size = slots[place], float(unit[place] * factors[place])
            if slot.variance:
                name = slot.feature.name
                rows.append(Coefficient(label, name, slot.kind, slot.value, size, errors[place]))
    return rows
