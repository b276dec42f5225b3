"""Scored rows from arrays, measured without a model."""

import duckdb
import msgspec
import numpy as np
import pandas as pd

from sqlminer import Evaluation
from sqlminer.data.target import Target
from sqlminer.engines.duckdb.engine import DuckDBEngine
from sqlminer.engines.workspace import workspace
from sqlminer.metrics.evaluation import Figures, measure
from sqlminer.sql import expressions as sql

_CONNECTION = duckdb.connect()


def number_rows(actual, predicted, weights=1.0, scatter=0.0):
    columns = {"y": actual, "prediction": predicted, "weight": weights, "scatter": scatter}
    return pd.DataFrame(columns).assign(row_count=1)


def class_rows(actual, shares, predicted=None, weights=1.0):
    shares = np.asarray(shares, float)
    rows = number_rows(actual, shares.argmax(axis=1) if predicted is None else predicted, weights)
    return rows.join(pd.DataFrame(shares).add_prefix("p"))


def evaluated(rows, baseline, positive=None, trace=None, **options):
    """The classes are 0, 1, ... The figures pass through JSON, as a stored model's do."""
    classes = tuple(map(str, range(len(baseline)))) if "p0" in rows else ()
    target = Target("y", "BIGINT" if classes else "DOUBLE", classes, positive=positive)
    with workspace(DuckDBEngine(_CONNECTION, trace), "Measuring") as space:
        scored = sql.verbatim("FROM " + sql.to_text(space.register(rows)))
        figures = measure(space, scored, target, tuple(map(float, baseline)), **options)
    return Evaluation(msgspec.json.decode(msgspec.json.encode(figures), type=Figures), target)
