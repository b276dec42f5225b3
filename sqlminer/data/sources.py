"""Turns what a user points at (a name, a SELECT, a file, a DataFrame) into one query."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias

from sqlminer.data import files
from sqlminer.data.csv_types import Carried
from sqlminer.data.frames import register_frame
from sqlminer.engines.engine import Engine
from sqlminer.engines.relations import Relation
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import DataError, suggest
from sqlminer.sql import parsing
from sqlminer.sql.expressions import Expr, qualified
from sqlminer.sql.templates import render
from sqlminer.sql.types import Column

if TYPE_CHECKING:
    import pandas as pd

SourceLike: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"


@dataclass(frozen=True)
class Source:
    query: Expr
    label: str
    """How messages and summaries name it."""
    columns: tuple[Column, ...]
    is_csv: bool = False
    relation: Relation | None = None
    categorical: frozenset[str] = frozenset()
    """Columns that the source itself marks as categories."""

    def pinned(self) -> Source:
        """Named so that a view finds the same table from any schema or connection."""
        if self.relation is None:
            return self
        return replace(self, query=render("select", table=self.relation.lasting_name))

    def find(self, name: str) -> Column | None:
        """A column by its name; like the engine, in any letter case."""
        name = str(name)  # a DataFrame's may be numbers
        exact = [column for column in self.columns if column.name == name]
        alike = [c for c in self.columns if c.name.strip().casefold() == name.strip().casefold()]
        return next(iter(exact + alike), None)

    def column(self, name: str, purpose: str) -> Column:
        if found := self.find(name):
            return found
        hint = suggest(str(name), (column.name for column in self.columns))
        if self.is_csv and not hint.startswith("Did you"):
            hint += " If that is not its header, look for a title or rows of uneven length."
        raise DataError(f"There is no column {name!r} ({purpose}) in {self.label}. {hint}")

    def named(self, names: Sequence[str], purpose: str) -> set[str]:
        return {self.column(name, purpose).name for name in names}


def open_source(
    space: Workspace,
    given: SourceLike,
    expected_types: Mapping[str, str] | None = None,
    carried: Carried = None,
) -> Source:
    """`expected_types` are a model's column types, which a CSV file cannot state for itself."""
    engine = space.engine
    if not isinstance(given, str | os.PathLike):
        table, categorical = register_frame(space, given)
        return replace(
            _described(engine, render("select", table=table), "a DataFrame"),
            categorical=categorical,
        )
    text = os.fspath(given).strip()
    relations = engine.relations()
    # A whole name wins, so that `my.table` or `from january` needs no quotes.
    if isinstance(given, str) and (relation := relations.find((text,))):
        return _described(
            engine, render("select", table=_as_spelled((text,), relation)), text, relation
        )
    if isinstance(given, str) and parsing.is_query(text):
        engine.require_single_select(text)
        body = parsing.replace_paths(text, files.absolute_if_file) if engine.is_embedded else text
        return _described(engine, parsing.query_body(body), _abridged(text))
    if isinstance(given, os.PathLike) or files.is_path(text):
        engine.require_embedded(f"Reading the file {text}", "Give a table, a view or a SELECT.")
        query, is_csv = files.file_query(engine, text, expected_types or {}, carried=carried)
        return Source(query, text, engine.columns(query), is_csv)
    parts = parsing.split_name(text)
    if (relation := relations.find(parts)) is None:
        hint = suggest(text, relations.names())
        raise DataError(f"There is no table or view named {text!r}. {hint}")
    return _described(engine, render("select", table=_as_spelled(parts, relation)), text, relation)


def _as_spelled(parts: tuple[str, ...], relation: Relation) -> Expr:
    """The name in the relation's own letter case, which PostgreSQL insists on."""
    own = (relation.catalog, relation.schema, relation.name)[-len(parts) :]
    return qualified(*(b if a.lower() == b.lower() else a for a, b in zip(parts, own, strict=True)))


def with_text_kept(engine: Engine, source: Source, names: set[str]) -> Source:
    """In a CSV file, 1,10 and 1,1 are one number, but two categories."""
    if not (source.is_csv and names):
        return source
    query, _ = files.file_query(engine, source.label, {}, names)
    return replace(source, query=query, columns=engine.columns(query))


def _described(engine: Engine, query: Expr, label: str, relation: Relation | None = None) -> Source:
    return Source(query, label, engine.columns(query), relation=relation)


def _abridged(query: str) -> str:
    line = " ".join(query.split())
    return f"({line})" if len(line) <= 70 else f"({line[:67]}...)"
