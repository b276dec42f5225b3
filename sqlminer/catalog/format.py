"""The stored form of a model: JSON with a format version. It holds no code and no bin codes."""

from typing import TypeVar

import msgspec

from sqlminer.errors import CatalogError, OptionError
from sqlminer.learners.fitted import Trained

FORMAT_VERSION = 3

Stored = TypeVar("Stored")


def encode(trained: Trained) -> str:
    return msgspec.json.encode(trained).decode()


def decode(name: str, format_version: int, text: str) -> Trained:
    trained = decoded("model", name, text, Trained, format_version, FORMAT_VERSION)
    return _from_format_1(trained) if format_version == 1 else trained


def decoded(
    kind: str, name: str, text: str, shape: type[Stored], found: int, newest: int
) -> Stored:
    """`found` is the format that it was stored in."""
    check_format(f"The {kind} {name!r}", found, newest)
    try:
        return msgspec.json.decode(text, type=shape)
    except msgspec.DecodeError as error:
        raise CatalogError(
            f"The stored {kind} {name!r} is damaged ({error}). Train it again."
        ) from error


def check_format(what: str, found: int, newest: int = FORMAT_VERSION) -> None:
    if found > newest:
        raise CatalogError(
            f"{what} is stored in format {found}, and this sqlminer reads up "
            f"to format {newest}. Upgrade sqlminer."
        )


def check_storable(kind: str, name: object, *, read_only: bool) -> None:
    """Fails before the training, not after it."""
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise OptionError(f"name={name!r} is not valid. Give a name of one line.")
    if read_only:
        raise CatalogError(
            f"The database is read-only, so the {kind} {name!r} cannot be stored. "
            "Connect without read_only, or train without a name."
        )


def _from_format_1(trained: Trained) -> Trained:
    """It kept only the source's label, which is whole for a table or a file but not for a SELECT."""
    is_whole = not trained.source.startswith("(") and trained.source != "a DataFrame"
    return msgspec.structs.replace(trained, origin=trained.source if is_whole else None)
