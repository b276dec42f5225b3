"""Writes a file first beside its path and then renames it, so that it is never half-written."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlminer.errors import CatalogError


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """Where to write. That file takes the place of `path` if the block ends well."""
    try:
        with TemporaryDirectory(dir=path.parent, prefix=".sqlminer-") as folder:
            draft = Path(folder, path.name)
            yield draft
            draft.replace(path)
    except OSError as error:
        raise CatalogError(
            f"Cannot write {path}: {error.strerror}. Check the folder and its free space."
        ) from error
