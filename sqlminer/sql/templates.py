"""Renders the statements of sql_templates/.

A template cannot splice raw text: a Python string always becomes a string literal.
"""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr


def render(template: str, /, **values: object) -> Expr:
    statement = _environment().get_template(template + ".sql.j2").render(values)
    return sql.verbatim(statement.strip())


def _to_sql(value: object) -> str:
    match value:
        case bool():
            return sql.to_text(sql.boolean(value))
        case int():
            return str(value)
        case float():
            return sql.to_text(sql.double(value))
        case str():
            return sql.to_text(sql.text(value))
        case Expr():
            return sql.to_text(value)
        case list() | tuple():
            return ", ".join(map(_to_sql, value))
    raise TypeError(f"{value!r} has no form in SQL")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("sqlminer.sql_templates", ""),
        undefined=StrictUndefined,
        finalize=_to_sql,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters["name"] = sql.identifier
    return environment
