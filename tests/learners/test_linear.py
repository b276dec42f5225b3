import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import log_loss

import sqlminer
from sqlminer.learners import linear, linear_problem, linear_sums
from tests.agreement import assert_agrees, refused
from tests.learners.mixed_tables import FEATURES, encoded, mixed_rows, terms


def logistic(**settings):
    return LogisticRegression(solver="newton-cholesky", tol=1e-12, max_iter=500, **settings)


def assert_same_coefficients(model, peer, matrix):
    ours = terms(model.coefficients())
    by_class = [part for _, part in ours.groupby("class")] if model.classes else [ours]
    pairs = zip(np.atleast_2d(peer.coef_), np.atleast_1d(peer.intercept_), strict=True)
    for part, (weights, intercept) in zip(by_class, pairs, strict=True):
        found = part.coefficient[[*matrix.columns, "intercept"]]
        np.testing.assert_allclose(found, [*weights, intercept], atol=1e-5, rtol=0)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("target", "algorithm", "options", "peer"),
    [
        ("amount", "linear_regression", {}, LinearRegression(tol=1e-12)),
        ("amount", "linear_regression", {"l2": 30}, Ridge(30)),
        ("flag", "logistic_regression", {}, logistic()),
        (
            "flag",
            "logistic_regression",
            {"l2": 0.1, "class_weight": {1: 3}},
            logistic(C=10, class_weight={1: 3}),
        ),
        ("grade", "logistic_regression", {"l2": 2}, logistic(C=0.5)),
    ],
)
def test_coefficients_are_those_of_scikit_learn(wh, target, algorithm, options, peer, weighted):
    frame = mixed_rows(600).assign(w=lambda f: 1 + f.index % 3 * weighted)
    model = wh.train(
        frame, target, algorithm, features=FEATURES, weight="w", standardize=False, **options
    )
    matrix = encoded(frame, frame.loc[frame.index.repeat(frame.w)], standardize=False)
    assert_same_coefficients(model, peer.fit(matrix, frame[target], frame.w), matrix)


def test_by_default_the_penalty_is_on_standardized_columns(wh):
    frame = mixed_rows(400)
    model = wh.train(frame, "grade", "logistic_regression", features=FEATURES)
    expected = logistic().fit(encoded(frame), frame.grade).predict_proba(encoded(frame))
    np.testing.assert_allclose(
        model.predict(frame).filter(like="probability_"), expected, atol=1e-7
    )


@pytest.mark.parametrize(
    ("target", "algorithm", "peer"),
    [
        ("amount", "linear_regression", LinearRegression(tol=1e-12)),
        ("grade", "logistic_regression", logistic()),
    ],
)
def test_a_sample_only_guides_the_way_to_the_optimum_of_all_rows(wh, target, algorithm, peer):
    frame = mixed_rows(20_000).dropna()
    model = wh.train(frame, target, algorithm, features=FEATURES, sample=1_500, standardize=False)
    matrix = encoded(frame, standardize=False).drop(columns="gappy=missing")
    assert_same_coefficients(model, peer.fit(matrix, frame[target]), matrix)
    assert "Standard errors are estimated from" in str(model)


@pytest.mark.parametrize("most", [20, 5])
def test_a_model_too_wide_for_its_whole_curvature_has_the_same_coefficients(wh, monkeypatch, most):
    monkeypatch.setattr(linear_problem, "MOST_FOR_ERRORS", most)
    frame = mixed_rows(500)
    model = wh.train(frame, "grade", "logistic_regression", features=FEATURES, standardize=False)
    matrix = encoded(frame, standardize=False)
    assert_same_coefficients(model, logistic().fit(matrix, frame.grade), matrix)
    assert model.coefficients().standard_error.isna().all()


@pytest.mark.parametrize("target", ["flag", "grade"])
def test_products_summed_as_lists_give_the_same_standard_errors(wh, monkeypatch, target):
    def coefficients():
        model = wh.train(mixed_rows(500), target, "logistic_regression", features=FEATURES)
        return model.coefficients()

    usual = coefficients()
    monkeypatch.setattr(linear_sums, "_NUMBERS_FOR_LISTS", 0)
    monkeypatch.setattr(linear_sums, "_CHUNK_ROWS", 70)
    pd.testing.assert_frame_equal(coefficients(), usual)


def test_a_flag_that_the_sample_misses_is_still_learned(wh):
    source = """SELECT i % 100 / 7 AS x, (i IN (5, 70001))::INT AS rare, x + 50 * rare + sin(i) / 100 AS y
        FROM range(80000) r(i)"""
    model = wh.train(source, "y", "linear_regression", sample=500)
    assert terms(model.coefficients()).coefficient["rare"] == pytest.approx(50, abs=0.02)


@pytest.mark.parametrize("target", ["amount", "flag"])
def test_standard_errors_follow_the_textbook_formula(wh, target):
    frame = mixed_rows(500)
    algorithm = "linear_regression" if target == "amount" else "logistic_regression"
    model = wh.train(frame, target, algorithm, features=["a", "b"], l2=0)
    design, scored = np.column_stack([np.ones(500), frame.a, frame.b]), model.predict(frame)
    if target == "amount":
        weights = np.full(500, (500 - 3) / ((scored.prediction - frame.amount) ** 2).sum())
    else:
        weights = (scored.probability_0 * scored.probability_1).to_numpy()
    expected = np.sqrt(np.diag(np.linalg.inv(design.T * weights @ design)))
    np.testing.assert_allclose(model.coefficients().standard_error, expected, rtol=1e-6)


def test_collinear_columns_share_their_effect(wh):
    source = "SELECT i % 17 * 1e0 AS a, a AS copy, 2 * a + 1 AS line, 3 * a + 7 AS y FROM range(200) r(i)"
    model = wh.train(source, "y", "linear_regression")
    found = terms(model.coefficients()).coefficient
    assert list(found[["a", "copy", "line"]]) == pytest.approx([1, 1, 0.5])
    assert model.training.rmse < 1e-9


def test_separable_classes_give_a_finite_model_even_with_no_penalty(wh):
    source = "SELECT i / 3 AS x, i >= 50 AS y FROM range(100) r(i)"
    model = wh.train(source, "y", "logistic_regression", l2=0)
    assert np.isfinite(model.coefficients().coefficient).all()
    assert model.training.accuracy == 1
    assert "separate the classes" in str(model)


def test_coefficients_speak_of_the_positive_class(wh):
    source = "SELECT i % 10 AS x, if(x + i % 7 > 11, 'alarm', 'calm') AS y FROM range(700) r(i)"
    found = terms(wh.train(source, "y", "logistic_regression").coefficients())
    assert set(found["class"]) == {"alarm"}
    assert found.coefficient["x"] > 0


def test_dates_give_a_trend_and_calendar_effects(wh):
    source = """SELECT DATE '2020-01-01' + i::INT AS day, i / 10 + 5 * (isodow(day) = 6)::INT AS y
        FROM range(900) r(i)"""
    model = wh.train(source, "y", "linear_regression")
    assert model.training.rmse < 1e-6
    assert terms(model.coefficients()).coefficient["epoch(day)"] * 86_400 == pytest.approx(0.1)


def test_rare_and_unseen_categories_share_a_coefficient(wh):
    source = "SELECT if(i < 40, 'rare' || i, 'c' || i % 3) AS c, if(i < 40, 9e0, i % 3) AS y FROM range(900) r(i)"
    model = wh.train(source, "y", "linear_regression")
    assert list(model.coefficients().term) == ["intercept", "value", "value", "value", "other"]
    assert assert_agrees(wh, model, "SELECT 'new' AS c").prediction[0] == pytest.approx(9)


@pytest.mark.parametrize("scale", [1e-90, 1e90])
def test_the_scale_of_a_column_changes_nothing(wh, scale):
    frame = mixed_rows(200)
    plain = wh.train(frame, "amount", "linear_regression", features=FEATURES).predict(frame)
    scaled = frame.assign(a=frame.a * scale, amount=frame.amount * scale)
    model = wh.train(scaled, "amount", "linear_regression", features=FEATURES)
    pd.testing.assert_series_equal(model.predict(scaled).prediction / scale, plain.prediction)


def test_the_wrong_task_names_the_right_algorithm(wh):
    with refused(wh, "logistic_regression"):
        wh.train(mixed_rows(60), "flag", "linear_regression")
    with refused(wh, "linear_regression"):
        wh.train(mixed_rows(60), "amount", "logistic_regression")
    with refused(wh, "Only a linear model"):
        wh.train(mixed_rows(60), "flag").coefficients()


def test_weights_that_are_shares_do_not_strengthen_the_default_penalty(wh):
    frame = mixed_rows(300).assign(w=1 / 300)
    plain = wh.train(frame, "flag", "logistic_regression", features=FEATURES)
    shared = wh.train(frame, "flag", "logistic_regression", features=FEATURES, weight="w")
    pd.testing.assert_frame_equal(shared.coefficients(), plain.coefficients())


def graded(rows, classes):
    """Classes are narrow bands of one column, so their coefficients lie far apart."""
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    bands = (frame.a + rng.normal(size=rows) / 20) * classes / 5 + classes / 2
    return frame.assign(y=bands.clip(0, classes - 1).astype(int).astype(str))


def optimum_of(frame):
    matrix = (frame[["a", "b"]] - frame[["a", "b"]].mean()) / frame[["a", "b"]].std(ddof=0)
    return log_loss(frame.y, logistic().fit(matrix, frame.y).predict_proba(matrix))


@pytest.mark.parametrize(("rows", "sample"), [(1500, "all"), (6000, 250)])
def test_many_classes_reach_the_optimum_without_the_whole_curvature(wh, monkeypatch, rows, sample):
    monkeypatch.setattr(linear_problem, "MOST_FOR_ERRORS", 10)
    frame, statements = graded(rows, 30), []
    traced = sqlminer.connect(wh.connection, trace=statements.append)
    model = traced.train(frame, "y", "logistic_regression", sample=sample, tolerance=1e-6)
    assert model.evaluate(frame).log_loss == pytest.approx(optimum_of(frame), rel=0.02)
    assert len(statements) < 150


def test_a_very_large_model_stops_and_says_so(wh, monkeypatch):
    monkeypatch.setattr(linear_problem, "MOST_FOR_ERRORS", 10)
    monkeypatch.setattr(linear, "_MOST_WORK", 0)
    frame = graded(6000, 30)
    model = wh.train(frame, "y", "logistic_regression", sample=250)
    assert "stopped before it converged" in " ".join(model.notes)
    assert model.evaluate(frame).log_loss < 1.2 * optimum_of(frame)
