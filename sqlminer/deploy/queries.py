"""The SELECT that scores a source. Views, tables, files, predict and exports all use it."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sqlminer.catalog.store import Entry, ViewRecipe
from sqlminer.data.csv_types import Carried
from sqlminer.data.sources import Source, SourceLike, open_source
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import DataError, OptionError, require_text
from sqlminer.models.bayes import NaiveBayes
from sqlminer.models.bayes_tables import tables_query
from sqlminer.models.binding import bind, expected_types
from sqlminer.models.group_bayes import GroupBayes, group_tables_query
from sqlminer.models.predictor import check_job, scoring_of
from sqlminer.models.rules import rules_query
from sqlminer.models.tree import Tree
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


def open_for_scoring(
    space: Workspace, entry: Entry, source: SourceLike, carried: Carried = None
) -> Source:
    predictor = entry.trained.predictor
    return open_source(
        space, source, expected_types(predictor.used_features, predictor.target), carried
    )


def open_job(space: Workspace, entry: Entry, source: SourceLike, carried: Carried = None) -> Source:
    """For a source of which every row is about to be scored."""
    opened = open_for_scoring(space, entry, source, carried)
    check_job(space.engine, entry.trained.predictor, opened.query)
    return opened


def scoring_query(
    space: Workspace,
    entry: Entry,
    source: Source,
    layout: Layout,
    *,
    rows: Expr | None = None,
    stamps: Mapping[str, Expr] | None = None,
) -> Expr:
    """`rows` are read in place of the source, whose columns they have. `stamps` are more outputs."""
    predictor = entry.trained.predictor
    require_text("prefix", layout.prefix)
    helper_prefix = unused_prefix(column.name for column in source.columns)
    inputs = bind(space.engine, source, predictor.used_features)
    scoring = scoring_of(predictor, inputs, helper_prefix, explain=layout.explain)
    added = {**scoring.outputs(predictor.target), **(stamps or {})}
    outputs = {layout.prefix + name: value for name, value in added.items()}
    names = kept_columns(source, layout.keep)
    taken = {name.lower() for name in outputs}
    if clashes := [name for name in names if name.lower() in taken]:
        raise DataError(
            f"{source.label} already has a column {clashes[0]!r}, which is also an output. "
            "Rename the outputs with prefix=, for example prefix='new_'."
        )
    carried = [scoring.source_columns()] if layout.keep is None else map(sql.column, names)
    columns = [*carried, *(sql.alias(value, name) for name, value in outputs.items())]
    query = scoring.select(rows or source.query, columns, pretty=True)
    return render("with_header", header=sql.verbatim(describe(entry)), query=query)


def kept_columns(source: Source, keep: Sequence[str] | str | None) -> list[str]:
    if keep is None:
        return [column.name for column in source.columns]
    if not isinstance(keep, Iterable):
        raise OptionError(f"keep={keep!r} is not valid. Give a column, or a list of columns.")
    asked = [keep] if isinstance(keep, str) else keep
    return list(dict.fromkeys(source.column(name, "in keep").name for name in asked))


def view_query(space: Workspace, entry: Entry, recipe: ViewRecipe) -> Expr:
    predictor = entry.trained.predictor
    if recipe.shows == "scores":
        rows = sql.verbatim(recipe.query)
        source = Source(rows, recipe.label, space.engine.columns(rows))
        layout = Layout(recipe.prefix, recipe.keep, recipe.explain)
        check_job(space.engine, predictor, rows)
        return scoring_query(space, entry, source, layout)
    if recipe.shows == "rules" and isinstance(predictor, Tree):
        return rules_query(predictor)
    if recipe.shows == "tables" and isinstance(predictor, NaiveBayes):
        return tables_query(predictor)
    if recipe.shows == "tables" and isinstance(predictor, GroupBayes):
        return group_tables_query(predictor)
    owners = "trees on their own have" if recipe.shows == "rules" else "naive_bayes has probability"
    raise OptionError(f"Only {owners} {recipe.shows}, and this is {entry.trained.algorithm}.")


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
