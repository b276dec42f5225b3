"""Finds tables and views by name, as the engine would, and what a query reads through them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sqlminer.sql.expressions import Expr, qualified, to_text
from sqlminer.sql.parsing import tables_in

TEMPORARY = ("temp", "main")
"""DuckDB's schema for what ends with the connection."""


@dataclass(frozen=True)
class Relation:
    catalog: str
    schema: str
    name: str
    view_sql: str | None
    comment: str | None
    on_search_path: bool
    in_current_database: bool

    @property
    def is_view(self) -> bool:
        return self.view_sql is not None

    @property
    def is_temporary(self) -> bool:
        return self.catalog == "temp"

    @property
    def full_name(self) -> Expr:
        return qualified(self.catalog, self.schema, self.name)

    @property
    def lasting_name(self) -> Expr:
        """Without the catalog where it can be, since that changes when the file is renamed."""
        is_clear = self.in_current_database and self.catalog.lower() != self.schema.lower()
        return qualified(self.schema, self.name) if is_clear else self.full_name


class Relations(ABC):
    """The tables and views of one moment."""

    @abstractmethod
    def __iter__(self) -> Iterator[Relation]:
        """Those that an unqualified name would find come first."""

    @abstractmethod
    def find(self, parts: tuple[str, ...]) -> Relation | None: ...

    def find_target(self, parts: tuple[str, ...]) -> Relation | None:
        """What writing under this name would replace."""
        return self.find(parts)

    def names(self) -> Iterator[str]:
        """To suggest in place of a name that was not found."""
        return (r.name if r.on_search_path else f"{r.schema}.{r.name}" for r in self)

    def read_by(self, query: str) -> set[Relation]:
        """Directly or through views."""
        read: set[Relation] = set()
        pending = [query]
        while pending:
            for parts in tables_in(pending.pop()):
                relation = self.find(parts)
                if relation and relation not in read:
                    read.add(relation)
                    pending += [relation.view_sql] if relation.view_sql else []
        return read

    def sql_behind(self, query: Expr) -> list[str]:
        """The query, and the definition of each view that it reads."""
        read = self.read_by(to_text(query))
        return [to_text(query), *(relation.view_sql for relation in read if relation.view_sql)]


class ListedRelations(Relations):
    """For an engine that lists them all in one quick statement."""

    def __init__(self, listed: list[Relation]) -> None:
        self._listed = listed

    def __iter__(self) -> Iterator[Relation]:
        return iter(self._listed)

    def find(self, parts: tuple[str, ...]) -> Relation | None:
        return self._first(parts, str.lower)

    def _first(self, parts: tuple[str, ...], fold: Callable[[str], str]) -> Relation | None:
        *place, name = map(fold, parts)
        for relation in self._listed:
            catalog, schema = fold(relation.catalog), fold(relation.schema)
            is_near = relation.in_current_database or relation.on_search_path
            places = [[catalog, schema]] + [[schema]] * is_near
            places += [[catalog]] * (schema == "main") + [[]] * relation.on_search_path
            if fold(relation.name) == name and place in places:
                return relation
        return None
