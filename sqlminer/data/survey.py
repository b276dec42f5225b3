"""Counts the rows and the target's values in one scan, since a scan is what a row store pays for."""

from dataclasses import dataclass
from typing import NamedTuple

from sqlminer.data.draws import Probed, float_probe
from sqlminer.data.labelled import LARGEST_NUMBER, Census, Labelled, count_census
from sqlminer.data.printing import respelled
from sqlminer.data.target import MAX_CLASSES
from sqlminer.engines.engine import Engine
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import as_text, one_of_group

_MOST_VALUES = 4 * MAX_CLASSES


class _Value(NamedTuple):
    label: str
    is_known: bool
    rows: int
    usable: int
    bad_weights: int
    max_weight: float | None
    probed: int
    distinct: int


@dataclass(frozen=True)
class Survey:
    census: Census
    values: dict[str, int] | None
    """The usable rows of each value of the target, unless there are far too many for classes."""
    probed: list[Probed]

    @property
    def distinct(self) -> int:
        """Exact up to MAX_CLASSES."""
        return _MOST_VALUES if self.values is None else len(self.values)


def take_survey(engine: Engine, rows: Labelled, type_name: str, floats: list[Expr]) -> Survey:
    """`type_name` is the target's, and `floats` are the floating-point columns."""
    # The estimate spares a huge GROUP BY on a numeric target.
    (estimate,) = engine.row(render("estimate_target_values", rows=rows.usable().query))
    if estimate > _MOST_VALUES:
        return Survey(count_census(engine, rows), None, [])
    key = one_of_group(sql.column("y"), type_name)
    query = render(
        "survey",
        rows=rows.query,
        weighted=rows.weighted,
        largest=LARGEST_NUMBER,
        key=key,
        label=as_text(key, type_name),
        probe=float_probe(engine, floats),
        most=_MOST_VALUES,
    )
    found = [_Value(*row) for row in engine.rows(query)]
    if len(found) == _MOST_VALUES:
        return Survey(count_census(engine, rows), None, [])
    known = [value for value in found if value.is_known]
    census = Census(
        rows=sum(value.rows for value in found),
        labelled=sum(value.rows for value in known),
        usable=sum(value.usable for value in known),
        bad_weights=sum(value.bad_weights for value in known),
        max_weight=max((value.max_weight or 0 for value in known), default=0) or None,
    )
    values = {respelled(value.label, type_name): value.usable for value in known if value.usable}
    return Survey(census, values, [Probed(v.rows, v.probed, v.distinct) for v in known])
