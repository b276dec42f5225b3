"""A nearest-neighbour model's rows once training is over: copied, dropped or exported.

Each function takes any trained model. The other kinds have no rows, and come back unchanged.
"""

import math
from collections.abc import Callable
from uuid import uuid4

from msgspec.structs import replace

from sqlminer.engines.engine import Engine
from sqlminer.engines.relations import TEMPORARY
from sqlminer.errors import CatalogError, OptionError
from sqlminer.learners.fitted import Trained
from sqlminer.models.neighbours import TABLE_STEM, Neighbours
from sqlminer.models.neighbours_sql import summaries
from sqlminer.sql import expressions as sql
from sqlminer.sql.dialects import DUCKDB, active
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render

Rows = dict[str, list[float]]
"""The encoded rows, by column."""

# Not the catalog's schema: in a file named sqlminer.duckdb, a view could not name a table there.
LASTING = ("sqlminer_rows",)


def copy_reference_rows(
    engine: Engine, trained: Trained, schema: tuple[str, ...], exported: Rows | None = None
) -> Trained:
    """The model, reading a new table in `schema`. It holds `exported`, or else the present rows."""
    model = trained.predictor
    if not isinstance(model, Neighbours):
        return trained
    engine.require_embedded("knn", "Use random_forest or gbdt.")
    table = (*schema, TABLE_STEM + uuid4().hex[:12])
    rows = render("select", table=model.reference) if exported is None else _query(model, exported)
    created = schema != TEMPORARY and sql.qualified(*schema)
    engine.run(render("neighbours/copy", schema=created, table=sql.qualified(*table), rows=rows))
    return replace(trained, predictor=replace(model, table=table))


def drop_reference_rows(engine: Engine, trained: Trained) -> None:
    model = trained.predictor
    if isinstance(model, Neighbours) and model.table[-1].startswith(TABLE_STEM):
        engine.run(render("drop", view=False, name=model.reference))


def export_reference_rows(engine: Engine, trained: Trained, *, include_rows: bool) -> Rows:
    model = trained.predictor
    if not isinstance(model, Neighbours):
        return {}
    if not include_rows:
        raise OptionError(
            f"A knn model is its {model.size:,} training rows, so this export would carry them. "
            "Pass include_rows=True if they may leave the database, or score it where it is."
        )
    columns = [sql.column(name) for name in _types(model)]
    found = engine.arrays(render("neighbours/rows", columns=columns, table=model.reference))
    return {name: values.tolist() for name, values in found.items()}


def self_contained(trained: Trained, exported: Rows, query_of: Callable[[Trained], Expr]) -> Expr:
    """The model's query, with its rows in the text."""
    model = trained.predictor
    if not isinstance(model, Neighbours):
        return query_of(trained)
    if active() is not DUCKDB:
        raise active().lacks("the nearest-neighbour join that knn needs")
    model = replace(model, table=(TABLE_STEM + "carried",))
    query = query_of(replace(trained, predictor=model))
    return render(
        "neighbours/carried", table=model.reference, rows=_query(model, exported), query=query
    )


def _types(model: Neighbours) -> dict[str, str]:
    names, dense = model.encoding.names(), model.encoding.dense
    types = dict.fromkeys(names[:dense], "DOUBLE") | dict.fromkeys(names[dense:], "INTEGER")
    return types | {"label": "INTEGER" if model.target.classes else "DOUBLE", "weight": "DOUBLE"}


def _query(model: Neighbours, rows: Rows) -> Expr:
    types = _types(model)
    if rows.keys() != types.keys() or not all(
        len(values) == model.size and all(map(math.isfinite, values)) for values in rows.values()
    ):
        raise CatalogError("The knn model's rows are missing or damaged. Export it again.")
    lists = {name: sql.packed_list(rows[name], type_name) for name, type_name in types.items()}
    lists["place"] = sql.call("generate_series", sql.number(1), sql.number(model.size))
    added = [sql.alias(value, name) for name, value in summaries(model, "").items()]
    return render("select", columns=[sql.star(), *added], query=sql.inline_table(lists))
