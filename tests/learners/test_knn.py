import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import sqlminer
from sqlminer.models import neighbours_sql
from tests.agreement import everything_in, refused
from tests.learners.mixed_tables import FEATURES, encoded, mixed_rows


@pytest.mark.parametrize("distance", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize(("target", "standardize"), [("grade", True), ("amount", False)])
def test_predictions_are_those_of_scikit_learn(wh, target, standardize, weights, distance):
    known, asked = mixed_rows(500), mixed_rows(80, seed=1)
    options = {"k": 7, "weights": weights, "distance": distance, "standardize": standardize}
    scored = wh.train(known, target, "knn", features=FEATURES, **options).predict(asked)
    kind = KNeighborsClassifier if target == "grade" else KNeighborsRegressor
    peer = kind(7, weights=weights if weights == "uniform" else lambda d: d**-2, metric=distance)
    peer.fit(encoded(known, known, standardize), known[target])
    matrix = encoded(asked, known, standardize)
    if target == "grade":
        np.testing.assert_allclose(
            scored.filter(like="probability_"), peer.predict_proba(matrix), atol=1e-7
        )
        assert list(scored.prediction) == list(peer.predict(matrix))
    else:
        np.testing.assert_allclose(scored.prediction, peer.predict(matrix), atol=1e-6)


@pytest.mark.parametrize("distance", ["euclidean", "manhattan", "cosine"])
def test_the_search_for_wide_rows_finds_the_same_neighbours(wh, monkeypatch, distance):
    known, asked = mixed_rows(500), mixed_rows(40, seed=1).assign(distance=1, place=2, label=3)

    def explained():
        return wh.train(known, "grade", "knn", features=FEATURES, distance=distance).explain(asked)

    usual = explained()
    monkeypatch.setattr(neighbours_sql, "_WIDE_NUMBERS", 0)
    monkeypatch.setattr(neighbours_sql, "_SHARD_ROWS", 200)
    pd.testing.assert_frame_equal(explained(), usual)


def test_a_search_in_parts_finds_the_same_neighbours(wh):
    known, asked = mixed_rows(40_000), mixed_rows(50, seed=1)
    scored = wh.train(known, "amount", "knn", features=FEATURES, k=3).predict(asked)
    peer = KNeighborsRegressor(3).fit(encoded(known), known.amount)
    np.testing.assert_allclose(scored.prediction, peer.predict(encoded(asked, known)))


@settings(max_examples=25)
@given(
    st.lists(st.tuples(*[st.integers(-3, 3)] * 2), min_size=6, max_size=30, unique=True),
    st.sampled_from([1e-25, 1e-3, 1, 1e9]),
    st.sampled_from([0, 1e5]),
    st.integers(1, 5),
)
def test_the_quick_screen_never_loses_a_neighbour(points, scale, shift, k):
    values = (np.array(points) + shift) * scale
    frame = pd.DataFrame(values, columns=["a", "b"]).assign(y=np.arange(len(points)) / 2)
    with sqlminer.connect() as wh:
        model = wh.train(frame, "y", "knn", k=k, standardize=False)
        found = model.explain(frame).furthest_distance
    distances = np.sort(np.linalg.norm(values[:, None] - values, axis=2))
    np.testing.assert_allclose(found, distances[:, k - 1], rtol=1e-9)


def test_ties_are_settled_the_same_way_in_any_order_and_on_any_threads(wh, run):
    run(
        "CREATE TABLE t AS SELECT i % 3 AS a, 'c' || i % 5 AS c, hash(i) % 3 AS y, i FROM range(30000) r(i)"
    )
    results = []
    for threads, order in ((1, "i"), (8, "i DESC")):
        run(f"SET threads = {threads}")
        model = wh.train(f"SELECT a, c, y FROM t ORDER BY {order}", "y", "knn", k=4)
        results.append(model.predict("SELECT a, c FROM t WHERE i < 15"))
    pd.testing.assert_frame_equal(*results)


def test_auto_k_is_small_for_a_clean_pattern_and_large_for_noise(wh):
    def chosen(label, **options):
        source = f"SELECT i / 7 AS x, i // 4 AS g, {label} AS y FROM range(800) r(i)"
        return wh.train(source, "y", "knn", features=["x"], **options)._predictor.k

    assert chosen("i // 8 % 2") in (1, 3)
    noisy = chosen("hash(hash(i)) % 2")
    assert noisy > 15
    assert noisy % 2 == 1
    assert chosen("hash(hash(g)) % 2") <= 3 < 15 < chosen("hash(hash(g)) % 2", group="g")


def test_reference_rows_are_a_snapshot_that_lives_and_dies_with_the_model(tmp_path):
    path = tmp_path / "sqlminer.duckdb"
    with sqlminer.connect(path, create=True) as wh:
        con = wh.connection
        con.execute("CREATE TABLE t AS SELECT i / 3 AS x, i < 20 AS y FROM range(40) r(i)")
        wh.train("t", "y", "knn", k=1, name="m").create_view("t", "scores")
        con.execute("UPDATE t SET y = NOT y")
        wh.train("t", "y", "knn", k=1, name="m")
    with duckdb.connect(path) as con:
        assert con.execute("SELECT bool_and(prediction <> y) FROM scores").fetchall() == [(True,)]
    with sqlminer.connect(path) as wh:
        assert [wh.model("m", version).evaluate("t").accuracy for version in (1, 2)] == [0, 1]
        wh.drop_model("m")
        assert not [row for row in everything_in(wh.connection)[0] if "neighbours" in row[2]]


def test_a_view_of_an_unnamed_model_is_refused(wh, run):
    run("CREATE TABLE t AS SELECT i / 3 AS x, i < 20 AS y FROM range(40) r(i)")
    model = wh.train("t", "y", "knn")
    with refused(wh, "name="):
        model.create_view("t", "scores")


def test_an_export_carries_the_rows_only_when_asked(wh, run):
    table = (
        "CREATE TABLE t AS SELECT i / 3 AS x, 'c' || i % 3 AS c, i % 7 < 3 AS y FROM range(40) r(i)"
    )
    run(table)
    model = wh.train("t", "y", "knn", k=3, name="m")
    with refused(wh, "40 training rows.*include_rows=True"):
        model.to_sql("t")
    with duckdb.connect() as elsewhere:
        elsewhere.execute(table)
        exported = elsewhere.execute(model.to_sql("t", include_rows=True)).df()
    pd.testing.assert_frame_equal(exported, model.predict("t"))


def test_a_job_too_large_is_refused_before_it_starts(wh, run):
    run("CREATE TABLE t AS SELECT i / 3 AS x, i % 2 AS y FROM range(50000) r(i)")
    run("CREATE VIEW huge AS SELECT i / 7 AS x, i % 2 AS y FROM range(5000000) r(i)")
    model = wh.train("t", "y", "knn", k=1, name="m")
    writes = (lambda rows: model.score(rows, "out"), lambda rows: model.create_view(rows, "out"))
    for job in (model.predict, model.evaluate, *writes):
        with refused(wh, "at most 400,000 rows.*sample="):
            job("huge")
    with refused(wh, "k=9 is more than the 5 rows"):
        wh.train("SELECT * FROM t LIMIT 5", "y", "knn", k=9)


def test_a_large_holdout_is_measured_on_a_sample(wh):
    source = "SELECT i / 3 AS x, i % 2 AS y FROM range(1000) r(i)"
    model = wh.train(source, "y", "knn", k=1, holdout=0.5, max_comparisons=50_000)
    assert model.holdout.rows == 100
    assert "holdout figures are of a sample" in str(model)


def test_a_model_is_not_dropped_from_under_a_view_that_it_did_not_make(wh, run):
    run("CREATE TABLE t AS SELECT i / 3 AS x, i < 20 AS y FROM range(40) r(i)")
    wh.train("t", "y", "knn", k=1, name="m")
    wh.sql("CREATE VIEW mine AS FROM ML.PREDICT(MODEL m, TABLE t)")
    with refused(wh, "view 'mine'"):
        wh.drop_model("m")


def test_a_view_is_read_from_another_database(run, tmp_path):
    with sqlminer.connect(tmp_path / "near.duckdb", create=True) as own:
        own.sql("CREATE TABLE t AS SELECT i / 2 AS x, i > 20 AS y FROM range(40) r(i)")
        own.train("t", "y", "knn", name="m", k=1).create_view("t", "v")
    run(f"ATTACH '{tmp_path}/near.duckdb' AS other")
    assert run("SELECT count(*) FROM other.v WHERE prediction = y") == [(40,)]
