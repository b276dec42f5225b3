"""Writes text files, and over none but a model's own."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from sqlminer.deploy.drafts import drafted
from sqlminer.errors import CatalogError, OptionError


def local_path(given: object) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise OptionError(f"A {type(given).__name__} is not a path. Give a file's or a folder's.")
    return Path(given).expanduser()


def write_texts(texts: Mapping[Path, str], own_opening: str, *, replace: bool) -> None:
    """A file that has `own_opening` in its first line may be written over."""
    with ExitStack() as drafts:  # none is renamed until all are written
        for path, text in texts.items():
            draft = drafts.enter_context(drafted(path))
            if path.exists() and not replace and own_opening not in _first_line(path):
                raise CatalogError(
                    f"{path} exists, and this model did not write it. "
                    "Choose another path, or pass replace=True."
                )
            draft.write_text(text, "utf-8", newline="")


def _first_line(path: Path) -> str:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.readline(1000)
