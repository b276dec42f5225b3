"""DuckDB only: a table macro that scores any table with a model's live version."""

from dataclasses import replace
from itertools import count

from sqlglot import exp

from sqlminer.catalog.store import Catalog, Entry
from sqlminer.data.features import Feature
from sqlminer.engines.engine import Engine
from sqlminer.models.predictor import Predictor, scoring_of
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.names import unused_prefix
from sqlminer.sql.templates import render
from sqlminer.sql.types import NUMBERS, Kind, comparable_type, kind_of

_ROWS = "sqlminer_macro_rows"


def write_macro(engine: Engine, catalog: Catalog, entry: Entry) -> None:
    if not engine.is_embedded:
        return
    name = _macro_name(catalog, entry.name or "")
    query, outputs = _scoring_query(entry.trained.predictor)
    engine.run(
        render(
            "deploy/macro",
            name=catalog.in_schema(name),
            parameter=sql.identifier("source_table"),
            rows=sql.identifier(_ROWS),
            outputs=outputs,
            query=query_as_text(query),
        )
    )
    catalog.record_macro(entry, name)


def drop_macro(engine: Engine, catalog: Catalog, model: str) -> None:
    if engine.is_embedded and (name := catalog.macros().get(model)):
        engine.run(render("deploy/drop_macro", name=catalog.in_schema(name)))


def query_as_text(query: Expr) -> Expr:
    """For DuckDB's query(). Unlike `sql.text`, it keeps line breaks as they are."""
    return exp.Literal(this=sql.to_text(query), is_string=True)


def _macro_name(catalog: Catalog, model: str) -> str:
    """Models' names may differ only in case, and those of macros may not."""
    macros = catalog.macros()
    taken, stem = {name.lower() for name in macros.values()}, "predict_" + model
    names = (stem if copy == 1 else f"{stem}_{copy}" for copy in count(1))
    return macros.get(model) or next(name for name in names if name.lower() not in taken)


def _scoring_query(predictor: Predictor) -> tuple[Expr, list[str]]:
    """The query over the macro's rows, and the names of its outputs."""
    columns = {feature.column: feature for feature in predictor.used_features}
    prefix = "_sqlminer" + unused_prefix(columns)  # the source may have any other columns
    helpers = {column: f"{prefix}in{place}" for place, column in enumerate(columns)}
    inputs = {column: sql.column(name) for column, name in helpers.items()}
    scoring = scoring_of(predictor, inputs, prefix)
    scoring = replace(scoring, prepared_columns=[*scoring.prepared_columns, *helpers.values()])
    outputs = scoring.outputs(predictor.target)
    taken = {feature.column.lower() for feature in predictor.features}
    while any(name.lower() in taken for name in outputs):
        outputs = {"new_" + name: value for name, value in outputs.items()}
    read = [sql.alias(_as_trained(columns[column]), name) for column, name in helpers.items()]
    rows = render("select", columns=[sql.star(), *read], table=sql.identifier(_ROWS))
    selected = [scoring.source_columns(), *(sql.alias(v, name) for name, v in outputs.items())]
    return scoring.select(rows, selected), list(outputs)


def _as_trained(feature: Feature) -> Expr:
    """As `binding.as_trained`, for a column whose type is not known yet."""
    value, kind = sql.column(feature.column), kind_of(feature.column_type)
    if kind in NUMBERS:
        # isnan takes any number, and refuses text.
        value = sql.case([(sql.negation(sql.call("isnan", value)), value)])
        if kind is not Kind.FLOAT:
            return value  # a cast would round
    return feature.compared(sql.cast(value, comparable_type(feature.column_type)))
