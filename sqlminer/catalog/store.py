"""Stored models, in four tables of the schema `sqlminer`. Reading never creates them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from typing import Literal

import msgspec

from sqlminer.catalog.format import FORMAT_VERSION, check_storable, decode, encode
from sqlminer.catalog.history import Action, Change
from sqlminer.engines.engine import Engine
from sqlminer.engines.relations import Relation
from sqlminer.errors import CatalogError, OptionError, suggest
from sqlminer.learners.fitted import Trained
from sqlminer.learners.reference_rows import LASTING, copy_reference_rows, drop_reference_rows
from sqlminer.models.neighbours import Neighbours
from sqlminer.sql.expressions import Expr, qualified, to_text
from sqlminer.sql.templates import render

SCHEMA = "sqlminer"
_KEYS = {"history": ("name", "step"), "objects": ("object_schema", "object_name", "kind")}


@dataclass(frozen=True)
class Entry:
    """A model, and where it is stored if it has a name."""

    trained: Trained
    name: str | None = None
    version: int | None = None


class ViewRecipe(msgspec.Struct, frozen=True, omit_defaults=True):
    """What it takes to make a view again from another version."""

    shows: Literal["scores", "rules", "tables"]
    query: str = ""
    label: str = ""
    prefix: str = ""
    keep: tuple[str, ...] = ()
    explain: bool = False


@dataclass(frozen=True)
class Published:
    relation: Relation
    version: int
    recipe: ViewRecipe | None
    """None for a table, and for a view that format 1 recorded."""


class Catalog:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        # Always qualified, since the database itself may be named sqlminer.
        self._database, self._read_only = engine.row(render("current_database"))
        self._schema = qualified(self._database, SCHEMA)
        if to_text(refresh := self._render("refresh")) and self._is_current():
            engine.run_all(refresh)

    def check_can_store(self, name: object) -> None:
        check_storable("model", name, read_only=self._read_only)
        if not self._engine.may_write_in(SCHEMA):
            raise CatalogError(
                f"This connection may not write in the schema {SCHEMA}, so the model {name!r} "
                "cannot be stored. Get that privilege, or train without a name."
            )

    def lock(self) -> None:
        """Until the transaction ends."""
        if to_text(statement := self._render("lock")):
            self._engine.run(statement)

    def add(self, name: str, trained: Trained) -> Entry:
        """Adds a version that is not live yet. Like every write, it belongs in a transaction."""
        self._prepare()
        unnamed, trained = trained, copy_reference_rows(self._engine, trained, LASTING)
        drop_reference_rows(self._engine, unnamed)
        (version,) = self._engine.row(self._render("next_version", name=name))
        row = {"name": name, "version": version, "trained": trained}
        self._engine.run_all(
            self._render("add", format=FORMAT_VERSION, json=encode(trained), **row)
        )
        return Entry(trained, name, version)

    def make_live(self, entry: Entry, action: Action, replaced: int | None) -> None:
        self._prepare()
        change = {"name": entry.name, "version": entry.version, "replaced": replaced}
        self._engine.run_all(self._render("make_live", action=action, **change))

    def load(self, name: str, version: int | None = None) -> Entry:
        self.require(name)
        if version is not None and (isinstance(version, bool) or not hasattr(version, "__index__")):
            raise OptionError(f"version={version!r} is not valid. Give a whole number.")
        number = None if version is None else int(version)
        found = self._engine.rows(self._render("load", name=name, version=number))
        if not found:
            raise CatalogError(
                f"The model {name!r} has no version {version}. List its versions to see."
            )
        ((version, format_version, text),) = found
        return Entry(decode(name, format_version, text), name, version)

    def versions(self, name: str) -> Iterator[tuple[Entry, datetime]]:
        """Each with the time that it was stored, oldest first."""
        self.require(name)
        for version, created_at, *stored in self._engine.rows(self._render("versions", name=name)):
            yield Entry(decode(name, *stored), name, version), created_at

    def live_versions(self) -> dict[str, int]:
        return dict(self._engine.rows(self._render("live_versions"))) if self._has("live") else {}

    def require(self, name: str) -> int:
        """The live version."""
        live = self.live_versions()
        if not isinstance(name, str) or name not in live:
            raise CatalogError(f"There is no model named {name!r}. {suggest(str(name), live)}")
        return live[name]

    def require_stored(self, entry: Entry) -> None:
        """A handle may outlive its model, and another model may take the name."""
        if entry.name is None:
            return
        stored = self.load(entry.name, entry.version).trained
        if encode(stored) != encode(decode(entry.name, FORMAT_VERSION, encode(entry.trained))):
            raise CatalogError(
                f"The model {entry.name!r} was dropped, and version {entry.version} is now another "
                "model. Open it again by its name."
            )

    def newest(self, name: str) -> int:
        self.require(name)
        return int(self._engine.row(self._render("next_version", name=name))[0]) - 1

    def history(self, name: str) -> list[Change]:
        if not self._is_current():
            return []
        return [Change(*row) for row in self._engine.rows(self._render("history", name=name))]

    def listing(self, *, all_versions: bool = False) -> Expr:
        return self._render("list", exists=self._has("live"), all_versions=all_versions)

    def record_object(self, entry: Entry, relation: Relation, recipe: ViewRecipe | None) -> None:
        if self._has("live") and self._engine.may_write_in(SCHEMA):
            self._prepare()
            text = msgspec.json.encode(recipe).decode() if recipe else None
            kind = "view" if relation.is_view else "table"
            self._record(entry, kind, relation.schema, relation.name, text)

    def objects(self, name: str) -> list[Published]:
        """What stands today under the names of the views and tables made from the model."""
        relations = self._engine.relations()
        rows = self._engine.rows(self._render("objects", name=name, has_recipes=self._is_current()))
        return [
            Published(relation, version, recipe and msgspec.json.decode(recipe, type=ViewRecipe))
            for schema, table, version, recipe in rows
            if (relation := relations.find((self._database, schema, table)))
        ]

    def macros(self) -> dict[str, str]:
        """The name of each model's macro."""
        return dict(self._engine.rows(self._render("macros")))

    def record_macro(self, entry: Entry, macro: str) -> None:
        self._record(entry, "macro", SCHEMA, macro, None)

    def in_schema(self, name: str) -> Expr:
        return qualified(self._database, SCHEMA, name)

    def remove(self, name: str) -> None:
        self._prepare()
        for trained in self._readable(name):
            drop_reference_rows(self._engine, trained)
        self._allow_changes("history", "objects")
        self._engine.run_all(self._render("remove", name=name))

    def reference_tables(self, name: str) -> list[str]:
        models = (trained.predictor for trained in self._readable(name))
        return [model.table[-1] for model in models if isinstance(model, Neighbours)]

    def _readable(self, name: str) -> Iterator[Trained]:
        """A version that cannot be read can still be dropped."""
        for _, _, *stored in self._engine.rows(self._render("versions", name=name)):
            with suppress(CatalogError):
                yield decode(name, *stored)

    def _record(self, entry: Entry, kind: str, schema: str, name: str, recipe: str | None) -> None:
        place = {"object_schema": schema, "object_name": name}
        self._allow_changes("objects")
        self._engine.run_all(
            self._render(
                "record_object", entry=entry, name=entry.name, kind=kind, recipe=recipe, **place
            )
        )

    def _allow_changes(self, *tables: str) -> None:
        for table in tables:
            self._engine.allow_changes(self.in_schema(table), _KEYS[table])

    def _prepare(self) -> None:
        """Creates the tables, or brings those of format 1 up to date."""
        if not self._is_current():
            if self._engine.is_embedded and self._has("objects"):
                self._engine.run_all(self._render("upgrade_from_1"))
            self._engine.run_all(self._render("create"))

    def _is_current(self) -> bool:
        """Whether the last part to be created is there. Format 1, which was DuckDB's, has `live`."""
        return self._has("history" if self._engine.is_embedded else "live")

    def _has(self, table: str) -> bool:
        return self._engine.relations().find((self._database, SCHEMA, table)) is not None

    def _render(self, template: str, **values: object) -> Expr:
        partition = sha256(str(values.get("name")).encode()).hexdigest()[:32]
        place = {"schema": self._schema, "partition": partition}
        return render("catalog/" + template, now=render("utc_now"), **place, **values)
