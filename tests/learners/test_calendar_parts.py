"""Calendar parts take nothing that the date explains, and keep what it does not."""

import numpy as np
import pandas as pd
import pytest

NEXT_YEAR = "SELECT DATE '2025-01-01' AS d"
MONTHLY = """SELECT (DATE '2024-01-01' + to_months((i % 9)::INT))::DATE AS d,
    100 + (d - DATE '2024-01-01') + hash(i) % 100 / 100 AS amount,
    hash(hash(i)) % 1000 / 1000 < 1 / (1 + exp((220 - amount) / 60)) AS flag FROM range(1800) r(i)"""


@pytest.mark.parametrize("options", [{}, {"l2": 1}, {"sample": 300}], ids=str)
def test_a_linear_trend_goes_on_into_the_next_year(wh, options):
    model = wh.train(MONTHLY, "amount", "linear_regression", features="d", **options)
    assert model.predict(NEXT_YEAR).prediction[0] == pytest.approx(466.5, abs=0.5)


def test_the_hours_of_one_day_take_none_of_its_trend(wh):
    source = """SELECT TIMESTAMP '2024-01-01' + to_hours(i % 20) AS t, i % 20 * 1.5 AS y
        FROM range(200) r(i)"""
    model = wh.train(source, "y", "linear_regression")
    scored = model.predict("SELECT TIMESTAMP '2024-01-02 02:00' AS t")
    assert scored.prediction[0] == pytest.approx(39)


@pytest.mark.parametrize("algorithm", ["logistic_regression", "naive_bayes", "knn", "mlp"])
def test_next_january_is_not_taken_for_the_last(wh, algorithm):
    model = wh.train(MONTHLY, "flag", algorithm, features="d")
    assert model.predict(NEXT_YEAR).probability_true[0] > 0.8


def test_naive_bayes_does_not_count_a_date_twice(wh):
    model = wh.train(MONTHLY, "flag", "naive_bayes", features="d")
    by_date = model.predict(MONTHLY).groupby("d")[["flag", "probability_true"]].mean()
    np.testing.assert_allclose(by_date.probability_true, by_date.flag, atol=0.01)


@pytest.mark.parametrize("algorithm", ["logistic_regression", "naive_bayes", "knn", "mlp"])
def test_a_season_that_recurs_is_learned(wh, algorithm):
    days = "SELECT DATE '{}-01-01' + i::INT AS d, month(d) IN (6, 12) AS y FROM range({}) r(i)"
    model = wh.train(days.format(2021, 1095), "y", algorithm)
    assert model.evaluate(days.format(2024, 366)).auc > 0.95


def test_a_date_has_the_textbook_coefficient_and_standard_error(wh):
    random = np.random.default_rng(0)
    days = pd.Series(pd.date_range("2023-01-01", periods=500))
    y = days.index / 10 + 5 * (days.dt.month == 12) + random.normal(size=500)
    model = wh.train(pd.DataFrame({"d": days, "y": y}), "y", "linear_regression")
    found = model.coefficients().set_index("feature").loc["epoch(d)"]

    months, weekdays = (
        pd.get_dummies(days.dt.month),
        pd.get_dummies(days.dt.day_of_week).iloc[:, 1:],
    )
    design = np.column_stack([days.index, months, weekdays]).astype(float)
    weights, (squares,), rank, _ = np.linalg.lstsq(design, y)
    error = (squares / (500 - rank) * np.linalg.inv(design.T @ design)[0, 0]) ** 0.5
    assert found.coefficient * 86_400 == pytest.approx(weights[0])
    assert found.standard_error * 86_400 == pytest.approx(error)
