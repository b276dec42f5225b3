"""Creates and drops a model's views and tables, without ever harming anyone else's.

An object's comment says which model made it. That mark, not the catalog, decides ownership: it
goes when someone drops the object and makes their own under the same name.
"""

from sqlminer.catalog.store import SCHEMA, Catalog, Entry
from sqlminer.data.sources import Source
from sqlminer.deploy.queries import describe, owner_mark
from sqlminer.engines.engine import Engine
from sqlminer.engines.relations import Relation, find_relation, list_relations
from sqlminer.errors import CatalogError
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.parsing import split_name, tables_in
from sqlminer.sql.templates import render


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
    """Makes `query` a view or a table, in one transaction. Returns the rows written."""
    parts = split_name(name)
    with engine.transaction():
        relations = list_relations(engine)
        read = _relations_read(relations, sql.to_text(source.query)) if source else set()
        if view and any(relation.is_temporary for relation in read):
            raise CatalogError(
                f"The view {name!r} would read a DataFrame or a temporary table, and break when "
                "this connection closes. Save the rows as a table first, or score into a table."
            )
        if existing := find_relation(relations, parts):
            _check_replaceable(existing, entry, read, replace)
            engine.run(render("drop", view=existing.is_view, name=existing.full_name))
        full_name = existing.full_name if existing else sql.qualified(*parts)
        written = engine.rows(render("publish", view=view, name=full_name, query=query))
        engine.run(render("comment", view=view, name=full_name, comment=describe(entry)))
        if created := find_relation(list_relations(engine), parts):
            Catalog(engine).record_object(entry, created)
    return 0 if view else int(written[0][0])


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


def _check_replaceable(
    existing: Relation, entry: Entry, read: set[Relation], replace: bool
) -> None:
    kind = "view" if existing.is_view else "table"
    if existing in read:
        raise CatalogError(
            f"The {kind} {existing.name!r} is the source itself. Choose another name."
        )
    if existing.is_temporary or existing.schema == SCHEMA:
        whose = "temporary" if existing.is_temporary else "part of the model catalog"
        raise CatalogError(f"The {kind} {existing.name!r} is {whose}. Choose another name.")
    if not (replace or _is_made_by(existing, entry.name) or _is_made_by(existing, None)):
        raise CatalogError(
            f"A {kind} {existing.name!r} exists, and this model did not make it. "
            "Choose another name, or pass replace=True."
        )


def _is_made_by(relation: Relation, model: str | None) -> bool:
    return (relation.comment or "").startswith(owner_mark(model))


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
