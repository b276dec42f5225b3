"""The additive statistics that the kernel sums, and what they mean.

The kernel adds up integers only, one row of a `sums` array for each measure and class. `totals`
turns them into what criteria read: a weight for each class, or a weight and a weighted sum.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sqlminer.data.dataset import Dataset
from sqlminer.data.sampling import Sample
from sqlminer.data.target import Target
from sqlminer.data.units import Units, power_of_two_above
from sqlminer.sql import expressions as sql
from sqlminer.sql.arithmetic import whole
from sqlminer.sql.expressions import Expr

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Statistics:
    columns: dict[str, Expr]
    """What to stage for each row: its `label`, and each summed measure."""
    has_classes: bool
    rates: Floats
    """The share of each class that was sampled."""
    emphasis: Floats
    """For each class, the factor from a row's own weight to its part in `totals`."""
    weight_steps: float
    amount_steps: float
    square_steps: float

    @property
    def classes(self) -> int:
        return len(self.rates)

    @property
    def measures(self) -> list[str]:
        """The staged columns that are summed, after the count of rows."""
        return [name for name in ("weight", "amount", "square") if name in self.columns]

    def sampled_rows(self, sums: Integers) -> Integers:
        return np.asarray(sums[: self.classes].sum(axis=0))

    def rows(self, sums: Integers) -> Floats:
        """How many rows of the whole table the sums stand for."""
        return np.asarray(np.einsum("k,k...->...", 1 / self.rates, sums[: self.classes]))

    def totals(self, sums: Integers) -> Floats:
        first = self.classes if "weight" in self.columns else 0
        if self.has_classes:
            return (sums[first:].T * (self.emphasis / self.weight_steps)).T
        return (sums[first:-1].T * (self.emphasis / [self.weight_steps, self.amount_steps])).T

    def squares(self, sums: Integers) -> Floats:
        """For a numeric target, the weighted sum of squares."""
        return np.asarray(sums[-1] * (self.emphasis / self.square_steps))

    def outcomes(self, totals: Floats) -> Floats:
        """What the rows would predict: their class shares, or their mean."""
        return (totals if self.has_classes else totals[1:]) / self.weight(totals)

    def weight(self, totals: Floats) -> Floats:
        return np.asarray(totals.sum(axis=0) if self.has_classes else totals[0])


def statistics_for(data: Dataset, sample: Sample, *, weighted: bool = False) -> Statistics:
    weighted = weighted or data.training.weighted
    sizes = data.class_rows, data.class_sizes
    return statistics_in(data.target, data.units, *sizes, weighted=weighted, rates=sample.rates)


def statistics_in(
    target: Target,
    units: Units,
    class_rows: Integers,
    class_sizes: Floats,
    *,
    weighted: bool,
    rates: Floats | None = None,
) -> Statistics:
    """Totals are scaled so that a sampled row weighs 1 on average, as C4.5's constants assume."""
    rates = np.ones(len(class_rows)) if rates is None else rates
    steps = 2.0**59 / power_of_two_above(
        float(class_sizes.sum())
    )  # any sum fits, in a bootstrap too
    amount_steps = steps / units.max_deviation
    square_steps = amount_steps / units.max_deviation
    columns = {}
    if target.classes:
        columns["label"] = sql.cast(target.class_index(sql.column("y")), "SMALLINT")
    if weighted:
        columns["weight"] = units.weight(steps)
    if not target.classes:
        columns["amount"] = units.amount(amount_steps)
        columns["square"] = whole(sql.times(units.square(), sql.double(square_steps)))
    class_weights = np.array(target.class_weights or [1.0])
    scale = (rates @ class_rows) / (class_weights @ class_sizes)
    return Statistics(
        columns=columns,
        has_classes=bool(target.classes),
        rates=rates,
        emphasis=class_weights / rates * scale,
        weight_steps=steps if weighted else 1.0,
        amount_steps=amount_steps,
        square_steps=square_steps,
    )
