"""Finds tables and views by name, as the engine would."""

from dataclasses import dataclass

from sqlminer.engines.engine import Engine
from sqlminer.sql.expressions import Expr, qualified
from sqlminer.sql.templates import render


@dataclass(frozen=True)
class Relation:
    catalog: str
    schema: str
    name: str
    view_sql: str | None
    comment: str | None
    on_search_path: bool
    needs_catalog: bool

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
        return self.full_name if self.needs_catalog else qualified(self.schema, self.name)


def list_relations(engine: Engine) -> list[Relation]:
    """Every table and view, those that an unqualified name would find coming first."""
    return [Relation(*row) for row in engine.rows(render("relations"))]


def find_relation(relations: list[Relation], parts: tuple[str, ...]) -> Relation | None:
    *place, name = (part.lower() for part in parts)
    for relation in relations:
        catalog, schema = relation.catalog.lower(), relation.schema.lower()
        places = [[catalog, schema], [schema]]
        places += [[catalog]] * (schema == "main") + [[]] * relation.on_search_path
        if relation.name.lower() == name and place in places:
            return relation
    return None
