"""Has training compare text features by code point in DuckDB, as scoring does."""

from sqlminer.data.labelled import identifying
from sqlminer.data.roles import Roles, comparable
from sqlminer.data.sources import Source
from sqlminer.engines.engine import Engine
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.sql.types import Kind, by_code_point, kind_of


def feature_inputs(engine: Engine, source: Source, roles: Roles) -> dict[str, Expr]:
    values = {c.name: comparable(sql.column(c.name), c.type) for c in roles.candidates}
    texts = [c.name for c in roles.candidates if c.kind is Kind.TEXT]
    if not (texts and engine.is_embedded):
        return values
    # A row is hashed whole, which DuckDB refuses for two collations. Through bytes, text has none.
    if _has_collated_roles(engine, source, roles):
        return values | {n: sql.call("decode", sql.call("encode", values[n])) for n in texts}
    return values | {name: by_code_point(values[name], "VARCHAR") for name in texts}


def _has_collated_roles(engine: Engine, source: Source, roles: Roles) -> bool:
    """The target and the group keep their collation, which no type name shows."""
    kept = [roles.target] if kind_of(roles.target_type) is Kind.TEXT else []
    kept += [identifying(roles.group)] if roles.group else []
    return any(engine.row(render("is_collated", value=v, rows=source.query))[0] for v in kept)
