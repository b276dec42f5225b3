"""The SELECT that scores a source. Views, tables, files, predict and exports all use it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from sqlminer.catalog.store import Entry
from sqlminer.data.sources import Source, SourceLike, open_source
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import DataError, require_text
from sqlminer.models.binding import bind, expected_types
from sqlminer.models.predictor import scoring_of
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.names import unused_prefix
from sqlminer.sql.templates import render


@dataclass(frozen=True)
class Layout:
    """Which columns a scored row has."""

    prefix: str = ""
    keep: Sequence[str] | str | None = None
    """The source's columns to carry along; all by default."""
    explain: bool = False


def open_for_scoring(space: Workspace, entry: Entry, source: SourceLike) -> Source:
    predictor = entry.trained.predictor
    return open_source(space, source, expected_types(predictor.used_features, predictor.target))


def scoring_query(space: Workspace, entry: Entry, source: Source, layout: Layout) -> Expr:
    predictor = entry.trained.predictor
    require_text("prefix", layout.prefix)
    names = [column.name for column in source.columns]
    inputs = bind(space.engine, source, predictor.used_features)
    scoring = scoring_of(predictor, inputs, unused_prefix(names), explain=layout.explain)
    outputs = {layout.prefix + n: value for n, value in scoring.outputs(predictor.target).items()}
    if layout.keep is not None:
        asked = [layout.keep] if isinstance(layout.keep, str) else layout.keep
        names = list(dict.fromkeys(source.column(name, "in keep").name for name in asked))
    taken = {name.lower() for name in outputs}
    if clashes := [name for name in names if name.lower() in taken]:
        raise DataError(
            f"{source.label} already has a column {clashes[0]!r}, which is also an output. "
            "Rename the outputs with prefix=, for example prefix='new_'."
        )
    carried = [scoring.source_columns()] if layout.keep is None else map(sql.column, names)
    columns = [*carried, *(sql.alias(value, name) for name, value in outputs.items())]
    query = scoring.select(source.query, columns, pretty=True)
    return render("with_header", header=sql.verbatim(describe(entry)), query=query)


def describe(entry: Entry) -> str:
    """One line. JSON quoting keeps a line break in a name from ending a comment."""
    trained = entry.trained
    target = json.dumps(trained.predictor.target.expression, ensure_ascii=False)
    version = f"version {entry.version}, " if entry.version else ""
    return f"{owner_mark(entry.name)}{version}{trained.algorithm} for {target}"


def owner_mark(name: str | None) -> str:
    """How the comment on a model's views and tables starts."""
    return (
        f"sqlminer model {json.dumps(name, ensure_ascii=False)}: " if name else "sqlminer model: "
    )
