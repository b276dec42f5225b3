"""PostgreSQL's tables, whose names may differ only in case and whose rows may be another's too."""

from sqlminer.engines.engine import Engine
from sqlminer.engines.relations import ListedRelations, Relation
from sqlminer.sql.expressions import qualified, to_text
from sqlminer.sql.templates import render


class PostgresRelations(ListedRelations):
    def __init__(self, engine: Engine) -> None:
        super().__init__([Relation(*row) for row in engine.rows(render("relations"))])
        self._engine = engine

    def find(self, parts: tuple[str, ...]) -> Relation | None:
        return self.find_target(parts) or super().find(parts)

    def find_target(self, parts: tuple[str, ...]) -> Relation | None:
        return self._first(parts, str)

    def read_by(self, query: str) -> set[Relation]:
        read = super().read_by(query)
        names = (to_text(qualified(each.schema, each.name)) for each in read)
        family = (
            parts for name in names for parts in self._engine.rows(render("family", name=name))
        )
        return read | set(filter(None, map(self.find_target, family)))
