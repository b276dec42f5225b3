"""Stored models, in three tables of the schema `sqlminer`. Reading never creates them."""

from dataclasses import dataclass

from sqlminer.catalog.format import FORMAT_VERSION, decode, encode
from sqlminer.engines.engine import Engine
from sqlminer.engines.relations import Relation, find_relation, list_relations
from sqlminer.errors import CatalogError, OptionError, suggest
from sqlminer.learners.fitted import Trained
from sqlminer.sql.expressions import Expr, qualified
from sqlminer.sql.templates import render

SCHEMA = "sqlminer"


@dataclass(frozen=True)
class Entry:
    """A model, and where it is stored if it has a name."""

    trained: Trained
    name: str | None = None
    version: int | None = None


class Catalog:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        # Always qualified, since the database itself may be named sqlminer.
        self._database, self._read_only = engine.row(render("current_database"))
        self._schema = qualified(self._database, SCHEMA)

    def check_can_store(self, name: object) -> None:
        """Fails before the training, not after it."""
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise OptionError(f"name={name!r} is not valid. Give a name of one line.")
        if self._read_only:
            raise CatalogError(
                f"The database is read-only, so the model {name!r} cannot be stored. "
                "Connect without read_only, or train without a name."
            )

    def add(self, name: str, trained: Trained) -> Entry:
        with self._engine.transaction():
            self._engine.run(self._render("create"))
            (version,) = self._engine.row(self._render("next_version", name=name))
            row = {"name": name, "version": version, "trained": trained}
            self._engine.run(
                self._render("add", format=FORMAT_VERSION, json=encode(trained), **row)
            )
        return Entry(trained, name, version)

    def load(self, name: str, version: int | None = None) -> Entry:
        self.require(name)
        found = self._engine.rows(self._render("load", name=name, version=version))
        if not found:
            raise CatalogError(
                f"The model {name!r} has no version {version}. List the models to see."
            )
        ((version, format_version, text),) = found
        return Entry(decode(name, format_version, text), name, version)

    def require(self, name: str) -> None:
        names = [row[0] for row in self._engine.rows(self.listing())]
        if name not in names:
            raise CatalogError(f"There is no model named {name!r}. {suggest(str(name), names)}")

    def listing(self, *, all_versions: bool = False) -> Expr:
        return self._render("list", exists=self._exists(), all_versions=all_versions)

    def record_object(self, entry: Entry, relation: Relation) -> None:
        if self._exists():
            self._engine.run(self._render("record_object", entry=entry, relation=relation))

    def objects(self, name: str) -> list[tuple[str, ...]]:
        """The names of the views and tables that were made from the model."""
        rows = self._engine.rows(self._render("objects", name=name))
        return [(self._database, schema, table) for schema, table in rows]

    def remove(self, name: str) -> None:
        self._engine.run(self._render("remove", name=name))

    def _exists(self) -> bool:
        return bool(find_relation(list_relations(self._engine), (self._database, SCHEMA, "live")))

    def _render(self, template: str, **values: object) -> Expr:
        return render("catalog/" + template, schema=self._schema, **values)
