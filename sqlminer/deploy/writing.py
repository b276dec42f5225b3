"""Puts a view or a table in place, with its comment, so that no failure leaves half of it.

Callers hold the engine's transaction. Spark has none, so there a table is written under another
name and then renamed.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from hashlib import sha256

from sqlminer.engines.engine import Engine
from sqlminer.engines.relations import Relation
from sqlminer.sql.dialects import POSTGRES
from sqlminer.sql.expressions import Expr, qualified, to_text, verbatim
from sqlminer.sql.templates import render


def write_object(
    engine: Engine,
    parts: tuple[str, ...],
    existing: Relation | None,
    query: Expr,
    comment: str,
    *,
    view: bool,
) -> int:
    """Returns the rows written."""
    if existing:
        parts = existing.catalog, existing.schema, existing.name
    name = qualified(*parts)
    if view and existing and existing.is_view and _can_stay(engine, existing, query):
        replace_view(engine, name, query, comment)
        return 0
    if not engine.has_transactions:
        _write_then_rename(engine, parts, existing, query, comment, view)
    else:
        with (
            _access_kept(engine, name) if view and existing and existing.is_view else nullcontext()
        ):
            if existing:
                engine.run(render("drop", view=existing.is_view, name=name))
            status = engine.rows(render("publish", view=view, name=name, query=query))
        engine.run(render("comment", view=view, name=name, comment=comment))
        if status and not view:
            return int(status[0][0])
    return (
        0 if view else int(engine.row(render("count_rows", rows=render("select", table=name)))[0])
    )


def recover(engine: Engine, parts: tuple[str, ...]) -> None:
    """Undoes what a killed write of this name left, on an engine with no transactions."""
    if engine.has_transactions:
        return
    relations, (draft, aside) = engine.relations(), _stand_ins(parts)
    if (old := relations.find(aside)) and not relations.find(parts):
        _rename(engine, aside, parts, old.is_view)
    for left in filter(None, map(relations.find, (draft, aside))):
        engine.run(render("drop", view=left.is_view, name=left.full_name))


def replace_view(engine: Engine, name: Expr, query: Expr, comment: str) -> None:
    with _access_kept(engine, name):
        engine.run(render("deploy/replace_view", name=name, query=query, comment=comment))
    if engine.has_transactions:  # otherwise it is part of that statement
        engine.run(render("comment", view=True, name=name, comment=comment))


@contextmanager
def _access_kept(engine: Engine, view: Expr) -> Iterator[None]:
    """PostgreSQL resets a view's security options when it is replaced, and its grants when dropped."""
    is_postgres = engine.dialect is POSTGRES
    statements = engine.rows(render("deploy/access", name=to_text(view))) if is_postgres else []
    yield
    for (statement,) in statements:
        engine.run(verbatim(statement))


def _can_stay(engine: Engine, view: Relation, query: Expr) -> bool:
    """Replacing a view keeps its grants and dependants. PostgreSQL allows it for the same columns."""
    if engine.dialect is not POSTGRES:
        return not engine.has_transactions
    return engine.columns(render("select", table=view.full_name)) == engine.columns(query)


def _write_then_rename(
    engine: Engine,
    parts: tuple[str, ...],
    existing: Relation | None,
    query: Expr,
    comment: str,
    view: bool,
) -> None:
    (draft, aside), rename = _stand_ins(parts), partial(_rename, engine)
    with ExitStack() as undo:
        undo.callback(engine.run, render("drop", view=view, name=qualified(*draft)))
        engine.run(
            render("publish", view=view, name=qualified(*draft), query=query, comment=comment)
        )
        if existing:
            rename(parts, aside, existing.is_view)
            undo.callback(rename, aside, parts, existing.is_view)
        rename(draft, parts, view)
        undo.pop_all()
    if existing:
        engine.run(render("drop", view=existing.is_view, name=qualified(*aside)))


def _stand_ins(parts: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names of the draft and of the table that it replaces, which a later run can work out."""
    token = sha256(parts[-1].lower().encode()).hexdigest()[:12]
    return (*parts[:-1], "sqlminer_new_" + token), (*parts[:-1], "sqlminer_old_" + token)


def _rename(engine: Engine, old: tuple[str, ...], new: tuple[str, ...], is_view: bool) -> None:
    # The new name may not have a catalog.
    engine.run(render("rename", view=is_view, old=qualified(*old), new=qualified(*new[-2:])))
