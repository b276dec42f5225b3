"""A source's rows under fixed names: c0, c1, ... for columns, y for the target, w and g for the
weight and the group.

From here on no statement mentions a user's column name, so none can clash with a generated one.
"""

from dataclasses import astuple, dataclass, replace

from sqlminer.data.sources import Source
from sqlminer.engines.engine import Engine
from sqlminer.errors import DataError
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import Column, Kind, as_text

LARGEST_NUMBER = 1e100  # squares and sums of these still fit a double


@dataclass(frozen=True)
class Labelled:
    query: Expr
    inputs: dict[str, Expr]
    """Where each source column is in `query`."""
    weighted: bool
    grouped: bool = False

    @property
    def columns(self) -> list[Expr]:
        return [
            *self.inputs.values(),
            *map(sql.column, "y" + "w" * self.weighted + "g" * self.grouped),
        ]

    def with_query(self, query: Expr) -> "Labelled":
        return replace(self, query=query)

    def where(self, condition: Expr) -> "Labelled":
        return self.with_query(render("select", query=self.query, where=condition))

    def in_fold(self, fold: int) -> "Labelled":
        return self.where(sql.equals(sql.column("fold"), sql.number(fold)))

    def outside_fold(self, fold: int) -> "Labelled":
        return self.where(sql.differs(sql.column("fold"), sql.number(fold)))

    def usable(self) -> "Labelled":
        """The rows that have a label and count for something."""
        return self.with_query(render("usable_rows", rows=self.query, weighted=self.weighted))


@dataclass(frozen=True)
class Census:
    rows: int
    labelled: int
    usable: int
    bad_weights: int
    max_weight: float | None

    def with_usable(self, other: "Census") -> "Census":
        """With the rows of `other` in place of the usable ones. Those that are skipped stay."""
        added = other.usable - self.usable
        return replace(other, rows=self.rows + added, labelled=self.labelled + added)


def label_rows(
    source: Source,
    values: dict[str, Expr],
    target: Expr,
    weight: Column | None,
    held_out: Expr | None = None,
    group: Column | None = None,
) -> Labelled:
    names = {column: f"c{position}" for position, column in enumerate(values)}
    selected = [sql.alias(values[column], name) for column, name in names.items()]
    selected.append(sql.alias(target, "y"))
    if weight:
        selected.append(sql.alias(sql.cast(sql.column(weight.name), "DOUBLE"), "w"))
    if group:
        selected.append(sql.alias(identifying(group), "g"))
    if held_out:
        selected.append(sql.alias(sql.call("coalesce", held_out, sql.boolean(False)), "held_out"))
    query = render("select", columns=selected, query=source.query)
    inputs = {column: sql.column(name) for column, name in names.items()}
    return Labelled(query, inputs, weight is not None, group is not None)


def identifying(column: Column) -> Expr:
    """A key or a group as text that stays the same when 1 becomes 1.0, or an ENUM gains a value."""
    value = sql.column(column.name)
    if column.kind is Kind.DATE:
        return as_text(sql.cast(value, "TIMESTAMP"), "TIMESTAMP")
    if column.kind not in (Kind.FLOAT, Kind.DECIMAL):
        return as_text(value, column.type)
    fits = sql.at_most(sql.call("abs", value), sql.double(9e18))
    is_whole = sql.all_of([fits, sql.equals(value, sql.call("floor", value))])
    whole = as_text(sql.cast(value, "BIGINT"), "BIGINT")
    return sql.case([(is_whole, whole)], as_text(value, column.type))


def take_census(
    engine: Engine, rows: Labelled, where: str, target: str, weight: Column | None
) -> Census:
    return checked_census(count_census(engine, rows), where, target, weight)


def count_census(engine: Engine, rows: Labelled) -> Census:
    query = render("census", rows=rows.query, weighted=rows.weighted, largest=LARGEST_NUMBER)
    return Census(*engine.row(query))


def checked_census(census: Census, where: str, target: str, weight: Column | None) -> Census:
    """Refuses rows that are none or badly weighted."""
    total, labelled, usable, bad_weights, max_weight = astuple(census)
    if bad_weights and weight:
        raise DataError(
            f"The weight {weight.name!r} is missing, negative or infinite on {bad_weights:,} rows "
            f"of {where}, or beyond {LARGEST_NUMBER:g}. Fix those rows, or filter them out in a SELECT."
        )
    if usable == 0:
        if total == 0:
            cause = "there are no rows at all"
        elif labelled == 0:
            cause = f"the target {target!r} is NULL on every row"
        else:
            cause = "every weight is zero"
        raise DataError(f"There are no labelled rows in {where}: {cause}. Check the source.")
    if weight and max_weight < 1 / LARGEST_NUMBER:
        raise DataError(
            f"Every weight in {weight.name!r} is below {1 / LARGEST_NUMBER:g}, which is too small "
            "to add up. Multiply them all by one factor in a SELECT."
        )
    return census


def number_range(engine: Engine, rows: Labelled, target: str) -> tuple[float, float]:
    low, high = engine.row(render("target_range", rows=rows.query))
    if max(-low, high) > LARGEST_NUMBER:
        raise DataError(
            f"The target {target!r} has values that are infinite or beyond {LARGEST_NUMBER:g}. "
            "Filter those rows out in a SELECT."
        )
    return low, high


def number_mean(engine: Engine, rows: Labelled) -> float:
    return float(engine.row(render("target_mean", rows=rows.query, weighted=rows.weighted))[0])
