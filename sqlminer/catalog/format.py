"""The stored form of a model: JSON with a format version. It holds no code and no bin codes."""

import msgspec

from sqlminer.errors import CatalogError
from sqlminer.learners.fitted import Trained

FORMAT_VERSION = 1


def encode(trained: Trained) -> str:
    return msgspec.json.encode(trained).decode()


def decode(name: str, format_version: int, text: str) -> Trained:
    if format_version > FORMAT_VERSION:
        raise CatalogError(
            f"The model {name!r} is stored in format {format_version}, and this sqlminer reads up "
            f"to format {FORMAT_VERSION}. Upgrade sqlminer."
        )
    try:
        return msgspec.json.decode(text, type=Trained)
    except msgspec.DecodeError as error:
        raise CatalogError(
            f"The stored model {name!r} is damaged ({error}). Train it again."
        ) from error
