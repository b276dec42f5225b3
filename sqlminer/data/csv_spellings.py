"""The ways that numbers and dates are written in CSV files, and how to read each."""

from collections.abc import Callable
from typing import NamedTuple

from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr

_DAY = r"\d{4}[-/]\d\d?[-/]\d\d?"
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?"

# Missing in a column of numbers or dates. In a text column they stay text: NA is also Namibia.
MISSING_MARKS = ["", "NA", "N/A", "n/a", "n.a.", "#N/A", "NULL", "null", "None", "\\N", "?", "-"]

# A value has the first form that it matches. Those named after a type are read by a plain cast.
FORMS = {
    "BIGINT": r"-?(0|[1-9]\d{0,17})|\+(0|[1-9]\d{0,5})",
    "thousands": r"[+-]?[1-9]\d{0,2}\.\d{3}",
    "DOUBLE": r"(?i)[+-]?((\d+\.\d*|\.\d+)(e[+-]?\d+)?|\d+e[+-]\d+|inf|infinity|nan)",
    "BOOLEAN": r"(?i)true|false",
    "DATE": _DAY,
    "TIMESTAMP": rf"{_DAY}[ T]{_CLOCK}",
    "TIMESTAMPTZ": rf"{_DAY}[ T]{_CLOCK}(Z|[+-]\d\d(:?\d\d)?)",
    "TIME": _CLOCK,
    "phone": r"\+\d+",
    "local": r"([+-]?[\d\x{ff10}-\x{ff19}]|[A-Za-z]{3,9} \d).*",
    "total": r"(?i)(grand )?(totals?|sum):?",
}
_MIXTURES = {"DOUBLE": {"BIGINT", "DOUBLE", "thousands"}, "TIMESTAMP": {"DATE", "TIMESTAMP"}}


def plain_type(forms: set[str]) -> str:
    if len(forms) == 1 and min(forms).isupper():
        return min(forms)
    return next((name for name, mixed in _MIXTURES.items() if forms and forms <= mixed), "VARCHAR")


class Spelling(NamedTuple):
    """A local custom. It fits a column only if it reads every value."""

    custom: str
    """A file keeps to one custom, so a clear column settles an ambiguous one."""
    type: str
    read: Callable[[Expr], Expr]
    """Gives NULL for text that is not spelled this way."""


def _numbers(custom: str, thousands: str, point: str) -> list[Spelling]:
    whole = rf"[+-]?(0|[1-9]\d{{0,17}}|[1-9]\d{{0,2}}({thousands}\d{{3}}){{1,5}})"

    def spelling(type_name: str, pattern: str) -> Spelling:
        def read(text: Expr) -> Expr:
            bare = sql.call("regexp_replace", text, *map(sql.text, (thousands, "", "g")))
            plain = sql.call("replace", bare, sql.text(point), sql.text("."))
            return _if_it_matches(text, pattern, sql.cast(plain, type_name))

        return Spelling(custom, type_name, read)

    return [spelling("BIGINT", whole), spelling("DOUBLE", rf"{whole}([{point}]\d+)?")]


def _in_full_width(spelling: Spelling) -> Spelling:
    """As East Asian keyboards type digits."""
    narrow = "0123456789+-.,"
    wide = "".join(chr(ord(character) + 0xFEE0) for character in narrow)

    def read(text: Expr) -> Expr:
        translated = sql.call("translate", text, sql.text(wide), sql.text(narrow))
        is_ascii = sql.equals(sql.call("strlen", text), sql.call("length", text))
        return spelling.read(sql.case([(is_ascii, text)], translated))

    return spelling._replace(read=read)


def _dates(custom: str, days: list[str]) -> list[Spelling]:
    def spelling(type_name: str, clocks: list[str]) -> Spelling:
        formats = sql.array(sql.text(day + clock) for day in days for clock in clocks)

        def read(text: Expr) -> Expr:
            # %Y would take 01/02/24 for the year 24.
            parsed = sql.cast(sql.call("try_strptime", text, formats), type_name)
            return _if_it_matches(text, r".*\D[12]\d{3}(\D.*)?", parsed)

        return Spelling(custom, type_name, read)

    clocks = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
    return [spelling("DATE", [""]), spelling("TIMESTAMP", clocks)]


def _if_it_matches(text: Expr, pattern: str, value: Expr) -> Expr:
    return sql.case([(sql.call("regexp_full_match", text, sql.text(pattern)), value)])


def local_spellings() -> list[Spelling]:
    """Within a custom, the narrower type comes first."""
    gaps = r" '\x{a0}\x{202f}\x{2019}"
    named = ["%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y"]
    return [
        *map(_in_full_width, _numbers("decimal point", f"[,{gaps}]", ".")),
        *_numbers("decimal comma", f"[.{gaps}]", ","),
        *_dates("day first", ["%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y", *named]),
        *_dates("month first", ["%m/%d/%Y", "%m-%d-%Y", *named]),
    ]
