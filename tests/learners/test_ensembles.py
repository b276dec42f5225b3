import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingRegressor
from sklearn.tree import DecisionTreeClassifier
from sqlminer.warehouse_samples import load_flights

import sqlminer
from sqlminer.learners.boosting import samples
from tests import reference
from tests.agreement import assert_agrees, refused

ENSEMBLES = ["bagging", "random_forest", "adaboost", "gbdt"]


@pytest.fixture
def table():
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(rng.normal(size=(600, 3)).astype("float32"), columns=list("abc"))
    signal = frame.a + np.sin(2 * frame.b) + rng.normal(size=600) / 2
    return frame.assign(
        amount=signal, grade=np.digitize(signal, [-0.6, 0.6]), w=rng.uniform(0.2, 2, 600)
    )


@pytest.mark.parametrize("target", ["grade", "grade > 0"])
def test_adaboost_votes_as_scikit_learns_samme(wh, table, target):
    options = {"features": list("abc"), "weight": "w", "exact": True, "trees": 12, "max_depth": 1}
    model = wh.train(table, target, "adaboost", learning_rate=0.8, **options)
    oracle = AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=1), n_estimators=12, learning_rate=0.8
    )
    oracle.fit(table[list("abc")], table.eval(target), sample_weight=table.w)
    assert list(model.predict(table).prediction) == list(oracle.predict(table[list("abc")]))


def test_adaboost_stops_at_zero_error_and_at_chance(wh):
    perfect = wh.train("SELECT i % 4 AS x, x > 1 AS y FROM range(80) r(i)", "y", "adaboost")
    assert (perfect.trees, perfect.training.accuracy) == (1, 1)
    xor = "SELECT i % 2 AS a, i // 2 % 2 AS b, a <> b AS y FROM range(80) r(i)"
    useless = wh.train(xor, "y", "adaboost", max_depth=1)
    assert (useless.trees, set(useless.predict(xor).confidence)) == (0, {0.5})
    assert "no better than chance" in str(useless)


def test_squared_loss_boosting_equals_scikit_learns(wh, table):
    options = {
        "trees": 8,
        "max_depth": 2,
        "learning_rate": 0.3,
        "min_leaf_rows": 15,
        "l2": 0,
        "exact": True,
    }
    model = wh.train(table, "amount", "gbdt", features=list("abc"), weight="w", **options)
    oracle = GradientBoostingRegressor(
        n_estimators=8, max_depth=2, learning_rate=0.3, min_samples_leaf=15
    )
    oracle.fit(table[list("abc")], table.amount, sample_weight=table.w)
    np.testing.assert_allclose(
        model.predict(table).prediction, oracle.predict(table[list("abc")]), atol=1e-8
    )


def test_absolute_loss_finds_the_medians_that_outliers_hide_from_squared_loss(wh):
    source = (
        "SELECT i % 2 AS x, 10 * x + i % 7 / 10 + if(i % 25 = 0, 1e4, 0) AS y FROM range(700) r(i)"
    )
    absolute, squared = (
        wh.train(source, "y", "gbdt", loss=loss, trees=12, learning_rate=0.5)
        .predict(source)
        .prediction[:2]
        for loss in ("absolute", "squared")
    )
    assert list(absolute) == pytest.approx([0.3, 10.3], abs=0.11)
    assert squared.min() > 300


@pytest.mark.parametrize("target", ["grade", "grade > 0", "amount"])
def test_boosting_stops_at_the_target_loss_that_its_sql_then_shows(wh, table, target):
    options = {"features": list("abc"), "max_depth": 2, "learning_rate": 0.3, "target_loss": 0.55}

    def loss(model):
        return model.training.log_loss or model.training.rmse**2

    model = wh.train(table, target, "gbdt", **options)
    assert loss(model) <= 0.55
    assert (
        model.trees == 1
        or loss(wh.train(table, target, "gbdt", trees=model.trees - 1, **options)) > 0.55
    )


@pytest.mark.parametrize("how", ["validation", "early_stopping"])
def test_boosting_stops_when_the_validation_loss_stops_falling(wh, table, how):
    options = {"validation": table[400:]} if how == "validation" else {"early_stopping": True}
    model = wh.train(
        table[:400], "grade", "gbdt", features=list("abc"), learning_rate=0.6, patience=3, **options
    )
    assert 0 < model.trees < 15
    assert f"Kept {model.trees} of {model.trees + 3} trees" in str(model)


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        ("random_forest", {}),
        ("bagging", {"base": "c45"}),
        ("bagging", {"base": "id3", "voting": "majority"}),
    ],
)
def test_out_of_bag_quality_is_near_the_holdouts(retail, algorithm, options):
    model = retail.train(
        "customers", "churned", algorithm, trees=16, holdout=0.3, max_leaves=120, **options
    )
    assert model.out_of_bag.accuracy == pytest.approx(model.holdout.accuracy, abs=0.025)
    assert model.training.auc > model.out_of_bag.auc + 0.02 > 0.8
    assert "out-of-bag" in model._repr_html_()
    shares = assert_agrees(retail, model, "customers").probability_true
    assert np.allclose(shares * 16, np.round(shares * 16)) == ("voting" in options)


@pytest.mark.parametrize("algorithm", ENSEMBLES)
def test_one_seed_gives_one_model_on_one_thread_and_on_two(wh, run, algorithm):
    run("""CREATE TABLE t AS SELECT hash(i) % 300 AS a, hash(hash(i)) % 20 / 3 AS b, 'c' || i % 7 AS c,
        (a % 50 + b * 9 + hash(i, 1) % 40)::INT // 45 AS y FROM range(400000) r(i)""")
    models = []
    for threads, seed in ((1, 5), (2, 5), (2, 6)):
        run(
            f"CREATE OR REPLACE TABLE s AS FROM t ORDER BY hash(rowid, {threads}); SET threads = {threads}"
        )
        models.append(wh.train("s", "y", algorithm, trees=3, max_depth=3, seed=seed).to_sql("s"))
    assert models[0] == models[1] != models[2]


@pytest.mark.parametrize(
    ("algorithm", "trees", "options"),
    [("random_forest", 2000, {}), ("gbdt", 1500, {"early_stopping": False})],
)
def test_thousands_of_trees_are_stored_and_queried_on_a_fresh_connection(
    tmp_path, algorithm, trees, options
):
    with sqlminer.connect(tmp_path / "many.duckdb", create=True) as wh:
        wh.connection.execute(
            "CREATE TABLE t AS SELECT i%17 AS a, i%23 AS b, (a + b)%3 AS y FROM range(2000) r(i)"
        )
        wh.train("t", "y", algorithm, name="m", trees=trees, max_depth=3, **options)
        model = wh.model("m")
        assert model.trees == trees
        model.create_view("t", "scores")
        predicted = model.predict("t")
    with duckdb.connect(tmp_path / "many.duckdb") as con:
        pd.testing.assert_frame_equal(con.execute("FROM scores").df(), predicted)
    np.testing.assert_allclose(predicted.filter(like="probability").sum(axis=1), 1, atol=1e-9)
    assert (predicted.prediction == predicted.y).mean() == pytest.approx(model.training.accuracy)


@pytest.mark.parametrize(
    ("target", "algorithm", "options", "message"),
    [
        ("spend", "adaboost", {}, "needs classes"),
        ("spend", "random_forest", {"voting": "majority"}, "needs classes"),
        ("spend", "bagging", {"base": "c45"}, "c45 needs classes"),
        ("churned", "gbdt", {"loss": "absolute"}, "'logistic'"),
        ("churned", "gbdt", {"trees": 10**6}, "at most 5,000"),
        ("churned", "gbdt", {"prune": "none"}, "no option 'prune'"),
    ],
)
def test_options_that_do_not_fit_are_refused(retail, target, algorithm, options, message):
    with refused(retail, message):
        retail.train("customers", target, algorithm, **options)


def test_boosting_on_late_flights_and_a_leak_of_two_columns(wh):
    load_flights(wh.connection)
    options = {"holdout": "month >= 10", "exclude": "month"}
    honest = wh.train("flight_facts", "arr_delay > 15", "gbdt", **options)
    assert honest.holdout.auc >= 0.686 - 0.005
    assert "leak" not in str(honest)
    ((view,),) = wh.connection.execute(
        "SELECT sql FROM duckdb_views() WHERE view_name = 'flight_facts'"
    ).fetchall()
    leaky = "SELECT f.arr_time, f.sched_arr_time," + view.partition("SELECT")[2]
    (note,) = (n for n in wh.train(leaky, "arr_delay > 15", "gbdt", **options).notes if "leak" in n)
    assert "from arr_time and sched_arr_time" in note or "from sched_arr_time and arr_time" in note


@reference.needs_reference
@pytest.mark.parametrize(
    ("algorithm", "peer", "allowed"),
    [
        ("gbdt", "lightgbm", 0.003),
        ("random_forest", "sk_random_forest", 0.01),
        ("adaboost", "sk_adaboost", 0.01),
    ],
)
def test_mean_accuracy_is_level_with_the_peers(wh, algorithm, peer, allowed):
    gaps = []
    for name in reference.CLASSIFIED:
        model = wh.train("train", reference.load(wh.connection, name), algorithm, exclude="row_id")
        gaps.append(model.evaluate("test").accuracy - reference.result(name, peer)["accuracy"])
    assert np.mean(gaps) >= -allowed


def test_boosting_finds_an_interaction_that_no_column_shows_alone(wh):
    uniform = "hash(hash(i, {})) % 1000 - 500.5".format
    noise = ", ".join(f"{uniform(k)} AS n{k}" for k in range(12))
    source = f"""SELECT {noise}, {uniform(20)} AS a, {uniform(21)} AS b,
        a * b / 200 + n0 / 3 > {uniform(22)} AS y FROM range(60000) r(i)"""
    assert wh.train(source, "y", "gbdt", holdout=0.2).holdout.auc > 0.78  # 0.62 from n0 alone


def uniform(salt, row="i"):
    return f"hash(hash({row}, {salt})) % 100000 / 1e5"


def test_default_boosting_does_not_memorise_a_small_noisy_table(wh):
    source = f"""SELECT i, {uniform(1)} AS x, {uniform(2)} AS z, {uniform(3)} < 0.15 + 0.3 * x AS y
        FROM range(22000) r(i)"""
    model = wh.train(source, "y", "gbdt", holdout="i >= 2000", exclude="i")
    assert model.holdout.log_loss < model.holdout.baseline_log_loss


def test_memorised_noise_is_not_called_a_leak(wh):
    source = (
        f"SELECT {uniform(1)} AS x, {uniform(2)} AS z, {uniform(3)} < 0.5 AS y FROM range(100) r(i)"
    )
    model = wh.train(source, "y", "adaboost")
    assert model.training.auc > 0.99
    assert "leak" not in str(model)


@pytest.mark.filterwarnings("ignore::sqlminer.SqlminerWarning")
def test_a_group_is_not_on_both_sides_of_early_stopping_or_of_the_bag(wh):
    source = f"""SELECT i // 20 AS customer, {uniform(1, "customer")} AS x, {uniform(2, "customer")} AS z,
        {uniform(3, "customer")} < 0.5 AS y FROM range(12000) r(i)"""
    assert (
        wh.train(source, "y", "gbdt", group="customer", trees=30, holdout=0.1, patience=3).trees < 5
    )
    assert (
        wh.train(source, "y", "random_forest", group="customer", trees=2, max_depth=2).out_of_bag
        is None
    )


def test_one_huge_weight_does_not_silence_the_other_rows(wh):
    source = f"SELECT {uniform(1)} AS x, x > 0.6 AS y, if(i = 0, 1e5, 1) AS w FROM range(300) r(i)"
    model = wh.train(source, "y", "gbdt", weight="w", trees=12)
    assert model.evaluate(f"SELECT x, y FROM ({source})").accuracy > 0.95


def test_a_forest_keeps_its_signal_beside_a_large_offset(wh):
    source = f"SELECT {uniform(1)} AS x, 1e12 + 10 * x AS y FROM range(300) r(i)"
    assert wh.train(source, "y", "random_forest", trees=3).training.r2 > 0.99


def test_boosting_many_classes_counts_a_few_sums_and_learns_as_much(wh, monkeypatch):
    rows = (
        "SELECT i % 6 AS a, i // 6 % 5 AS b, i % 7 AS c, 'k' || i % 30 AS y FROM range(2100) r(i)"
    )
    fetched, losses = [], []
    for many in (20, 30):
        monkeypatch.setattr(samples, "MANY_OUTPUTS", many)
        statements = []
        traced = sqlminer.connect(wh.connection, trace=statements.append)
        model = traced.train(rows, "y", "gbdt", trees=4, learning_rate=0.3, max_depth=6)
        fetched.append(sum(each.values for each in statements if "AS key" in each.sql))
        losses.append(model.training.log_loss)
        assert model.training.accuracy == 1
    assert fetched[0] < fetched[1] / 2
    assert losses[0] < losses[1] + 0.1
