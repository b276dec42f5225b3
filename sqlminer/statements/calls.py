"""Finds the ML functions in ordinary SQL, which is otherwise left to the engine."""

from sqlminer.errors import suggest
from sqlminer.statements.commands import Call, Fragment
from sqlminer.statements.tokens import Cursor, Script, Token
from sqlminer.statements.values import items_until, read_number, read_value

_SCORING = ("PREDICT", "EXPLAIN_PREDICT")
FUNCTIONS = (*_SCORING, "EVALUATE", "RULES", "FEATURE_IMPORTANCE")
_SETTINGS = ("prefix", "keep")
_DEEPEST = 20

Scopes = tuple[Fragment, ...]


def read_fragment(
    script: Script, tokens: list[Token], outer: Scopes = (), depth: int = 0
) -> Fragment:
    cursor, calls = Cursor(script, tokens), list[Call]()
    # For each open bracket, where its WITH clause starts and where its last whole CTE ends.
    clauses: list[list[int]] = [[]]
    holds_cte: list[bool] = []
    while token := cursor.token:
        if _starts_call(cursor):
            spans = (span for span in clauses if len(span) == 2)
            scopes = [
                Fragment(start, end, tuple(c for c in calls if start <= c.start < end))
                for start, end in spans
            ]
            calls.append(_read_call(cursor, (*outer, *scopes), depth))
            continue
        if token.is_one_of("WITH") and _starts_with_clause(cursor):
            clauses[-1] = [token.start]
        elif token.is_one_of("("):
            after_as = cursor.place > 0 and tokens[cursor.place - 1].is_one_of("AS", "MATERIALIZED")
            holds_cte.append(after_as and bool(clauses[-1]) and _may_extend(cursor, clauses[-1]))
            clauses.append([])
        elif token.is_one_of(")") and holds_cte:
            clauses.pop()
            if holds_cte.pop():
                clauses[-1][1:] = [token.end]
        cursor.place += 1
    return Fragment(tokens[0].start, tokens[-1].end, tuple(calls))


def read_model_name(cursor: Cursor) -> str:
    parts = [cursor.name("the model's name")]
    while cursor.takes("."):
        parts.append(cursor.name("the rest of the model's name"))
    return ".".join(parts)


def _starts_with_clause(cursor: Cursor) -> bool:
    after = Cursor(cursor.script, cursor.tokens, cursor.place + 1)
    return not (after.sees("TIME", "ZONE") or after.sees("ORDINALITY") or after.sees("("))


def _may_extend(cursor: Cursor, clause: list[int]) -> bool:
    """A CTE comes first in its clause, or after a comma that follows the one before."""
    return len(clause) == 1 or next(t for t in cursor.tokens if t.start >= clause[1]).is_one_of(",")


def _starts_call(cursor: Cursor) -> bool:
    """A schema of the user's may be named ml too, so the first argument has to be a MODEL."""
    if not cursor.sees("ML", ".") or cursor.place + 2 >= len(cursor.tokens):
        return False
    after = Cursor(cursor.script, cursor.tokens, cursor.place + 3)
    if not after.takes("(", "MODEL"):
        return False
    return bool(after.token and (after.token.kind == "quoted" or after.token.text.isidentifier()))


def _read_call(cursor: Cursor, scopes: Scopes, depth: int) -> Call:
    script, start = cursor.script, cursor.offset
    if depth >= _DEEPEST:
        raise script.error(start, f"ML functions nest at most {_DEEPEST} deep.")
    cursor.takes("ML", ".")
    function = cursor.next("a function").text.upper()
    if function not in FUNCTIONS:
        raise script.error(start, f"There is no ML.{function}. {suggest(function, FUNCTIONS)}")
    cursor.takes("(", "MODEL")
    model, version, rows, settings = read_model_name(cursor), None, None, {}
    if cursor.takes("VERSION"):
        at, number = cursor.offset, read_number(cursor, "the version's number")
        if not isinstance(number, int):
            raise script.error(at, "A version is a whole number.")
        version = number
    if function in _SCORING or (function == "EVALUATE" and cursor.sees(",")):
        cursor.expect(",", "a comma and the rows to score")
        rows = _read_rows(cursor, scopes, depth)
    if function in _SCORING and cursor.takes(","):
        settings = _read_settings(cursor)
    cursor.expect(")", f"the closing bracket of ML.{function}")
    end = cursor.tokens[cursor.place - 1].end
    return Call(function, start, end, model, version, rows, settings, scopes)


def _read_rows(cursor: Cursor, scopes: Scopes, depth: int) -> Fragment:
    if cursor.sees("("):
        first = cursor.place
        cursor.skip_brackets()
    else:
        cursor.expect("TABLE", "TABLE and a name, or a query in brackets")
        first = cursor.place
        if cursor.token and cursor.token.kind == "string":
            cursor.place += 1
        else:
            cursor.name("the table's name")
            while cursor.takes("."):
                cursor.name("the rest of the table's name")
    return read_fragment(cursor.script, cursor.tokens[first : cursor.place], scopes, depth + 1)


def _read_settings(cursor: Cursor) -> dict[str, object]:
    cursor.expect("STRUCT", "settings, as in STRUCT('new_' AS prefix)")
    cursor.expect("(")
    settings = {}
    for _ in items_until(cursor, ")"):
        value = read_value(cursor)
        cursor.expect("AS")
        at, name = cursor.offset, cursor.name("the setting's name").lower()
        if name not in _SETTINGS:
            raise cursor.script.error(
                at, f"There is no setting {name!r}. {suggest(name, _SETTINGS)}"
            )
        settings[name] = value
    return settings
