"""Stratified samples of the training rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sqlminer.data.dataset import Dataset
from sqlminer.data.labelled import Labelled
from sqlminer.engines.workspace import Workspace
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render

# A sample thinner than this is copied first: the engine works slowly on nearly empty batches.
_THIN = 0.15


@dataclass(frozen=True)
class Sample:
    rates: NDArray[np.float64]
    """The share of each class that is drawn."""

    @property
    def is_whole(self) -> bool:
        return bool((self.rates == 1).all())

    def thinned(self, class_rows: NDArray[np.int64], rows: int) -> "Sample":
        """A part of this sample that has at most about `rows` rows."""
        return Sample(np.minimum(stratified(class_rows, rows).rates, self.rates))

    def take(self, space: Workspace, data: Dataset, within: Labelled | None = None) -> Labelled:
        """The sampled rows. `within` is a larger sample, which spares a scan of the source."""
        rows = within or data.training
        if self.is_whole:
            return rows
        rows = rows.where(sql.at_most(sql.column("draw"), _by_class(data, self.rates)))
        if self.rates @ data.class_rows > _THIN * data.rows:
            return rows
        return rows.with_query(render("select", table=space.store(rows.query)))

    def draw(self, data: Dataset) -> Expr:
        """A sampled row's draw, stretched over the whole range again."""
        draw = sql.column("draw")
        return draw if self.is_whole else sql.over(draw, _by_class(data, self.rates))

    def row_weight(self, data: Dataset) -> Expr:
        """The weight of the rows that a sampled row stands for."""
        own = sql.column("w") if data.training.weighted else sql.double(1)
        return own if self.is_whole else sql.times(own, _by_class(data, 1 / self.rates))


def _by_class(data: Dataset, values: NDArray[np.float64]) -> Expr:
    if len(values) == 1:
        return sql.double(values[0])
    position = sql.plus(data.target.class_index(sql.column("y")), sql.number(1))
    return sql.look_up(values, "DOUBLE", position)


def stratified(
    class_rows: NDArray[np.int64], rows: int, ceilings: NDArray[np.float64] | None = None
) -> Sample:
    """About `rows` rows, shared out by the square root of class size so that rare classes are kept.

    No class gives more than its share in `ceilings`; what it cannot give, the others do.
    """
    ceilings = np.ones(len(class_rows)) if ceilings is None else ceilings
    if rows >= ceilings @ class_rows:
        return Sample(ceilings)
    roots = np.sqrt(class_rows)
    full = np.zeros(len(class_rows), dtype=bool)
    while not full.all():
        remaining = rows - (ceilings * class_rows)[full].sum()
        rates = np.where(full, ceilings, remaining / roots[~full].sum() / roots)
        if (rates <= ceilings).all():
            return Sample(rates)
        full |= rates > ceilings
    return Sample(ceilings)
