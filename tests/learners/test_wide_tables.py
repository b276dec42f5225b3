import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import sqlminer
from sqlminer.counting import kernel
from sqlminer.data import staging
from sqlminer.learners import linear, linear_problem
from tests.agreement import assert_agrees

MIXED = """SELECT ['1', '2.5', 'nan', 'inf', NULL][i % 5 + 1]::DOUBLE AS f, nullif(i % 7, 0)::DECIMAL(9, 2) AS d,
    DATE '2024-01-01' + (i % 40)::INT AS day, ['a', 'b', NULL][i % 3 + 1] AS c, 1 + i % 2 AS w,
    hash(i % 5, i % 7 > 3, i % 3, i % 40 > 20) % 3 AS y FROM range(900) r(i)"""


@pytest.mark.parametrize(
    "options", [{}, {"algorithm": "c45", "weight": "w"}, {"task": "regression"}]
)
def test_the_statements_for_wide_tables_give_the_same_tree(wh, monkeypatch, options):
    usual = wh.train(MIXED, "y", max_bins=15, **options).rules_text()
    for module in (kernel, staging):
        monkeypatch.setattr(module, "WIDE_FEATURES", 0)
    assert wh.train(MIXED, "y", max_bins=15, **options).rules_text() == usual


@pytest.fixture(scope="module")
def wide():
    """Too many cells to count as small."""
    columns = ", ".join(f"hash(hash(i, {k})) % 1000 / 10 AS x{k}" for k in range(260))
    rows = f"SELECT {columns}, x7 > 50 AND x200 < 50 AS y FROM range(22000) r(i)"
    with sqlminer.connect() as wh:
        wh.connection.execute(f"CREATE TABLE t AS {rows}")
        yield wh


@pytest.mark.parametrize(
    ("algorithm", "options", "draws"),
    [
        ("cart", {"max_depth": 4}, False),
        ("random_forest", {"trees": 7, "max_depth": 6}, True),
        ("bagging", {"trees": 2, "max_depth": 3, "base": "c45"}, True),
        ("bagging", {"trees": 1, "max_depth": 2, "sample": "all"}, False),
        ("adaboost", {"trees": 3}, True),
        ("gbdt", {"trees": 4, "learning_rate": 1}, False),
    ],
)
def test_a_few_columns_are_found_among_hundreds(wide, algorithm, options, draws):
    model = wide.train("t", "y", algorithm, holdout=0.1, **options)
    assert set(model.importance().feature[:2]) == {"x7", "x200"}
    assert model.holdout.accuracy > 0.95
    assert ("Each tree saw 50 of the columns" in str(model)) == draws
    assert_agrees(wide, model, "SELECT * FROM t LIMIT 100")


def test_a_column_that_matters_only_below_the_root_is_favoured(wide):
    source = "SELECT * REPLACE ((x7 > 50) = (x30 > 20) AS y) FROM t"
    model = wide.train(source, "y", "adaboost", trees=2, holdout=0.1)
    assert model.holdout.accuracy > 0.9


@pytest.mark.parametrize(("shared", "most_work"), [(0, 2e10), (3, 2e10), (3, 1e9)])
def test_a_wide_logistic_model_is_near_the_optimum_after_a_few_scans(
    wide, monkeypatch, shared, most_work
):
    monkeypatch.setattr(linear_problem, "_MOST_WORK", most_work)
    monkeypatch.setattr(linear, "_LARGE_WORK", 0)
    monkeypatch.setattr(wide._engine, "_trace", (statements := []).append)
    columns = ", ".join(
        f"x{k} + {shared} * x{k // 2 + 1 + (k < 3) * 9} AS z{k}" for k in range(250)
    )
    source = f"SELECT {columns}, x7 - x200 + hash(x255) % 200 > 100 AS y FROM t"
    model = wide.train(source, "y", "logistic_regression", sample=8000)
    assert sum("WITH errors" in s.sql for s in statements) < 15
    frame = wide.connection.sql(source).df()
    labels, matrix = frame.pop("y"), (frame - frame.mean()) / frame.std(ddof=0)
    best = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(matrix, labels)
    best_loss = log_loss(labels, best.predict_proba(matrix), normalize=False)
    loss = model.evaluate(source).log_loss * len(frame)
    # Chance alone is worth a half for each of the 250 weights.
    assert abs(loss - best_loss) < 250 / 2 / 20


@pytest.mark.parametrize(
    ("most_for_errors", "most_work"),
    [(2_000, 2e10), (2_000, 1e9), (10, 2e10)],
    ids=["whole", "once", "diagonal"],
)
def test_a_near_perfect_fit_is_finished_and_twin_columns_keep_their_effects(
    wide, monkeypatch, most_for_errors, most_work
):
    monkeypatch.setattr(linear_problem, "MOST_FOR_ERRORS", most_for_errors)
    monkeypatch.setattr(linear_problem, "_MOST_WORK", most_work)
    monkeypatch.setattr(linear, "_LARGE_WORK", 0)
    amount = "x2 + x3 + 5 * (twin - x0) + hash(x258) % 100 / 1000"
    source = f"SELECT * EXCLUDE (y, x1), x0 + x1 / 100 AS twin, {amount} AS amount FROM t"
    model = wide.train(source, "amount", "linear_regression", sample=8000)
    found = model.coefficients().set_index("feature").coefficient
    assert list(found[["twin", "x0", "x2"]]) == pytest.approx([5, -5, 1], abs=0.01)
    assert model.training.rmse < 0.03


def test_a_level_counted_in_halves_gives_the_same_tree(wh, monkeypatch):
    usual = wh.train(MIXED, "y").rules_text()
    monkeypatch.setattr(kernel, "_CELLS_FOR_TWO_THREADS", 0)
    assert wh.train(MIXED, "y").rules_text() == usual
