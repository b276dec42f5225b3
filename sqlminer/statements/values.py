"""The values of options: numbers, text, truth values, NULL, lists and mappings."""

from collections.abc import Iterator

from sqlminer.statements.tokens import Cursor

_CONSTANTS = {"TRUE": True, "FALSE": False, "NULL": None}
_DEEPEST = 4
_A_VALUE = "a number, 'text', TRUE, FALSE, NULL, a [list] or a {'key': value} mapping"


def items_until(cursor: Cursor, closing: str) -> Iterator[None]:
    """Yields where each item of a list starts, for the caller to read it."""
    while not cursor.takes(closing):
        yield
        if not cursor.sees(closing):
            cursor.expect(",", f"a comma or {closing}")


def read_value(cursor: Cursor, depth: int = 0) -> object:
    if depth > _DEEPEST:
        raise cursor.script.error(cursor.offset, "No option has values nested this deep.")
    if cursor.takes("["):
        return [read_value(cursor, depth + 1) for _ in items_until(cursor, "]")]
    if cursor.takes("{"):
        return dict(_read_pair(cursor, depth + 1) for _ in items_until(cursor, "}"))
    for word, constant in _CONSTANTS.items():
        if cursor.takes(word):
            return constant
    if cursor.token and cursor.token.kind == "string":
        return cursor.next(_A_VALUE).text
    return read_number(cursor, _A_VALUE)


def read_number(cursor: Cursor, wanted: str) -> int | float:
    start = cursor.offset
    written = "-" * cursor.takes("-") + "." * cursor.takes(".")
    if not cursor.token or cursor.token.kind != "number":
        raise cursor.expected(wanted)
    written += cursor.next(wanted).text
    try:
        return int(written) if written.lstrip("-").isdigit() else float(written)
    except ValueError:
        raise cursor.script.error(start, f"{written[:40]} is not a number.") from None


def _read_pair(cursor: Cursor, depth: int) -> tuple[object, object]:
    if cursor.sees("[") or cursor.sees("{"):
        raise cursor.expected("a label")
    key = read_value(cursor, depth)
    cursor.expect(":", "a colon")
    return key, read_value(cursor, depth)
