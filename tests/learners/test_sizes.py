"""The learners that are not trees work on both sides of each switch on a table's width or size."""

import pytest

from sqlminer.data import budget, encoder
from sqlminer.learners import linear, mlp

TARGETS = {
    "number": "x0 + x1",
    "two classes": "x0 + x1 > 0",
    "three classes": "CASE WHEN x0 > 0.3 THEN 'high' WHEN x0 > -0.3 THEN 'mid' ELSE 'low' END",
}
every_task = pytest.mark.parametrize(
    ("algorithm", "task"),
    [("linear_regression", "number"), ("knn", "number"), ("mlp", "number")]
    + [
        (algorithm, task)
        for algorithm in ("logistic_regression", "naive_bayes", "knn", "mlp")
        for task in ("two classes", "three classes")
    ],
)


def assert_learns(wh, algorithm, task, rows, columns, **options):
    """Every column is a noisy copy of one of two signals, so that distances mean something."""
    values = ", ".join(
        f"hash(hash(i, {k % 2})) % 2000 / 1000 - 1 + sin(i * {k + 1}) / 20 AS x{k}"
        for k in range(columns)
    )
    wh.connection.execute(
        f"CREATE TABLE t AS SELECT {values}, {TARGETS[task]} AS y FROM range({rows}) r(i)"
    )
    model = wh.train("t", "y", algorithm, **options)
    assert (model.training.r2 if task == "number" else model.training.accuracy) > 0.8
    return model


@every_task
@pytest.mark.parametrize("columns", [50, 101])
def test_narrow_and_wide_tables_are_learned(wh, algorithm, task, columns):
    options = {"hidden": 8} if algorithm == "mlp" else {}
    assert_learns(wh, algorithm, task, 300, columns, **options)


@every_task
@pytest.mark.parametrize("rows", [49, 50])
def test_tables_with_and_without_rows_to_validate_on_are_learned(wh, algorithm, task, rows):
    assert_learns(wh, algorithm, task, rows, 2)


@every_task
def test_a_table_beyond_every_sample_is_learned(wh, monkeypatch, algorithm, task):
    for module, limit in [
        (encoder, "_MEASURED_CELLS"),
        (encoder, "_LEAST_ROWS"),
        (budget, "NEIGHBOUR_ROWS"),
        (linear, "_LARGE_ROWS"),
        (linear, "_LARGE_WORK"),
        (budget, "NETWORK_ROWS"),
        (budget, "BAYES_ROWS"),
    ]:
        monkeypatch.setattr(module, limit, 1_000)
    model = assert_learns(wh, algorithm, task, 5_000, 3)
    assert "sample" in str(model)


def test_the_default_network_is_narrower_where_its_sql_would_be_too_large(wh, monkeypatch):
    monkeypatch.setattr(mlp, "MAX_TERMS", 100)
    model = assert_learns(wh, "mlp", "two classes", 300, 9)
    assert len(model._predictor.layers[0]) == 10
