"""Builders of sqlglot trees.

sqlglot's own helpers parse their arguments and copy whole subtrees, which is too slow for a model
of thousands of nodes, and its generator adds no brackets. These do neither, and bracket by need.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.generator import Generator

Expr = exp.Expr

_UNPRINTABLE = re.compile(r"([\x00-\x1f])")


def verbatim(sql: str) -> Expr:
    """SQL that is already complete: a rendered template, or a user's own checked SQL."""
    return exp.Var(this=sql)


def to_text(node: Expr, *, pretty: bool = False) -> str:
    if isinstance(node, exp.Var) or (isinstance(node, exp.Literal) and not node.is_string):
        return str(node.this)  # most calls
    return _generator(pretty).generate(node, copy=False)


@cache
def _generator(pretty: bool) -> Generator:
    """Setting one up costs more than most expressions take to write."""
    return DuckDB().generator(pretty=pretty, max_text_width=100)


def identifier(name: str) -> Expr:
    return exp.Identifier(this=name, quoted=True)


def column(name: str) -> Expr:
    return exp.Column(this=identifier(name))


def star(without: Sequence[str] = ()) -> Expr:
    return exp.Star(except_=[column(name) for name in without])


def qualified(*parts: str) -> Expr:
    return verbatim(".".join(to_text(identifier(part)) for part in parts))


def alias(value: Expr, name: str) -> Expr:
    return exp.Alias(this=value, alias=identifier(name))


def null() -> Expr:
    return exp.Null()


def boolean(value: bool) -> Expr:
    return exp.Boolean(this=value)


def number(value: int | str) -> Expr:
    return exp.Literal(this=str(value), is_string=False)


def double(value: float) -> Expr:
    """A DOUBLE literal. Without an exponent, the engine would read a DECIMAL."""
    digits = repr(float(value))
    if not math.isfinite(value):
        return cast(text(digits), "DOUBLE")
    return number(digits if "e" in digits else digits + "e0")


def text(value: str) -> Expr:
    """A string literal. Control characters are spelled out: SQL text cannot carry them all."""
    pieces = [
        call("chr", number(ord(piece))) if odd % 2 else exp.Literal(this=piece, is_string=True)
        for odd, piece in enumerate(_UNPRINTABLE.split(value))
    ]
    return pieces[0] if len(pieces) == 1 else call("concat", *pieces)


def call(function: str, *arguments: Expr) -> Expr:
    return exp.Anonymous(this=function, expressions=list(arguments))


def cast(value: Expr, type_name: str) -> Expr:
    return exp.Cast(this=value, to=exp.DataType(this=exp.DType.USERDEFINED, kind=type_name))


def array(items: Iterable[Expr]) -> Expr:
    return verbatim("[" + ", ".join(map(to_text, items)) + "]")


def packed_list(values: Iterable[object], type_name: str) -> Expr:
    """A list of numbers or times as one string, which parses far faster than many literals."""
    return cast(text("[" + ",".join(map(str, values)) + "]"), type_name + "[]")


def packed_structs(fields: Mapping[str, Sequence[int]]) -> Expr:
    """A list of structs of BIGINTs, from the values of each field."""
    rows = ("(" + ",".join(map(str, row)) + ")" for row in zip(*fields.values(), strict=True))
    members = ", ".join(to_text(identifier(name)) + " BIGINT" for name in fields)
    return packed_list(rows, "STRUCT(" + members + ")")


def select(columns: Iterable[Expr]) -> Expr:
    return exp.Select(expressions=list(columns))


def inline_table(columns: Mapping[str, Expr]) -> Expr:
    """A SELECT whose columns are the elements of equally long lists."""
    return select(alias(call("unnest", values), name) for name, values in columns.items())


def integer_table(names: Sequence[str], rows: Sequence[Sequence[int]]) -> Expr:
    columns = zip(names, zip(*rows, strict=True), strict=True)
    return inline_table({name: packed_list(values, "BIGINT") for name, values in columns})


def _bracketed(node: Expr) -> Expr:
    return exp.Paren(this=node) if isinstance(node, exp.Binary | exp.In | exp.Not) else node


def _operator(kind: type[exp.Binary]) -> Callable[[Expr, Expr], Expr]:
    return lambda left, right: kind(this=_bracketed(left), expression=_bracketed(right))


equals = _operator(exp.EQ)
differs = _operator(exp.NEQ)
greater = _operator(exp.GT)
at_most = _operator(exp.LTE)
times = _operator(exp.Mul)
over = _operator(exp.Div)
plus = _operator(exp.Add)
minus = _operator(exp.Sub)
bit_and = _operator(exp.BitwiseAnd)
shift_right = _operator(exp.BitwiseRightShift)
shift_left = _operator(exp.BitwiseLeftShift)


def is_null(value: Expr) -> Expr:
    return exp.Is(this=_bracketed(value), expression=null())


def negation(condition: Expr) -> Expr:
    return exp.Not(this=_bracketed(condition))


def is_in(value: Expr, choices: Sequence[Expr]) -> Expr:
    if len(choices) == 1:
        return equals(value, choices[0])
    return exp.In(this=value, expressions=list(choices))


def all_of(conditions: Sequence[Expr]) -> Expr:
    return _chain(exp.And, conditions) if conditions else boolean(True)


def any_of(conditions: Sequence[Expr]) -> Expr:
    return _chain(exp.Or, conditions) if conditions else boolean(False)


def _chain(kind: type[exp.Binary], conditions: Sequence[Expr]) -> Expr:
    if len(conditions) == 1:
        return conditions[0]
    first, *rest = (
        exp.Paren(this=item) if isinstance(item, exp.Connector) and type(item) is not kind else item
        for item in conditions
    )
    for item in rest:
        first = kind(this=first, expression=item)
    return first


def balanced(operator: Callable[[Expr, Expr], Expr], terms: Sequence[Expr]) -> Expr:
    """A long chain of one operator takes seconds to plan, and a balanced tree of it does not."""
    if len(terms) == 1:
        return terms[0]
    half = len(terms) // 2
    return operator(balanced(operator, terms[:half]), balanced(operator, terms[half:]))


def total(terms: Sequence[Expr]) -> Expr:
    return balanced(plus, terms)


def case(arms: Sequence[tuple[Expr, Expr]], otherwise: Expr | None = None) -> Expr:
    """A searched CASE. A CASE in the ELSE is folded in, which keeps the nesting shallow."""
    if not arms:
        return otherwise or null()
    whens = [exp.If(this=condition, true=result) for condition, result in arms]
    if isinstance(otherwise, exp.Case) and otherwise.this is None:
        return exp.Case(ifs=whens + otherwise.args["ifs"], default=otherwise.args.get("default"))
    return exp.Case(ifs=whens, default=otherwise)


def switch(value: Expr, arms: Sequence[tuple[Expr, Expr]]) -> Expr:
    return exp.Case(this=value, ifs=[exp.If(this=match, true=result) for match, result in arms])


def pick(items: Iterable[Expr], position: Expr) -> Expr:
    """The item at a position, counted from 1."""
    return call("list_extract", array(items), position)


def look_up(values: Iterable[object], type_name: str, position: Expr) -> Expr:
    """As `pick`, for many numbers."""
    return call("list_extract", packed_list(values, type_name), position)
