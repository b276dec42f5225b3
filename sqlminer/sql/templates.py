"""Renders the statements of sql_templates/.

A template cannot splice raw text: a Python string always becomes a string literal.
A file in the active dialect's folder stands in for the one of the same name outside it.
"""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import active
from sqlminer.sql.expressions import Expr


def render(template: str, /, **values: object) -> Expr:
    return sql.verbatim(_template(active().name, template).render(values).strip())


@cache
def _template(dialect: str, name: str) -> Template:
    file = name + ".sql.j2"
    return _environment(dialect).select_template([dialect + "/" + file, file])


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
def _environment(dialect: str) -> Environment:
    """One for each dialect, since Jinja spells a template's constants when it compiles it."""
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
    environment.filters["type"] = lambda name: sql.verbatim(active().type_name(name))
    # Spark fills in ${variables} even there, and their text could end the comment.
    environment.filters["comment"] = lambda line: sql.verbatim(
        sql.to_text(line).replace("${", "$ {")
    )
    environment.filters["function"] = lambda name: sql.verbatim(active().function(name))
    environment.globals["fence"] = sql.verbatim(active().fence or "")
    environment.globals["call"] = sql.call
    return environment
