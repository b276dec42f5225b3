"""A value far beyond all the others, such as a placeholder, sets no learner's scale."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from tests.agreement import assert_agrees

CLASSIFIERS = [
    ("logistic_regression", {}),
    ("logistic_regression", {"l2": 0}),
    ("naive_bayes", {}),
    ("naive_bayes", {"numbers": "gaussian"}),
    ("knn", {"name": "snapshot"}),
    ("mlp", {"hidden": 8}),
]


def people(rows=2000, seed=0):
    random = np.random.default_rng(seed)
    age = random.uniform(20, 80, rows)
    is_old = age + 5 * random.logistic(size=rows) > 50
    amount = 2 * age + random.normal(size=rows)
    return pd.DataFrame({"age": age, "other": random.normal(size=rows), "y": is_old, "z": amount})


def spoiled(frame, column, values):
    frame = frame.copy()
    frame.loc[: len(values) - 1, column] = values
    return frame


@pytest.mark.parametrize(
    "wild", [[999_999_999], [-1e30, 1e4, 1e12], [-9999] * 20], ids=["one", "mixed", "placeholder"]
)
@pytest.mark.parametrize(("algorithm", "options"), CLASSIFIERS, ids=str)
def test_wild_values_cost_a_classifier_nothing(wh, algorithm, options, wild):
    rows, new = spoiled(people(), "age", wild), people(seed=1)
    model = wh.train(rows, "y", algorithm, exclude="z", **options)
    assert model.evaluate(new).accuracy > ((new.age > 50) == new.y).mean() - 0.015
    assert "before it converged" not in str(model)
    wh.connection.from_df(rows.head(30)).create("some")
    assert_agrees(wh, model, "some")


@pytest.mark.parametrize("algorithm", ["linear_regression", "knn", "mlp"])
def test_a_wild_value_costs_a_regression_little(wh, algorithm):
    model = wh.train(spoiled(people(), "age", [1e9]), "z", algorithm, exclude="y")
    assert model.evaluate(people(seed=1)).rmse < 2
    assert "age is far beyond its other values in 1 of the rows" in str(model)


def test_ordinary_extrapolation_stays_in_a_stored_model(wh):
    wh.train(spoiled(people(), "age", [1e9]), "z", "linear_regression", features="age", name="m")
    scored = assert_agrees(wh, wh.model("m"), "SELECT unnest([-100, 300, 1e9]) AS age")
    assert list(scored.prediction) == pytest.approx([-200, 600, 160], rel=0.02)


def test_a_wild_value_that_the_sample_misses_is_found(wh):
    source = """SELECT if(i = 5, 1e12, i % 997 / 10) AS x, i % 997 / 5 + sin(i) AS y
        FROM range(80000) r(i)"""
    model = wh.train(source, "y", "linear_regression", sample=500)
    assert model.coefficients().coefficient[1] == pytest.approx(2, abs=0.001)


@pytest.mark.parametrize("rows", [1_000, 16_000])
def test_a_heavy_tail_sets_no_scale_however_many_rows_fill_it(wh, rows):
    frame = spoiled(people(rows), "age", np.geomspace(100, 1e7, rows // 100))
    model = wh.train(frame, "y", "logistic_regression", exclude="z")
    assert model.evaluate(people(seed=1)).accuracy > 0.86


def test_a_placeholder_date_is_wild(wh):
    source = """SELECT if(i = 5, DATE '9999-12-31', DATE '2024-01-01' + (i % 300)::INT) AS day,
        i % 300 > 150 AS y FROM range(900) r(i)"""
    assert wh.train(source, "y", "logistic_regression").training.accuracy > 0.98


@pytest.mark.parametrize("algorithm", ["logistic_regression", "mlp"])
def test_wild_values_that_recur_keep_their_own_effect(wh, algorithm):
    rows = spoiled(people(), "age", np.linspace(1e6, 2e6, 30)).assign(y=lambda f: f.age > 100)
    model = wh.train(rows, "y", algorithm, exclude="z")
    assert model.training.accuracy == 1
    assert len(model.explain(rows)) == len(rows)
    assert algorithm == "mlp" or "age is wild" in str(model)


@pytest.mark.parametrize(
    "rows",
    [
        people().assign(age=lambda f: np.exp(2 * f.other), z=lambda f: f.z + f.age),
        spoiled(people(), "age", [1e6, 1e7]).assign(z=lambda f: 3 * f.age + f.other),
        spoiled(people(), "z", [1e9]),
    ],
    ids=["long tail", "far rows on the line", "wild target"],
)
def test_linear_regression_is_still_least_squares(wh, rows):
    model = wh.train(rows, "z", "linear_regression", features="age")
    peer = LinearRegression().fit(rows[["age"]], rows.z)
    expected = [peer.intercept_, *peer.coef_]
    assert list(model.coefficients().coefficient) == pytest.approx(expected, rel=1e-5, abs=1e-6)


def test_a_network_learns_the_other_rows_and_the_mean_of_a_wild_target(wh):
    rows = spoiled(people(), "z", [1e9])
    model = wh.train(rows, "z", "mlp", exclude="y", hidden=8)
    predicted = model.predict(rows).prediction
    assert predicted.mean() == pytest.approx(rows.z.mean(), abs=1)
    assert (predicted - rows.z)[1:].std() < 2
    assert "moves every prediction by 5e+05" in str(model)


def test_a_network_learns_large_outcomes_that_recur(wh):
    rows = people().assign(other=lambda f: f.index < 30, z=lambda f: f.z + 1e6 * f.other)
    assert wh.train(rows, "z", "mlp", exclude="y", hidden=8).training.r2 > 0.99


def test_a_wild_target_does_not_choose_k(wh):
    clean, wild = (
        wh.train(rows, "z", "knn", exclude="y")
        for rows in (people(), spoiled(people(), "z", [1e12]))
    )
    assert wild._predictor.k < 3 * clean._predictor.k
    assert wild.importance().importance[0] > 0.99
