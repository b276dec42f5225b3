"""Refuses SQL that is larger than the active dialect's engine takes."""

from collections import Counter

import sqlglot
from sqlglot import TokenType

from sqlminer.errors import OptionError
from sqlminer.sql.dialects import active

_SMALLER = "Train a smaller model, with fewer trees or a lower max_depth or max_leaves"
_TERMS = {TokenType.IDENTIFIER, TokenType.NUMBER, TokenType.STRING, TokenType.NATIONAL_STRING}
_GLUE = {
    *(TokenType.WHEN, TokenType.THEN, TokenType.ELSE, TokenType.END, TokenType.ALIAS),
    *(TokenType.L_PAREN, TokenType.R_PAREN, TokenType.COMMA),
}


def check_size(statement: str) -> None:
    dialect = active()
    limits = dialect.limits
    way_out = _SMALLER
    if limits.raised_by:
        way_out += f", or raise {limits.raised_by} there and pass check_limits=False"
    _check(len(statement.encode()), limits.statement_bytes, "bytes", way_out)
    _check(len(statement), limits.statement_characters, "characters", way_out)
    if len(statement) > (limits.terms or limits.syntax_nodes or len(statement)):
        kinds = Counter(token.token_type for token in sqlglot.tokenize(statement, dialect.parser))
        terms = sum(kinds[kind] for kind in _TERMS)
        _check(terms, limits.terms, "names and constants", way_out)
        # An operator or a call is a node, and so is the list of its arguments.
        calls = sum(count for kind, count in kinds.items() if kind not in _TERMS | _GLUE)
        _check(terms + 2 * calls, limits.syntax_nodes, "syntax nodes, by estimate", way_out)


def check_columns(count: int) -> None:
    way_out = "Do without explain, or train a model with fewer classes, features or trees"
    _check(count, active().limits.columns, "columns in one SELECT", way_out)


def _check(found: int, limit: int | None, unit: str, way_out: str) -> None:
    if limit is not None and found > limit:
        raise OptionError(
            f"This model's SQL has {found:,} {unit}, and {active().title} takes {limit:,}. "
            f"{way_out}."
        )
