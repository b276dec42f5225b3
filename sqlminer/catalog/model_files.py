"""A model as one JSON file, which any warehouse can load."""

from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

import msgspec

from sqlminer.catalog.format import FORMAT_VERSION, check_format, encode
from sqlminer.catalog.store import Entry
from sqlminer.catalog.vetting import Damaged
from sqlminer.errors import CatalogError, OptionError
from sqlminer.learners.fitted import Trained
from sqlminer.learners.reference_rows import Rows

_MOST_BYTES = 1 << 30


class _Heading(msgspec.Struct):
    """What every later format will begin with too."""

    file: Literal["sqlminer model"]
    format_version: int


class _File(_Heading):
    name: str | None
    checksum: str
    model: dict[str, Any]
    rows: dict[str, list[int | float]]
    """Those of a knn model."""


def file_text(entry: Entry, rows: Rows) -> str:
    if _needs_segmenter(entry.trained):
        raise OptionError(
            "This model reads a segmenter's tables, which a model file cannot hold. "
            "Train the segmenter and the model in the other warehouse."
        )
    model = msgspec.json.decode(encode(entry.trained))
    file = _File("sqlminer model", FORMAT_VERSION, entry.name, checksum([model, rows]), model, rows)
    return msgspec.json.encode(file).decode() + "\n"


def file_opening(entry: Entry) -> str:
    """What the first line of every file of this model has."""
    return '"name":' + msgspec.json.encode(entry.name).decode() + ',"checksum":'


def read_file(path: Path) -> tuple[Entry, Rows]:
    """The fields have the right types. Nothing else about them is checked yet."""
    try:
        if path.stat().st_size > _MOST_BYTES or not path.is_file():
            raise CatalogError(f"{path} is not a model file: those are files of at most 1 GB.")
        content = path.read_text("utf-8-sig")
    except OSError as error:
        raise CatalogError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    check_format(str(path), msgspec.json.decode(content, type=_Heading).format_version)
    file = msgspec.json.decode(content, type=_File)
    if checksum([file.model, file.rows]) != file.checksum:
        raise Damaged("it has changed since it was saved")
    trained = msgspec.json.decode(msgspec.json.encode(file.model), type=Trained)
    if _needs_segmenter(trained):
        raise Damaged("it names a segmenter's tables")
    return Entry(trained, file.name), file.rows


def checksum(content: object) -> str:
    """Of the values, so that the file may be indented anew. It shows damage, not authorship."""
    return sha256(msgspec.json.encode(content, order="sorted")).hexdigest()


def _needs_segmenter(trained: Trained) -> bool:
    return bool(getattr(trained.predictor, "segmenter", None) or trained.options.get("segmenter"))
