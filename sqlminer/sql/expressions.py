"""Builders of sqlglot trees.

sqlglot's own helpers parse their arguments and copy whole subtrees, which is too slow for a model
of thousands of nodes, and its generator adds no brackets. These do neither, and bracket by need.
They take DuckDB's names for types and functions, and spell them in the active dialect.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cache

from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.generator import Generator

from sqlminer.sql.dialects import DUCKDB, active

Expr = exp.Expr

_MOST_ARGUMENTS = 100  # SQLite and Trino take 127


def verbatim(sql: str) -> Expr:
    """SQL that is already complete: a rendered template, or a user's own checked SQL."""
    return exp.Var(this=sql)


def to_text(node: Expr, *, pretty: bool = False) -> str:
    if isinstance(node, exp.Var) or (isinstance(node, exp.Literal) and not node.is_string):
        return str(node.this)  # most calls
    pretty = pretty and (active() is DUCKDB or not _has_line_break(node))
    return _generator(pretty).generate(node, copy=False)


def _has_line_break(node: Expr) -> bool:
    """Indenting would change spelled text that has one, or sqlglot's stand-in for one."""
    texts = (part.this for part in node.find_all(exp.Var))
    return any("\n" in str(text) or Generator.SENTINEL_LINE_BREAK in str(text) for text in texts)


@cache
def _generator(pretty: bool) -> Generator:
    """One for all dialects: the nodes that reach it are standard SQL, or already spelled."""
    return DuckDB().generator(pretty=pretty, max_text_width=100)


def identifier(name: str) -> Expr:
    if (dialect := active()) is DUCKDB:
        return exp.Identifier(this=name, quoted=True)
    return verbatim(dialect.quoted_name(name))


def column(name: str) -> Expr:
    return exp.Column(this=identifier(name))


def is_column(node: Expr) -> bool:
    return isinstance(node, exp.Column)


def star(without: Sequence[str] = ()) -> Expr:
    if (dialect := active()) is DUCKDB or not without:
        return exp.Star(except_=[column(name) for name in without])
    if dialect.star_without is None:
        raise dialect.lacks("a * that leaves columns out")
    return verbatim("* " + dialect.star_without + " (" + _listed(map(column, without)) + ")")


def qualified(*parts: str) -> Expr:
    return verbatim(".".join(to_text(identifier(part)) for part in parts))


def alias(value: Expr, name: str) -> Expr:
    return exp.Alias(this=value, alias=identifier(name))


def null() -> Expr:
    return exp.Null()


def boolean(value: bool) -> Expr:
    """As a condition. `types.literal` gives one as a value."""
    return exp.Boolean(this=value) if active().has_booleans else equals(number(1), number(+value))


def number(value: int | str) -> Expr:
    return exp.Literal(this=str(value), is_string=False)


def double(value: float) -> Expr:
    """A DOUBLE literal. Without an exponent, the engine would read a DECIMAL."""
    dialect, digits = active(), repr(float(value))
    if math.isinf(value) and dialect.infinity:
        return verbatim("-" * (value < 0) + dialect.infinity)
    if not math.isfinite(value):
        return cast(text(digits.replace("nan", "NaN").replace("inf", "Infinity")), "DOUBLE")
    if dialect.misreads_short_doubles and _is_near_halfway(digits):
        digits = format(value, ".18e")
    if dialect.double != "{0}":
        return number(dialect.double.format(digits))
    return number(digits if "e" in digits else digits + "e0")


def _is_near_halfway(digits: str) -> bool:
    value = float(digits)
    gap = abs(value) - math.nextafter(abs(value), 0)
    return abs(Decimal(digits) - Decimal(value)) > Decimal(gap) * Decimal("0.45")


def text(value: str) -> Expr:
    """A string literal. Control characters are spelled out: SQL text cannot carry them all."""
    dialect = active()
    if dialect.escaped_string and re.search(dialect.spelled_out, value):
        escaped = re.sub(dialect.spelled_out, lambda mark: rf"\x{ord(mark[0]):02x}", value)
        return verbatim(dialect.escaped_string.format(dialect.quoted_string(escaped)))
    pieces = [
        call("chr", number(ord(piece))) if odd % 2 else verbatim(dialect.quoted_string(piece))
        for odd, piece in enumerate(re.split("(" + dialect.spelled_out + ")", value))
    ]
    if len(pieces) == 1:
        return pieces[0]
    if dialect.concatenation is None:
        return call("concat", *pieces)
    return verbatim("(" + (" " + dialect.concatenation + " ").join(map(to_text, pieces)) + ")")


def call(function: str, *arguments: Expr) -> Expr:
    form = active().function(function)
    if "{" not in form:
        return exp.Anonymous(this=form, expressions=list(arguments))
    return formed(form, *arguments)


def greatest(values: Sequence[Expr]) -> Expr:
    """Of any number of values, none of them NULL: engines differ on that."""
    if active() is not DUCKDB and len(values) == 1:
        return values[0]
    if active() is not DUCKDB and len(values) > _MOST_ARGUMENTS:
        values = [greatest(values[:_MOST_ARGUMENTS]), greatest(values[_MOST_ARGUMENTS:])]
    return call("greatest", *values)


def formed(form: str, *arguments: Expr) -> Expr:
    """One of a dialect's forms, filled in."""
    texts = [to_text(_bracketed(argument)) for argument in arguments]
    return verbatim(form.format(*texts, all=", ".join(texts)))


def _listed(items: Iterable[Expr]) -> str:
    return ", ".join(map(to_text, items))


def cast(value: Expr, type_name: str) -> Expr:
    return exp.Cast(this=value, to=verbatim(active().type_name(type_name)))


def array(items: Iterable[Expr]) -> Expr:
    return verbatim("[" + _listed(items) + "]") if active() is DUCKDB else call("ARRAY", *items)


def packed_list(values: Iterable[object], type_name: str) -> Expr:
    """A list of numbers or times as one string, which parses far faster than many literals."""
    joined = ",".join(map(str, values))
    if active() is DUCKDB:
        return cast(text("[" + joined + "]"), type_name + "[]")
    if not re.fullmatch(r"[\w.,:+\- ()]*", joined):
        raise active().lacks("nested lists")
    return cast(call("PACKED", verbatim(joined)) if joined else array([]), type_name + "[]")


def packed_structs(fields: Mapping[str, Sequence[int]]) -> Expr:
    """A list of structs of BIGINTs, from the values of each field."""
    rows = ("(" + ",".join(map(str, row)) + ")" for row in zip(*fields.values(), strict=True))
    members = ", ".join(to_text(identifier(name)) + " BIGINT" for name in fields)
    return packed_list(rows, "STRUCT(" + members + ")")


def select(columns: Iterable[Expr]) -> Expr:
    return exp.Select(expressions=list(columns))


def inline_table(columns: Mapping[str, Expr]) -> Expr:
    """A SELECT whose columns are the elements of equally long lists."""
    return select(zipped(columns))


def zipped(columns: Mapping[str, Expr]) -> list[Expr]:
    """Part of a select list, which makes a row for each place in equally long lists."""
    if active().has("unnest"):
        return [alias(call("unnest", values), name) for name, values in columns.items()]
    names = _listed(map(identifier, columns))
    return [verbatim(to_text(call("ZIPPED", *columns.values())) + " AS (" + names + ")")]


def integer_table(names: Sequence[str], rows: Sequence[Sequence[int]]) -> Expr:
    columns = zip(names, zip(*rows, strict=True), strict=True)
    return inline_table({name: packed_list(values, "BIGINT") for name, values in columns})


def _bracketed(node: Expr) -> Expr:
    return exp.Paren(this=node) if isinstance(node, exp.Binary | exp.In | exp.Not) else node


def _operator(kind: type[exp.Binary]) -> Callable[[Expr, Expr], Expr]:
    return lambda left, right: kind(this=_bracketed(left), expression=_bracketed(right))


def _bitwise(kind: type[exp.Binary], sign: str) -> Callable[[Expr, Expr], Expr]:
    native = _operator(kind)
    return lambda left, right: (
        native(left, right) if active() is DUCKDB else call(sign, left, right)
    )


equals = _operator(exp.EQ)
differs = _operator(exp.NEQ)
greater = _operator(exp.GT)
at_most = _operator(exp.LTE)
times = _operator(exp.Mul)
over = _operator(exp.Div)  # one side must be a DOUBLE: engines differ on whole numbers
plus = _operator(exp.Add)
minus = _operator(exp.Sub)
bit_and = _bitwise(exp.BitwiseAnd, "&")
shift_right = _bitwise(exp.BitwiseRightShift, ">>")
shift_left = _bitwise(exp.BitwiseLeftShift, "<<")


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
    if most := active().limits.case_depth:
        arms = [flat for arm in arms for flat in _no_deeper(*arm, most - 1)]
    whens = [exp.If(this=condition, true=result) for condition, result in arms]
    if isinstance(otherwise, exp.Case) and otherwise.this is None:
        return exp.Case(ifs=whens + otherwise.args["ifs"], default=otherwise.args.get("default"))
    return exp.Case(ifs=whens, default=otherwise)


def either(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    """A CASE of one arm, spelled at once, since training writes thousands a second."""
    parts = "CASE WHEN", to_text(condition), "THEN", to_text(then), "ELSE", to_text(otherwise)
    return verbatim(" ".join([*parts, "END"]))


def _no_deeper(condition: Expr, result: Expr, most: int) -> list[tuple[Expr, Expr]]:
    """Arms to stand for one. If its result is a CASE that nests too deep, they are that one's."""
    if _case_depth(result) <= most:
        return [(condition, result)]
    inner = [(all_of([condition, arm.this]), arm.args["true"]) for arm in result.args["ifs"]]
    return [*inner, (condition, result.args.get("default") or null())]


def _case_depth(node: Expr) -> int:
    if not isinstance(node, exp.Case) or node.this is not None:
        return 0
    if "depth" not in node.meta:
        node.meta["depth"] = 1 + max(_case_depth(arm.args["true"]) for arm in node.args["ifs"])
    return int(node.meta["depth"])


def switch(value: Expr, arms: Sequence[tuple[Expr, Expr]]) -> Expr:
    if not arms:
        return null()
    return exp.Case(this=value, ifs=[exp.If(this=match, true=result) for match, result in arms])


def pick(items: Iterable[Expr], position: Expr) -> Expr:
    """The item at a position, counted from 1."""
    if active().has_arrays:
        return call("list_extract", array(items), position)
    return switch(position, [(number(place), item) for place, item in enumerate(items, 1)])


def look_up(values: Iterable[object], type_name: str, position: Expr) -> Expr:
    """As `pick`, for many numbers."""
    if active().has_arrays:
        return call("list_extract", packed_list(values, type_name), position)
    digits = map(str, values)
    return pick(
        (double(float(d)) if type_name == "DOUBLE" else number(d) for d in digits), position
    )
