"""Creates and drops the views and tables of models and segmenters, without harming anyone else's.

An object's comment says which model made it. That mark, not the catalog, decides ownership: it
goes when someone drops the object and makes their own under the same name.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from sqlminer.catalog.segmenters import Segmenters
from sqlminer.catalog.store import SCHEMA, Catalog, Entry, ViewRecipe
from sqlminer.data.sources import Source
from sqlminer.deploy.queries import describe, owner_mark
from sqlminer.deploy.writing import recover, write_object
from sqlminer.engines.engine import Engine
from sqlminer.engines.relations import Relation, Relations
from sqlminer.errors import CatalogError
from sqlminer.learners.reference_rows import LASTING
from sqlminer.models.neighbours import TABLE_STEM
from sqlminer.segmentation.model import TEMPORARY_STEM, WordModel
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.parsing import split_name, tables_in
from sqlminer.sql.templates import render


@dataclass(frozen=True)
class Maker:
    """The model or segmenter that an object is made from."""

    kind: str
    comment: str
    marks: tuple[str, str]
    """How comments start on its own objects, and on those of one with no name."""

    def may_replace(self, relation: Relation) -> bool:
        """A view holds no data. A table of scores is only for the same model to write again."""
        comment, (own, unnamed) = relation.comment or "", self.marks
        if relation.is_view:
            return comment.startswith(self.marks)
        return comment == self.comment if own == unnamed else comment.startswith(own)


def model_maker(entry: Entry, detail: str = "") -> Maker:
    return Maker("model", describe(entry) + detail, (owner_mark(entry.name), owner_mark(None)))


def publish(
    engine: Engine,
    entry: Entry,
    name: str,
    query: Expr,
    source: Source | None,
    *,
    replace: bool,
    recipe: ViewRecipe | None = None,
    maker: Maker | None = None,
) -> int:
    """Makes `query` a table or, given its recipe, a view, and records it. Returns the rows written."""
    maker, view = maker or model_maker(entry), recipe is not None
    with engine.transaction():
        Catalog(engine).require_stored(entry)
        written = publish_as(engine, maker, name, query, source, view=view, replace=replace)
        created = engine.relations().find(split_name(name))
        if created and created.in_current_database:  # a transaction can write to only one
            Catalog(engine).record_object(entry, created, recipe)
    return written


def publish_as(
    engine: Engine,
    maker: Maker,
    name: str,
    query: Expr,
    source: Source | None,
    *,
    view: bool,
    replace: bool,
) -> int:
    """Makes `query` a view or a table, in one transaction. Returns the rows written."""
    parts = split_name(name)
    recover(engine, parts)
    with engine.transaction():
        relations = engine.relations()
        read = relations.read_by(sql.to_text(source.query)) if source else set()
        if view:
            _check_lasting(name, query, read, relations if engine.is_embedded else ())
        if existing := relations.find_target(parts):
            check_replaceable(existing, maker, read, replace=replace, view=view)
        written = write_object(engine, parts, existing, query, maker.comment, view=view)
        if view and source and engine.is_embedded:  # the others settle names when a view is made
            _check_same_tables(engine.relations(), parts, source)
    return written


def segmenter_maker(model: WordModel) -> Maker:
    version = f"version {model.version}, " if model.version else ""
    marks = (_segmenter_mark(model.name), _segmenter_mark(None))
    return Maker("segmenter", f"{marks[0]}{version}order {model.order}", marks)


def drop_segmenter(engine: Engine, name: str) -> list[str]:
    """Drops every version and the segmenter's views, whose names it returns. Its outputs stay."""
    segmenters = Segmenters(engine)
    with engine.transaction():
        stems = segmenters.stems(name)
        if models := segmenters.models_using(stems):
            raise CatalogError(
                f"The segmenter {name!r} is used by the stored model {models[0]!r}. "
                "Drop that model first."
            )
        views = [
            each
            for each in engine.relations()
            if each.catalog in (segmenters.database, "temp")
            and any(stem in (each.view_sql or "") for stem in stems)
        ]
        for view in views:
            if not (view.comment or "").startswith(_segmenter_mark(name)):
                raise CatalogError(
                    f"The segmenter {name!r} is used by the view {view.name!r}, which it did not "
                    "make. Drop that view first."
                )
        for view in views:
            engine.run(render("drop", view=True, name=view.full_name))
        segmenters.remove(name)
    return [view.name for view in views]


def _check_lasting(
    name: str, query: Expr, read: set[Relation], relations: Iterable[Relation]
) -> None:
    text = sql.to_text(query)
    if any(each.name.startswith(TEMPORARY_STEM) and each.name in text for each in relations):
        raise CatalogError(
            f"The view {name!r} would read an unnamed segmenter, and break when this connection "
            "closes. Train the segmenter with name=, or write a table with into=."
        )
    if any(
        each.is_temporary and each.name.startswith(TABLE_STEM) and each.name in text
        for each in relations
    ):
        raise CatalogError(
            f"The view {name!r} would read the rows of an unnamed knn model, and break when this "
            "connection closes. Train the model with name=, or write a table with into=."
        )
    if any(relation.is_temporary for relation in read):
        raise CatalogError(
            f"The view {name!r} would read a DataFrame or a temporary table, and break when "
            "this connection closes. Save the rows as a table first, or score into a table."
        )


def _check_same_tables(relations: Relations, view: tuple[str, ...], source: Source) -> None:
    """A view looks a name up beside itself first, where it may mean another table."""
    home = relations.find(view)
    for parts in tables_in(sql.to_text(source.query)):
        beside = home and relations.find((home.catalog, home.schema)[: 3 - len(parts)] + parts)
        meant = relations.find(parts)
        if beside and meant and beside != meant:
            raise CatalogError(
                f"In that view, {'.'.join(parts)} would mean {beside.catalog}.{beside.schema}.{beside.name}. "
                f"Write {meant.catalog}.{meant.schema}.{meant.name} in a SELECT as the source."
            )


def check_replaceable(
    existing: Relation, maker: Maker, read: set[Relation], *, replace: bool, view: bool
) -> None:
    kind = "view" if existing.is_view else "table"
    if existing in read:
        raise CatalogError(
            f"The {kind} {existing.name!r} is the source itself. Choose another name."
        )
    if existing.is_temporary or existing.schema in (SCHEMA, *LASTING):
        whose = "temporary" if existing.is_temporary else "part of the model catalog"
        raise CatalogError(f"The {kind} {existing.name!r} is {whose}. Choose another name.")
    if not (replace or (existing.is_view == view and maker.may_replace(existing))):
        raise CatalogError(
            f"A {kind} {existing.name!r} exists, and this {maker.kind} did not make it as such. "
            "Choose another name, or pass replace=True."
        )


def _segmenter_mark(name: str | None) -> str:
    quoted = f" {json.dumps(name, ensure_ascii=False)}" if name else ""
    return f"sqlminer segmenter{quoted}: "
