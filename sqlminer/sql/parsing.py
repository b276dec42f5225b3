"""Reads the SQL that users write: expressions, object names and the tables of a query."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from sqlminer.errors import DataError, OptionError, require_text
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import active
from sqlminer.sql.expressions import Expr

_QUERY_START = re.compile(
    r"(\s|--[^\n]*\n|/\*.*?\*/)*(\(|(select|with|from|values)[\s(*\"'])", re.I | re.S
)
_NAME_PART = r'"(?:[^"]|"")+"|[^".]+'


@dataclass(frozen=True)
class UserExpression:
    sql: Expr
    names: tuple[str, ...]
    """The columns that it reads."""


def parse_expression(text: str, role: str) -> UserExpression:
    """One expression over a row's own columns, handed to the engine as it was written."""
    try:
        (tree,) = sqlglot.parse(text, dialect=active().parser)
    except (SqlglotError, ValueError):
        tree = None
    if not isinstance(tree, exp.Condition) or tree.find(exp.Query, exp.Star, exp.Columns):
        raise OptionError(
            f"The {role} {text!r} is neither a column nor an SQL expression over a row's columns. "
            "Check the spelling, and put double quotes around odd names in an expression."
        )
    names = tuple(dict.fromkeys(found.parts[0].name for found in tree.find_all(exp.Column)))
    return UserExpression(exp.Paren(this=sql.verbatim(_without_ending(text))), names)


def is_query(text: str) -> bool:
    return _QUERY_START.match(text) is not None


def query_body(text: str) -> Expr:
    """A query without its closing semicolon or comment, so that it can stand in brackets."""
    return sql.verbatim(_without_ending(text))


def single_query(text: str) -> Expr:
    """As `query_body`, for a query that no engine here can check."""
    if not is_single(text):
        raise DataError("A source is one SELECT, but this is several statements.")
    return query_body(text)


def is_single(text: str) -> bool:
    tokens = sqlglot.tokenize(_without_ending(text), dialect=active().parser)
    return all(token.token_type is not sqlglot.TokenType.SEMICOLON for token in tokens)


def output_names(query: str) -> list[str] | None:
    """The names of a query's columns, if it spells them all out."""
    tree = _parsed(query)
    if not isinstance(tree, exp.Query) or tree.is_star:
        return None
    names = [item.output_name for item in tree.selects if isinstance(item, exp.Alias | exp.Column)]
    return names if len(names) == len(tree.selects) else None


def _without_ending(text: str) -> str:
    try:
        tokens = sqlglot.tokenize(text, dialect=active().parser)
    except SqlglotError as error:
        raise DataError(f"The SQL {text!r} has an unclosed quote or comment.") from error
    last = max(t.end for t in tokens if t.token_type is not sqlglot.TokenType.SEMICOLON)
    return text[: last + 1]


def split_name(name: str) -> tuple[str, ...]:
    """The parts of `table`, `schema.table` or `catalog.schema.table`, each quoted or not."""
    if not re.fullmatch(
        rf"(?:{_NAME_PART})(?:\.(?:{_NAME_PART})){{0,2}}", require_text("A name", name)
    ):
        raise OptionError(f'{name!r} is not a table name. Write table, schema.table or "a.b".')
    parts = re.findall(_NAME_PART, name)
    return tuple(p[1:-1].replace('""', '"') if p.startswith('"') else p for p in parts)


def tables_in(query: str) -> list[tuple[str, ...]]:
    """The named tables that a query reads, as far as sqlglot can parse it."""
    tree = _parsed(query)
    if tree is None:
        return []
    own = {cte.alias.casefold() for cte in tree.find_all(exp.CTE)}
    return [
        tuple(part.name for part in table.parts)
        for table in tree.find_all(exp.Table)
        if isinstance(table.this, exp.Identifier) and (table.db or table.name.casefold() not in own)
    ]


def replace_paths(query: str, replacement: Callable[[str], str | None]) -> str:
    """Rewrites the quoted names in a query's FROM clauses for which `replacement` gives text."""
    spans = {
        (node.meta["start"], node.meta["end"]): new
        for node in _names_in_from(query)
        if (new := replacement(node.name))
    }
    for (start, end), new in sorted(spans.items(), reverse=True):
        query = query[:start] + sql.to_text(sql.text(new)) + query[end + 1 :]
    return query


def paths_in(query: str) -> list[str]:
    """The names in a query's FROM clauses that could be paths."""
    return [node.name for node in _names_in_from(query)]


def _names_in_from(query: str) -> list[Expr]:
    tree = _parsed(query)
    return [
        node
        for table in (tree.find_all(exp.Table) if tree else ())
        for node in (table.this.find_all(exp.Literal, exp.Identifier) if table.this else ())
        if "start" in node.meta
    ]


def _parsed(query: str) -> Expr | None:
    try:
        return sqlglot.parse_one(query, dialect=active().parser)
    except SqlglotError:
        return None
