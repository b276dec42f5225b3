import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.naive_bayes import CategoricalNB

import sqlminer
from sqlminer.learners import registry
from tests.agreement import everything_in, refused

# The label is a coin toss for each customer, whose code a model can only memorise.
VISITS = """SELECT i % 40 AS customer, 'c' || customer AS code, hash(hash(customer)) % 2 = 0 AS y
    FROM range({}) r(i)"""


@pytest.mark.parametrize("rows", [1000, 60_000])
def test_folds_are_stratified_and_test_every_row_once(wh, rows):
    source = f"SELECT i % 10 AS x, x = 0 AS y FROM range({rows}) r(i)"
    result = wh.cross_validate(source, "y", "naive_bayes", folds=5)
    assert (result.rows, result.accuracy, result.baseline_accuracy) == (rows, 1, pytest.approx(0.9))
    positives = [split.confusion.loc[True].sum() for split in result.splits]
    assert positives == pytest.approx([rows / 50] * 5, rel=0 if rows == 1000 else 0.1)


def test_leave_one_out_equals_scikit_learns(wh):
    rng = np.random.default_rng(1)
    y = rng.integers(2, size=40)
    x = pd.DataFrame({"a": rng.integers(2, size=40) + y, "b": rng.integers(2, size=40)})
    result = wh.cross_validate(
        x.assign(y=y), "y", "naive_bayes", folds="loo", categorical=["a", "b"]
    )
    shares = cross_val_predict(CategoricalNB(), x, y, cv=LeaveOneOut(), method="predict_proba")
    assert result.log_loss == pytest.approx(-np.log(shares[np.arange(40), y]).mean(), abs=1e-9)
    assert result.folds.empty


def test_bayes_folds_from_one_count_equal_separate_trainings(retail, monkeypatch):
    source = "SELECT plan, age, spend, plan || ' ' || region AS note, customer_id % 3 + 1 AS w, churned FROM customers"
    options = {
        "folds": 3,
        "text": "note",
        "class_weight": "balanced",
        "weight": "w",
        "smoothing": 0,
    }
    shared = retail.cross_validate(source, "churned", "naive_bayes", **options)
    learner = registry.LEARNERS["naive_bayes"]
    monkeypatch.setitem(
        registry.LEARNERS, "naive_bayes", registry.Learner(learner.options, learner.fit)
    )
    separate = retail.cross_validate(source, "churned", "naive_bayes", **options)
    pd.testing.assert_frame_equal(shared.folds, separate.folds, atol=1e-5)


@pytest.mark.parametrize("algorithm", ["cart", "naive_bayes"])
@pytest.mark.parametrize("splits", [{"folds": 4}, {"holdout": 0.3, "repeats": 3}])
def test_a_group_is_never_on_both_sides(wh, algorithm, splits):
    by_row = wh.cross_validate(VISITS.format(2000), "y", algorithm, exclude="customer", **splits)
    by_customer = wh.cross_validate(VISITS.format(2000), "y", algorithm, group="customer", **splits)
    assert by_row.accuracy == 1
    assert all(split.auc == 0.5 and split.rows % 50 == 0 for split in by_customer.splits)


@pytest.mark.parametrize("rows", [2000, 80_000])
def test_training_with_a_holdout_by_group(wh, rows):
    model = wh.train(VISITS.format(rows), "y", group="customer", holdout=0.25)
    assert (model.holdout.rows, model.holdout.auc, model.training.auc) == (rows / 4, 0.5, 1)
    assert model.left_out == {"customer": "the group"}


def test_repeated_subsampling_deals_anew_and_shows_the_spread(retail):
    before = everything_in(retail.connection)
    result = retail.cross_validate("customers", "spend", holdout=0.2, repeats=3, max_depth=2)
    assert list(result.folds.rows) == [1000] * 3
    assert result.spread.loc["rmse", "std"] == pytest.approx(result.folds.rmse.std())
    assert 0 < result.spread.loc["rmse", "std"] < result.rmse < result.baseline_rmse
    assert "repeated 3 times" in str(result)
    assert everything_in(retail.connection) == before


@pytest.mark.parametrize("algorithm", ["c45", "naive_bayes"])
def test_a_fold_whose_training_rows_lack_the_positive_class(wh, algorithm):
    with pytest.warns(sqlminer.SqlminerWarning, match="'true'"):
        result = wh.cross_validate(
            "SELECT i % 3 AS x, i = 0 AS y FROM range(30) r(i)",
            "y",
            algorithm,
            folds=3,
            threshold=0.4,
        )
    assert (result.recall, result.accuracy) == (0, pytest.approx(29 / 30))


def test_compare_runs_every_algorithm_on_the_same_folds(retail):
    algorithms = ["naive_bayes", "cart", {"algorithm": "cart", "max_depth": 1}]
    table = retail.compare(
        "customers", "churned", algorithms, folds=3, smoothing=2, prune="error_based"
    )
    assert list(table.algorithm) == ["cart", "naive_bayes", "cart max_depth=1"]
    alone = retail.cross_validate("customers", "churned", "naive_bayes", folds=3, smoothing=2)
    row = table.set_index("algorithm").loc["naive_bayes"]
    assert (row.auc, row.accuracy_std) == pytest.approx((alone.auc, alone.folds.accuracy.std()))
    assert (table.seconds > 0).all()


def test_tune_finds_the_depth_that_the_data_needs_and_stores_the_model(wh):
    source = """SELECT i % 2 AS a, i // 2 % 2 AS b, hash(i) % 50 AS z,
        (a + b = 2) <> (i % 11 = 0) AS y FROM range(600) r(i)"""
    tuning = wh.tune(source, "y", grid={"max_depth": [1, 2, 8]}, prune="none", folds=3, name="m")
    assert tuning.best == {"max_depth": 2}
    assert tuning.results.max_depth[0] == 2
    assert (wh.model("m").rows, wh.model("m").to_dict()["depth"]) == (600, 2)


@pytest.mark.parametrize(
    ("call", "arguments", "message"),
    [
        ("cross_validate", {"folds": 15}, "14 labelled rows cannot fill 15 folds"),
        ("cross_validate", {"folds": 4, "group": "age"}, "3 groups cannot fill 4 folds"),
        ("cross_validate", {"folds": 1}, "at least 2"),
        ("cross_validate", {"folds": 3, "holdout": 0.2}, "not both"),
        ("cross_validate", {"folds": "loo", "repeats": 2}, "same every time"),
        ("compare", {"algorithms": ["cart"], "smoothing": 1}, "No algorithm here"),
        ("compare", {"algorithms": "cart"}, "as a list"),
        ("compare", {"metric": "acuracy"}, "Did you mean 'accuracy'"),
        ("tune", {"grid": {"max_depth": 3}}, "list of values"),
        ("tune", {"grid": {"threshold": [0.2, 0.5]}}, "cannot see a threshold"),
        ("compare", {"algorithms": 5}, "as a list"),
        ("tune", {"grid": {"seed": [1, 2]}}, "same for every model"),
    ],
)
def test_splits_that_cannot_be_made_are_refused(textbook, call, arguments, message):
    with refused(textbook, message):
        getattr(textbook, call)("buys_computer", "buys_computer", **arguments)
