"""Finds tables and views by name, as the engine would, and what a query reads through them."""

import re
from dataclasses import dataclass

from sqlminer.engines.engine import Engine
from sqlminer.sql.expressions import Expr, qualified, to_text
from sqlminer.sql.parsing import tables_in
from sqlminer.sql.templates import render

# Plans made only of these read each row once and keep nothing.
_PLAIN_OPERATORS = {"SEQ_SCAN", "FILTER", "PROJECTION", "READ_PARQUET", "PARQUET_SCAN", "UNION"}
_UNREPEATABLE = re.compile(
    r'\b(random|gen_random_uuid|uuid(v\d)?|nextval|now)"?\s*\(|current_time|using\s+sample|tablesample',
    re.I,
)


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


def list_relations(engine: Engine) -> list[Relation]:
    """Every table and view, those that an unqualified name would find coming first."""
    return [Relation(*row) for row in engine.rows(render("relations"))]


def find_relation(relations: list[Relation], parts: tuple[str, ...]) -> Relation | None:
    *place, name = (part.lower() for part in parts)
    for relation in relations:
        catalog, schema = relation.catalog.lower(), relation.schema.lower()
        is_near = relation.in_current_database or relation.on_search_path
        places = [[catalog, schema]] + [[schema]] * is_near
        places += [[catalog]] * (schema == "main") + [[]] * relation.on_search_path
        if relation.name.lower() == name and place in places:
            return relation
    return None


def relations_read(relations: list[Relation], query: str) -> set[Relation]:
    """Directly or through views."""
    read: set[Relation] = set()
    pending = [query]
    while pending:
        for parts in tables_in(pending.pop()):
            relation = find_relation(relations, parts)
            if relation and relation not in read:
                read.add(relation)
                pending += [relation.view_sql] if relation.view_sql else []
    return read


def sql_behind(engine: Engine, query: Expr) -> list[str]:
    """The query, and the definition of each view that it reads."""
    read = relations_read(list_relations(engine), to_text(query))
    return [to_text(query), *(relation.view_sql for relation in read if relation.view_sql)]


def is_cheap_to_repeat(engine: Engine, query: Expr) -> bool:
    """Whether the query is a plain scan that gives the same rows each time."""
    plan = engine.row(render("explain", query=query))[1]
    if not set(re.findall(r'"name": "(\w+)', plan)) <= _PLAIN_OPERATORS:
        return False
    return not any(map(_UNREPEATABLE.search, [plan, *sql_behind(engine, query)]))
