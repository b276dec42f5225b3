"""How one engine's SQL differs from DuckDB's, as data.

Types and functions keep DuckDB's names inside the program. What a dialect does not list, it lacks,
and asking for that is an error.

A form is a format string. `{0}`, `{1}` and so on are its arguments, and `{all}` is all of them with
commas between. A form that is only a name renames a function. A form must bind as tightly as a
call does, so one with an operator has brackets of its own.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlminer.errors import OptionError

STANDARD_FUNCTIONS = {
    name: name
    for name in ("abs", "coalesce", "exp", "floor", "greatest", "least", "min", "nullif", "sqrt")
}

INTEGERS = ("TINYINT", "UTINYINT", "SMALLINT", "USMALLINT", "INTEGER", "UINTEGER", "BIGINT")
"""Those that a BIGINT holds."""
TIMESTAMPS = ("TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS")
LARGEST_DOUBLE = "1.7976931348623157e308"

_NEAREST = {"NUMERIC": "DOUBLE", "CHAR": "VARCHAR"}
_DECIMAL = re.compile(r"DECIMAL\((\d+), ?(\d+)\)")


@dataclass(frozen=True)
class Limits:
    """What the engine's manual allows in one statement, with default settings."""

    columns: int | None = None
    """In one select list."""
    name_bytes: int | None = None
    name_characters: int | None = None
    statement_bytes: int | None = None
    statement_characters: int | None = None
    syntax_nodes: int | None = None
    terms: int | None = None
    """Names and constants."""
    case_depth: int | None = None
    raised_by: str | None = None
    """The settings that allow a larger statement."""


@dataclass(frozen=True, eq=False)
class Dialect:
    name: str
    """What users pass as `dialect=`, and the folder of its templates."""
    title: str
    parser: str
    """sqlglot's name for it."""
    types: Mapping[str, str] | None
    """By DuckDB's name. DECIMAL takes precision and scale, and LIST the element's type."""
    functions: Mapping[str, str] | None
    """Forms by DuckDB's name. Those in capitals stand for syntax: see `expressions`."""
    quotes: str = '""'
    name_escapes: Mapping[str, str] = field(default_factory=lambda: {'"': '""'})
    refused_in_names: str = r"\x00"
    """A pattern for what no quoting can protect."""
    names_in_capitals: bool = False
    """As the engine stores those that were created without quotes."""
    string: str = "'{0}'"
    wide_string: str | None = None
    """In place of `string`, for text that is not all ASCII."""
    string_escapes: Mapping[str, str] = field(default_factory=lambda: {"'": "''"})
    spelled_out: str = r"[\x00-\x1f]"
    """Characters that are written as `chr` of their code."""
    escaped_string: str | None = None
    """The form of a literal that takes those characters as \\xNN, in place of `chr`."""
    concatenation: str | None = None
    """The operator that joins them to the rest, where `concat` will not do."""
    double: str = "{0}"
    """Makes a DOUBLE of digits, where an exponent is not enough."""
    infinity: str | None = None
    """Where a cast of 'Infinity' will not do."""
    misreads_short_doubles: bool = False
    """Its parser can be out by a bit on digits that lie almost halfway between two doubles."""
    has_exact_decimals: bool = True
    """Whether 0.1 is a DECIMAL."""
    raises_on_underflow: bool = False
    has_booleans: bool = True
    text_end: str = ""
    """Where trailing spaces are ignored, the reading of text adds this, and so do its literals."""
    readings: Mapping[str, str] = field(default_factory=dict)
    """By type, the form that makes a source's column compare as it would in DuckDB."""
    decimals_hold_nan: bool = False
    has_arrays: bool = False
    star_without: str | None = None
    """The word that takes columns out of `*`."""
    fence: str | None = None
    """Ends a subquery so that the planner does not copy its expressions into each use."""
    lateral_join: str | None = None
    limits: Limits = Limits()

    def lacks(
        self, what: str, way_out: str = "Train without the columns that need it."
    ) -> OptionError:
        return OptionError(f"sqlminer cannot write {what} for {self.title}. {way_out}")

    def function(self, name: str) -> str:
        if self.functions is None:
            return name
        if name not in self.functions:
            raise self.lacks(f"the function {name}")
        return self.functions[name]

    def has(self, function: str) -> bool:
        return self.functions is None or function in self.functions

    def type_name(self, name: str) -> str:
        if self.types is None:
            return _NEAREST.get(name, name)
        if name.endswith("[]") and "LIST" in self.types:
            return self.types["LIST"].format(self.type_name(name[:-2]))
        if (decimal := _DECIMAL.fullmatch(name)) and "DECIMAL" in self.types:
            return self.types["DECIMAL"].format(*decimal.groups())
        key = "VARCHAR" if name.startswith("ENUM(") else _NEAREST.get(name, name)
        if key not in self.types:
            raise self.lacks(f"the type {name}")
        return self.types[key]

    def quoted_name(self, name: str) -> str:
        if not name or re.search(self.refused_in_names, name):
            raise OptionError(f"{self.title} cannot take the name {name!r}. Rename it.")
        for size, most, unit in (
            (len(name.encode()), self.limits.name_bytes, "bytes"),
            (len(name), self.limits.name_characters, "characters"),
        ):
            if most and size > most:
                raise OptionError(
                    f"The name {name!r} is longer than the {most} {unit} that {self.title} allows. "
                    "Choose a shorter one."
                )
        if self.names_in_capitals and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$]*", name):
            name = name.upper()
        return self.quotes[0] + _escaped(name, self.name_escapes) + self.quotes[1]

    def quoted_string(self, value: str) -> str:
        form = self.string if value.isascii() else self.wide_string or self.string
        return form.format(_escaped(value, self.string_escapes))


def _escaped(text: str, escapes: Mapping[str, str]) -> str:
    return text.translate({ord(character): escape for character, escape in escapes.items()})
