"""Notices text that would make poor categories: numbers, dates, and one word spelled two ways."""

import re
import unicodedata
from collections.abc import Mapping

from sqlminer.data.csv_spellings import MISSING_MARKS
from sqlminer.data.sources import Source
from sqlminer.errors import DataError

_NUMBER = re.compile(
    r"[\s'(+\-\u2212$€£]*\d[\d.,'\u2019\s]*([eE][+-]?\d+)?[\s%)\-$€£]*|[+-]?[.,]\d+"
)
_DATE = re.compile(
    r"\s*(\d{1,4}[-/. ]+(\d{1,2}|[A-Za-z]{3,9})[-/., ]+\d{1,4}|[A-Za-z]{3,9}\.? \d{1,2},? \d{4})"
    r"([ T,].*)?"
)
_READABLE = re.compile(r"-?\d+(\.(\d\d?|\d{4,}))?|\d{4}-\d\d-\d\d([ T][\d:.]+)?")
_MOSTLY = 0.9


def check_spelling(
    source: Source, column: str, counts: Mapping[str, int], *, is_target: bool = False
) -> str | None:
    """A note on a text column whose commonest values, in `counts`, read as numbers or dates.

    In a table someone chose that type, so the column is used. In a CSV file it is an error.
    """
    known = {value: rows for value, rows in counts.items() if value.strip() not in MISSING_MARKS}
    for what, pattern in (("dates", _DATE), ("numbers", _NUMBER)):
        alike = [value for value in known if pattern.fullmatch(value)]
        others = [value for value in known if not pattern.fullmatch(value)]
        if not _are_most(alike, known):
            continue
        are_codes = all(v.isdigit() for v in alike) and any(
            re.match(r"0\d|\d{19}", v) for v in alike
        )
        if not source.is_csv or are_codes or not _are_most(alike, counts):
            return (
                f"{column} is text that looks like {what} ({alike[0]!r}), and was read as "
                "categories. Cast it in a SELECT to have thresholds."
            )
        unreadable = [value for value in alike if not _READABLE.fullmatch(value)]
        example = (unreadable or others or alike)[0]
        keep = "task='classification'" if is_target else f"categorical=[{column!r}]"
        options = "dateformat" if what == "dates" else "decimal_separator or thousands"
        raise DataError(
            f"The column {column!r} of {source.label} holds {what} that cannot all be read without "
            f"guessing, such as {example!r}. Fix the file, or give a SELECT over read_csv with "
            f"the right {options if unreadable else 'nullstr'} as the source, or keep the text with {keep}."
        )
    return _look_alikes(column, counts) or _partly_numbers(column, known)


def _are_most(values: list[str], counts: Mapping[str, int]) -> bool:
    by_rows = sum(counts[value] for value in values) >= _MOSTLY * sum(counts.values())
    return bool(values) and (by_rows or len(values) >= _MOSTLY * len(counts))


def _partly_numbers(column: str, counts: Mapping[str, int]) -> str | None:
    numbers = [value for value in counts if _NUMBER.fullmatch(value)]
    if len(numbers) < 3 or 2 * len(numbers) <= len(counts):
        return None
    word = next(value for value in counts if not _NUMBER.fullmatch(value))
    return (
        f"{column} has numbers ({numbers[0]!r}) among other text ({word!r}), and was read as "
        "categories. Use TRY_CAST in a SELECT to have thresholds."
    )


def _look_alikes(column: str, counts: Mapping[str, int]) -> str | None:
    seen: dict[str, str] = {}
    for value in counts:
        plain = unicodedata.normalize("NFKC", value).casefold().strip(" .")
        # A single letter's case often means something, as in a code.
        if len(plain) > 1 and seen.setdefault(plain, value) != value:
            return (
                f"{column} has {seen[plain]!r} and {value!r}, which count as different values. "
                "If they mean the same, spell them alike."
            )
    return None
