"""Takes a date's trend out of its calendar parts, so that they learn only what the date does not.

Weights are learned as if each part's slot were its residual from a line in the date. The model
that is stored reads the plain slots, and that line is folded into the date's own weight.
"""

from dataclasses import dataclass

import numpy as np

from sqlminer.counting.statistics import Floats, Integers
from sqlminer.data.calendar_parts import CYCLE_SECONDS, date_of
from sqlminer.data.encoder import Encoder
from sqlminer.engines.engine import Engine
from sqlminer.sql import expressions as sql
from sqlminer.sql.templates import render
from sqlminer.sql.unpivoting import unpivoted


@dataclass(frozen=True)
class Detrending:
    """Its arrays end with an axis of the slots and the bias."""

    dates: Integers
    """The slots of the dates that have calendar parts."""
    trends: Floats
    """By date and slot, the slope of the slot's line in the date."""

    def plain_weights(self, weights: Floats) -> Floats:
        """The weights on the plain slots that give the scores of these on the residuals."""
        plain = weights.copy()
        plain[..., self.dates] -= weights @ self.trends.T
        return plain

    def residual_sums(self, sums: Floats) -> Floats:
        """Sums over the residuals, from the same sums over the plain slots."""
        return sums - sums[..., self.dates] @ self.trends if len(self.dates) else sums

    def of_slots(self, slots: Integers) -> "Detrending":
        """For arrays that have only these slots, the dates among them."""
        return Detrending(np.searchsorted(slots, self.dates), self.trends[:, slots])


def fit_detrending(engine: Engine, encoder: Encoder) -> Detrending:
    encoding = encoder.encoding
    slot_of = {t.feature: slot for slot, t in enumerate(encoding.numbers) if t.low < t.high}
    date_slots = {
        place: slot_of[date_of(term.feature)]
        for place, term in enumerate(encoding.categories)
        if term.feature.part in CYCLE_SECONDS and date_of(term.feature) in slot_of
    }
    dates = sorted(set(date_slots.values()))
    trends = np.zeros((len(dates), encoding.width + 1))
    if dates:
        sums, offsets = _sums_by_slot(engine, encoder, date_slots), encoding.offsets
        for place, date in date_slots.items():
            own = slice(offsets[place], offsets[place + 1])
            weights, first, second = sums[:, own]
            mean = first.sum() / weights.sum()
            if (scatter := second.sum() - mean * first.sum()) > 0:
                trends[dates.index(date), own] = (first - mean * weights) / scatter
    return Detrending(np.array(dates, dtype=np.int64), trends)


def _sums_by_slot(engine: Engine, encoder: Encoder, date_slots: dict[int, int]) -> Floats:
    """For each value of a part: the weight of its rows, their dates' sum and sum of squares."""
    encoding, weight, date = encoder.encoding, sql.column("weight"), sql.column("amount")
    slots, numbers = encoding.category_slots(), encoding.vector()[0]
    lists = {
        "slot": [slots[place] for place in date_slots],
        "amount": [numbers[slot] for slot in date_slots.values()],
    }
    entries = unpivoted(encoder.encoded(encoder.sampled, encoder.sample), [weight], lists)
    amounts = [weight, sql.times(weight, date), sql.times(weight, sql.times(date, date))]
    query = render("numeric/sums", rows=entries, keys=[sql.column("slot")], amounts=amounts)
    found, *columns = engine.arrays(query).values()
    sums = np.zeros((len(amounts), encoding.width))
    sums[:, found] = columns
    return sums
