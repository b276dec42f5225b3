"""Creates and drops the views and tables of models and segmenters, without harming anyone else's.

An object's comment says which model made it. That mark, not the catalog, decides ownership: it
goes when someone drops the object and makes their own under the same name.
"""

import json
from dataclasses import dataclass

from sqlminer.catalog.segmenters import Segmenters
from sqlminer.catalog.store import SCHEMA, Catalog, Entry
from sqlminer.data.sources import Source
from sqlminer.deploy.queries import describe, owner_mark
from sqlminer.engines.engine import Engine
from sqlminer.engines.relations import Relation, find_relation, list_relations
from sqlminer.errors import CatalogError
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
    marks: tuple[str, ...]
    """How the comments start on the objects that it may replace."""


def publish(
    engine: Engine,
    entry: Entry,
    name: str,
    query: Expr,
    source: Source | None,
    *,
    view: bool,
    replace: bool,
) -> int:
    """Makes a model's `query` a view or a table, and records it. Returns the rows written."""
    maker = Maker("model", describe(entry), (owner_mark(entry.name), owner_mark(None)))
    with engine.transaction():
        written = publish_as(engine, maker, name, query, source, view=view, replace=replace)
        if created := find_relation(list_relations(engine), split_name(name)):
            Catalog(engine).record_object(entry, created)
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
    with engine.transaction():
        relations = list_relations(engine)
        read = _relations_read(relations, sql.to_text(source.query)) if source else set()
        if view:
            _check_lasting(name, query, read, relations)
        if existing := find_relation(relations, parts):
            _check_replaceable(existing, maker, read, replace)
            engine.run(render("drop", view=existing.is_view, name=existing.full_name))
        full_name = existing.full_name if existing else sql.qualified(*parts)
        written = engine.rows(render("publish", view=view, name=full_name, query=query))
        engine.run(render("comment", view=view, name=full_name, comment=maker.comment))
    return 0 if view else int(written[0][0])


def segmenter_maker(model: WordModel) -> Maker:
    version = f"version {model.version}, " if model.version else ""
    marks = (_segmenter_mark(model.name), _segmenter_mark(None))
    return Maker("segmenter", f"{marks[0]}{version}order {model.order}", marks)


def drop_model(engine: Engine, name: str) -> list[str]:
    """Drops every version and the model's views, whose names it returns. Score tables stay."""
    catalog = Catalog(engine)
    catalog.require(name)
    with engine.transaction():
        relations = list_relations(engine)
        found = (find_relation(relations, parts) for parts in catalog.objects(name))
        views = [each for each in found if each and each.is_view and _is_made_by(each, name)]
        for view in views:
            engine.run(render("drop", view=True, name=view.full_name))
        catalog.remove(name)
    return [view.name for view in views]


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
            for each in list_relations(engine)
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


def _check_lasting(name: str, query: Expr, read: set[Relation], relations: list[Relation]) -> None:
    text = sql.to_text(query)
    if any(each.name.startswith(TEMPORARY_STEM) and each.name in text for each in relations):
        raise CatalogError(
            f"The view {name!r} would read an unnamed segmenter, and break when this connection "
            "closes. Train the segmenter with name=, or write a table with into=."
        )
    if any(relation.is_temporary for relation in read):
        raise CatalogError(
            f"The view {name!r} would read a DataFrame or a temporary table, and break when "
            "this connection closes. Save the rows as a table first, or score into a table."
        )


def _check_replaceable(
    existing: Relation, maker: Maker, read: set[Relation], replace: bool
) -> None:
    kind = "view" if existing.is_view else "table"
    if existing in read:
        raise CatalogError(
            f"The {kind} {existing.name!r} is the source itself. Choose another name."
        )
    if existing.is_temporary or existing.schema == SCHEMA:
        whose = "temporary" if existing.is_temporary else "part of the model catalog"
        raise CatalogError(f"The {kind} {existing.name!r} is {whose}. Choose another name.")
    if not (replace or (existing.comment or "").startswith(maker.marks)):
        raise CatalogError(
            f"A {kind} {existing.name!r} exists, and this {maker.kind} did not make it. "
            "Choose another name, or pass replace=True."
        )


def _is_made_by(relation: Relation, model: str | None) -> bool:
    return (relation.comment or "").startswith(owner_mark(model))


def _segmenter_mark(name: str | None) -> str:
    quoted = f" {json.dumps(name, ensure_ascii=False)}" if name else ""
    return f"sqlminer segmenter{quoted}: "


def _relations_read(relations: list[Relation], query: str) -> set[Relation]:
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
