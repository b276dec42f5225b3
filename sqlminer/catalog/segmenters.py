"""Stored segmenters: a row of `sqlminer.segmenters` and a few side tables for each version.

The newest version is the live one. Reading never creates anything.
"""

from hashlib import sha256

import msgspec

from sqlminer.catalog.format import check_storable, decoded
from sqlminer.catalog.store import SCHEMA
from sqlminer.engines.engine import Engine
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import CatalogError, suggest
from sqlminer.segmentation.model import GRAMS, WordModel, table_names
from sqlminer.segmentation.training import Counts, Home, write_model
from sqlminer.sql.expressions import Expr, qualified
from sqlminer.sql.names import safe_suffixes
from sqlminer.sql.templates import render

FORMAT_VERSION = 1


class Segmenters:
    def __init__(self, engine: Engine) -> None:
        engine.require_embedded("The segmenter", "Segment the text there, or go without it.")
        self._engine = engine
        self.database, self._read_only = engine.row(render("current_database"))
        # In a database of the same name, the engine refuses the schema's name alone as ambiguous.
        self._place = (SCHEMA, SCHEMA) if self.database.lower() == SCHEMA else (SCHEMA,)

    def check_can_store(self, name: object) -> None:
        check_storable("segmenter", name, read_only=self._read_only)

    def add(self, space: Workspace, name: str, counts: Counts) -> WordModel:
        with self._engine.transaction():
            self._engine.run(self._render("create"))
            (version,) = self._engine.row(self._render("next_version", name=name))
            model = write_model(
                space, counts, Home(name, version, self._place, _stem(name, version))
            )
            json = msgspec.json.encode(model).decode()
            self._engine.run(self._render("add", model=model, format=FORMAT_VERSION, json=json))
        return model

    def load(self, name: str, version: int | None = None) -> WordModel:
        found = [row for row in self._stored(name) if version in (None, row[0])]
        if not found:
            raise CatalogError(
                f"The segmenter {name!r} has no version {version}. List the segmenters to see."
            )
        return self._decode(name, *max(found)[1:])

    def stems(self, name: str) -> list[str]:
        """How the names of each version's tables start."""
        return [_stem(name, version) for version, *_ in self._stored(name)]

    def listing(self, *, all_versions: bool = False) -> Expr:
        return self._render("list", exists=self._has("segmenters"), all_versions=all_versions)

    def models_using(self, stems: list[str]) -> list[str]:
        if not self._has("models"):
            return []
        return [name for (name,) in self._engine.rows(self._render("users", stems=stems))]

    def remove(self, name: str) -> None:
        for stem in self.stems(name):
            for table in table_names(self._place, stem, len(GRAMS)).values():
                self._engine.run(render("drop", view=False, name=table))
        self._engine.run(self._render("remove", name=name))

    def _stored(self, name: str) -> list[tuple[int, int, str]]:
        """Version, format and JSON, oldest first."""
        names = [row[0] for row in self._engine.rows(self.listing())]
        if name not in names:
            raise CatalogError(f"There is no segmenter named {name!r}. {suggest(str(name), names)}")
        return self._engine.rows(self._render("load", name=name))

    def _decode(self, name: str, format_version: int, text: str) -> WordModel:
        model = decoded("segmenter", name, text, WordModel, format_version, FORMAT_VERSION)
        return msgspec.structs.replace(model, schema=self._place)  # the file may have been renamed

    def _has(self, table: str) -> bool:
        return bool(self._engine.relations().find((self.database, SCHEMA, table)))

    def _render(self, template: str, **values: object) -> Expr:
        schema = qualified(self.database, SCHEMA)
        return render(
            "segmentation/catalog/" + template, schema=schema, now=render("utc_now"), **values
        )


def _stem(name: str, version: int) -> str:
    """The digest keeps apart names that differ only in case or punctuation, and ends the version."""
    digest = sha256(name.encode()).hexdigest()[:8]
    return f"segmenter_{safe_suffixes([name])[0]}_v{version}_{digest}"
