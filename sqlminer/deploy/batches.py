"""Makes one day's rows fit a table of scores, though their types may differ from day to day."""

from collections.abc import Container, Mapping
from dataclasses import replace

from sqlminer.data.sources import Source
from sqlminer.engines.engine import Engine
from sqlminer.errors import DataError
from sqlminer.models.binding import is_convertible
from sqlminer.sql import expressions as sql
from sqlminer.sql.templates import render
from sqlminer.sql.types import Column, converted


def without_enums(source: Source) -> Source:
    """An ENUM is hashed by its code, which means another value in another batch."""
    return _retyped(
        source, {c.name: "VARCHAR" for c in source.columns if c.type.startswith("ENUM")}
    )


def fitted_to(
    engine: Engine, source: Source, held: Mapping[str, str], features: Container[str], table: str
) -> Source:
    """With the types in `held`, wherever a column is of the same sort and no value changes."""
    types = {
        column.name: held[column.name]
        for column in source.columns
        if held.get(column.name, column.type) != column.type
        and _may_become(column, held[column.name], column.name in features)
    }
    for name, wanted in types.items():
        own, value = source.column(name, "the table has it").type, sql.column(name)
        changes = sql.differs(sql.cast(sql.cast(value, wanted), own), value)
        if engine.row(render("has_rows", rows=render("select", query=source.query, where=changes)))[
            0
        ]:
            raise DataError(
                f"{name!r} is {own} in {source.label}, and has values that its type in the table "
                f"{table!r}, {wanted}, cannot hold. Widen that column with ALTER TABLE."
            )
    return _retyped(source, types)


def _may_become(column: Column, type_name: str, is_feature: bool) -> bool:
    return is_convertible(column.type, type_name) or (type_name == "VARCHAR" and not is_feature)


def _retyped(source: Source, types: Mapping[str, str]) -> Source:
    if not types:
        return source
    columns = tuple(Column(c.name, types.get(c.name, c.type)) for c in source.columns)
    values = [
        sql.alias(converted(sql.column(old.name), old.type, new.type), old.name)
        for old, new in zip(source.columns, columns, strict=True)
    ]
    return replace(
        source, query=render("select", columns=values, query=source.query), columns=columns
    )
