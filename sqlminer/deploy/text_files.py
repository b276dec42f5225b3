"""Writes text files: first beside their paths, then renamed, so never half-written."""

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlminer.errors import CatalogError, OptionError


def local_path(given: object) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise OptionError(f"A {type(given).__name__} is not a path. Give a file's or a folder's.")
    return Path(given).expanduser()


def write_texts(texts: Mapping[Path, str], own_opening: str, *, replace: bool) -> None:
    """The files share a folder. One that has `own_opening` in its first line may be written over."""
    folder = next(iter(texts)).parent
    try:
        for path in texts:
            if path.exists() and not replace and own_opening not in _first_line(path):
                raise CatalogError(
                    f"{path} exists, and this model did not write it. "
                    "Choose another path, or pass replace=True."
                )
        with TemporaryDirectory(dir=folder, prefix=".sqlminer-") as drafts:
            for path, text in texts.items():
                Path(drafts, path.name).write_text(text, "utf-8", newline="")
            for path in texts:
                Path(drafts, path.name).replace(path)
    except OSError as error:
        raise CatalogError(
            f"Cannot write in {folder}: {error.strerror}. Check the path."
        ) from error


def _first_line(path: Path) -> str:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.readline(1000)
