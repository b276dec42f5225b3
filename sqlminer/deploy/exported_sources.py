"""The source of an export for another engine, which need not exist in this one."""

import os
from collections.abc import Sequence

from sqlminer.catalog.store import Entry
from sqlminer.data import files
from sqlminer.data.sources import Source
from sqlminer.deploy.queries import open_for_scoring
from sqlminer.engines.relations import Relation
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import DataError
from sqlminer.models.binding import bind, is_convertible
from sqlminer.sql import parsing
from sqlminer.sql.dialects import Dialect, using
from sqlminer.sql.expressions import qualified, to_text
from sqlminer.sql.templates import render
from sqlminer.sql.types import Column


def exported_source(
    space: Workspace,
    entry: Entry,
    given: str | os.PathLike[str],
    dialect: Dialect,
    keep: Sequence[str] | str | None,
) -> tuple[Source, bool]:
    """Also says whether all of its columns are known. Unknown types are taken to be training's."""
    text = os.fspath(given).strip()
    relations = space.engine.relations()
    relation = relations.find((text,)) if isinstance(given, str) else None
    trained = {f.column: f.column_type for f in entry.trained.predictor.used_features}
    if not relation and isinstance(given, str) and parsing.is_query(text):
        with using(dialect):
            return _of_query(text, dialect, trained, keep)
    if not relation and (not isinstance(given, str) or files.is_data_file(text) or "/" in text):
        raise _no_files(text, dialect)

    parts = (text,) if relation else parsing.split_name(text)
    relation = relation or relations.find(parts)
    if relation:
        parts = _without_local_places(parts, relation, is_embedded=space.engine.is_embedded)
        columns = _local_columns(space, entry, text, trained)
    else:
        columns = _assumed_columns(trained, keep)
    with using(dialect):
        return Source(render("select", table=qualified(*parts)), text, columns), bool(relation)


def _of_query(
    text: str, dialect: Dialect, trained: dict[str, str], keep: Sequence[str] | str | None
) -> tuple[Source, bool]:
    """The query is in the other engine's SQL, and goes there as it was written."""
    body = parsing.single_query(text)
    if local := next(filter(files.absolute_if_file, parsing.paths_in(to_text(body))), None):
        raise _no_files(local, dialect)
    names = parsing.output_names(to_text(body))
    if names is None:
        return Source(body, "the query", _assumed_columns(trained, keep)), False
    types = {name.casefold(): type_name for name, type_name in trained.items()}
    columns = tuple(Column(name, types.get(name.casefold(), "")) for name in names)
    return Source(body, "the query", columns), True


def _no_files(path: str, dialect: Dialect) -> DataError:
    return DataError(
        f"SQL for {dialect.title} cannot read the file {path}. "
        "Load it into a table there, and give that table's name."
    )


def _without_local_places(
    parts: tuple[str, ...], relation: Relation, *, is_embedded: bool
) -> tuple[str, ...]:
    """A DuckDB file's name and its schema `main` mean nothing elsewhere."""
    if not is_embedded or len(parts) == 1:
        return parts
    return parts[-1:] if relation.schema == "main" else parts[-2:]


def _local_columns(
    space: Workspace, entry: Entry, name: str, trained: dict[str, str]
) -> tuple[Column, ...]:
    local = open_for_scoring(space, entry, name)
    bind(space.engine, local, entry.trained.predictor.used_features)
    wanted = {local.find(column): type_name for column, type_name in trained.items()}
    # What could not be converted and yet was bound is empty, and its type an accident.
    return tuple(
        column
        if is_convertible(column.type, wanted.get(column, column.type))
        else Column(column.name, wanted[column])
        for column in local.columns
    )


def _assumed_columns(
    trained: dict[str, str], keep: Sequence[str] | str | None
) -> tuple[Column, ...]:
    kept = [keep] if isinstance(keep, str) else keep or []
    types = dict.fromkeys(map(str, kept), "") | trained
    return tuple(Column(name, type_name) for name, type_name in types.items())
