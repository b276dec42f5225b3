"""Writes a report, and over no file but an earlier one."""

from pathlib import Path

from sqlminer.deploy.drafts import drafted
from sqlminer.errors import CatalogError

OPENING = '<!DOCTYPE html>\n<html lang="en" data-generator="sqlminer report">\n'
"""How every report starts, and so how an earlier one is told from a user's own file."""


def _check_free(path: Path, *, replace: bool) -> None:
    if path.is_dir():
        raise CatalogError(f"{path} is a folder. Give a file, such as {path / 'report.html'}.")
    if path.exists() and not replace and not _is_report(path):
        raise CatalogError(
            f"{path} exists and is not a sqlminer report. Choose another path, or pass replace=True."
        )


def write_page(path: Path, page: str, *, replace: bool) -> None:
    with drafted(path) as draft:
        _check_free(path, replace=replace)
        draft.write_bytes(page.encode())


def _is_report(path: Path) -> bool:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(OPENING)) == OPENING
