"""Stores versions and changes the live one. Its macro and views change in the same transaction."""

from collections.abc import Sequence

from sqlminer.catalog.history import Action, version_before
from sqlminer.catalog.store import Catalog, Entry, Published
from sqlminer.deploy.macros import drop_macro, write_macro
from sqlminer.deploy.queries import describe, owner_mark, view_query
from sqlminer.deploy.writing import replace_view
from sqlminer.engines.engine import Engine
from sqlminer.engines.relations import Relation
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import CatalogError, DataError, EngineError, OptionError
from sqlminer.learners.fitted import Trained
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import Column


def store(engine: Engine, name: str, trained: Trained, *, live: bool = True) -> Entry:
    """Adds a version. Published views stay as they are."""
    catalog = Catalog(engine)
    with engine.transaction():
        catalog.lock()
        replaced = catalog.live_versions().get(name)
        entry = catalog.add(name, trained)
        if live:
            catalog.make_live(entry, "store", replaced)
            write_macro(engine, catalog, entry)
    return entry


def promote(space: Workspace, name: str, version: int, action: Action = "promote") -> list[str]:
    """Makes a version live, and puts it behind the model's views, whose names it returns."""
    engine, catalog = space.engine, Catalog(space.engine)
    with engine.transaction():
        catalog.lock()
        entry, live = catalog.load(name, version), catalog.require(name)
        views = [view for view in views_of(catalog, name) if view.version != version]
        queries = plan_swap(space, entry, views)
        # A rollback undoes what the views' readers saw change.
        catalog.make_live(entry, action, max((view.version for view in views), default=live))
        write_macro(engine, catalog, entry)
        for view, query in zip(views, queries, strict=True):
            replace_view(engine, view.relation.full_name, query, describe(entry))
            catalog.record_object(entry, view.relation, view.recipe)
    return [view.relation.name for view in views]


def roll_back(space: Workspace, name: str) -> tuple[int, list[str]]:
    """The version that is live again, and the views that changed."""
    catalog = Catalog(space.engine)
    with space.engine.transaction():
        live = catalog.require(name)
        version = version_before(catalog.history(name), live)
        if version is None:
            raise CatalogError(
                f"No version of {name!r} was live before version {live}, so there is nothing to "
                "roll back to. Promote a version by its number."
            )
        return version, promote(space, name, version, "rollback")


def drop_model(engine: Engine, name: str) -> list[str]:
    """Drops every version and the model's views, whose names it returns. Score tables stay."""
    catalog = Catalog(engine)
    catalog.require(name)
    with engine.transaction():
        views = [view.relation for view in views_of(catalog, name)]
        _check_no_other_readers(engine, catalog.reference_tables(name), views, name)
        for view in views:
            engine.run(render("drop", view=True, name=view.full_name))
        drop_macro(engine, catalog, name)
        catalog.remove(name)
    return [view.name for view in views]


def _check_no_other_readers(
    engine: Engine, tables: list[str], own: list[Relation], name: str
) -> None:
    """A knn model's rows go with it."""
    for each in engine.relations() if tables else ():
        if each not in own and any(table in (each.view_sql or "") for table in tables):
            raise CatalogError(
                f"The rows of the model {name!r} are read by the view {each.name!r}, which would "
                "not be dropped with it. Drop that view first."
            )


def views_of(catalog: Catalog, name: str) -> list[Published]:
    """Those that still carry the model's mark."""
    return [
        each
        for each in catalog.objects(name)
        if each.relation.is_view and (each.relation.comment or "").startswith(owner_mark(name))
    ]


def plan_swap(space: Workspace, entry: Entry, views: Sequence[Published]) -> list[Expr]:
    """Each view's query under this version. It writes nothing, and refuses a change of columns."""
    return [_same_view(space, entry, view) for view in views]


def _same_view(space: Workspace, entry: Entry, view: Published) -> Expr:
    refusal = f"Version {entry.version} of {entry.name!r} cannot go behind the view {view.relation.name!r}"
    way_out = "Create the view again from that version, or drop it, and then promote."
    if view.recipe is None:
        raise CatalogError(f"{refusal}: the release that made it kept no recipe. {way_out}")
    try:
        query = view_query(space, entry, view.recipe)
        before = space.engine.columns(render("select", table=view.relation.full_name))
    except (DataError, OptionError, EngineError) as error:
        raise CatalogError(f"{refusal}. {error}") from error
    if not space.engine.is_embedded:  # DuckDB looks names up when a view is read
        read_by = space.engine.relations().read_by
        for other in read_by(view.recipe.query) - read_by(view.relation.view_sql or ""):
            raise CatalogError(
                f"{refusal}: its source would now mean {other.schema}.{other.name}, which it does "
                f"not read. Check the search path. {way_out}"
            )
    after = space.engine.columns(query)
    if before != after:
        raise CatalogError(f"{refusal}: {_difference(before, after)}. {way_out}")
    return query


def _difference(before: Sequence[Column], after: Sequence[Column]) -> str:
    old, new = ({column.name: column.type for column in each} for each in (before, after))
    changes = {
        "lose": [name for name in old if name not in new],
        "gain": [name for name in new if name not in old],
        "change": [f"{n} from {old[n]} to {new[n]}" for n in old if new.get(n, old[n]) != old[n]],
    }
    told = [f"{verb} {', '.join(names)}" for verb, names in changes.items() if names]
    return "it would " + (" and ".join(told) or "put its columns in another order")
