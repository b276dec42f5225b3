"""The stored form of a model: JSON with a format version. It holds no code and no bin codes."""

import msgspec

from sqlminer.errors import CatalogError
from sqlminer.learners.fitted import Trained

FORMAT_VERSION = 2


def encode(trained: Trained) -> str:
    return msgspec.json.encode(trained).decode()


def decode(name: str, format_version: int, text: str) -> Trained:
    check_format(f"The model {name!r}", format_version)
    try:
        trained = msgspec.json.decode(text, type=Trained)
    except msgspec.DecodeError as error:
        raise CatalogError(
            f"The stored model {name!r} is damaged ({error}). Train it again."
        ) from error
    return _from_format_1(trained) if format_version == 1 else trained


def check_format(what: str, format_version: int) -> None:
    if format_version > FORMAT_VERSION:
        raise CatalogError(
            f"{what} is stored in format {format_version}, and this sqlminer reads up "
            f"to format {FORMAT_VERSION}. Upgrade sqlminer."
        )


def _from_format_1(trained: Trained) -> Trained:
    """It kept only the source's label, which is whole for a table or a file but not for a SELECT."""
    is_whole = not trained.source.startswith("(") and trained.source != "a DataFrame"
    return msgspec.structs.replace(trained, origin=trained.source if is_whole else None)
