"""What boosting decides from the data: its splits, its sample and when it ends."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sqlminer
from sqlminer.data import budget
from sqlminer.trees import walking
from tests.agreement import assert_agrees, refused


def u(salt):
    return f"(md5_number_lower('{salt}' || i) / 2^64)"


def quick(salt):
    return f"(hash(hash(i, {salt})) / 2^64)"


def test_a_few_rows_with_a_large_effect_are_not_wiped_out(wh, run):
    run(f"""CREATE TABLE t AS SELECT {u("a")} AS a, {u("b")} AS b,
        ({u("y")} < if(a > .98 AND b > .98, .8, .0001))::INT AS y FROM range(200000) r(i)""")
    corner = wh.train("t", "y", "gbdt").predict("FROM t WHERE a > .98 AND b > .98")
    assert corner.probability_1.mean() == pytest.approx(0.76, abs=0.09)  # two standard errors


@pytest.mark.parametrize("algorithm", ["gbdt", "random_forest", "adaboost"])
def test_a_useless_column_of_many_categories_does_no_harm(wh, run, algorithm):
    run(f"""CREATE TABLE t AS SELECT i >= 8000 AS is_new, {u("a")} AS a, {u("b")} AS b,
        'z' || md5_number_lower('z' || i) % 900 AS zip,
        ({u("y")} < 1 / (1 + exp(1.7 - 2 * a - 1.4 * b)))::INT AS y FROM range(28000) r(i)""")
    plain, model = (
        wh.train("t", "y", algorithm, holdout="is_new", exclude=["is_new", *left_out])
        for left_out in (["zip"], [])
    )
    assert model.holdout.auc > plain.holdout.auc - 0.02
    assert model.importance().set_index("feature").importance.get("zip", 0) < 0.1


@pytest.mark.parametrize("algorithm", ["gbdt", "random_forest"])
def test_a_rare_code_with_a_large_effect_is_learned(wh, algorithm):
    source = f"""SELECT if(i % 20000 = 7, 99, i % 6) AS code,
        if(code = 99, 1000, code) + {quick(1)} - .5 AS y FROM range(1000000) r(i)"""
    model = wh.train(source, "y", algorithm, **{"trees": 6} if algorithm != "gbdt" else {})
    predicted = model.predict("SELECT unnest([99, 5]) AS code").prediction
    assert list(predicted) == pytest.approx([1000, 5], rel=0.02)


def test_one_wild_target_moves_the_mean_and_leaves_the_signal(wh):
    source = f"""SELECT {quick(0)} AS x, {quick(1)} AS z, if(i = 5, 999999999, 100 * x) AS y
        FROM range(5000) r(i)"""
    scored = wh.train(source, "y", "gbdt").predict(source)
    assert scored.prediction.mean() == pytest.approx(scored.y.mean(), rel=1e-4)
    assert (scored.prediction - 100 * scored.x).std() < 1


@pytest.mark.parametrize("algorithm", ["gbdt", "random_forest", "bagging", "adaboost"])
@pytest.mark.parametrize("columns", [100, 151])
def test_tables_on_both_sides_of_the_width_switches_are_learned(wh, algorithm, columns):
    values = ", ".join(f"sin(i * {j}) AS x{j}" for j in range(1, columns + 1))
    target = "x3 > 0" if algorithm == "adaboost" else "x3 * 5"
    source = f"SELECT {values}, {target} AS y FROM range(3000) r(i)"
    model = wh.train(source, "y", algorithm, trees=12, max_leaves=40)
    assert (model.training.r2 or model.training.accuracy) > 0.9


def test_main_effects_learn_hundreds_of_categories_that_trees_cannot(wh, run):
    run(f"""CREATE TABLE t AS SELECT i % 400 AS a, i // 400 % 100 AS b, {quick(0)} AS x,
        sin(a * a) + sin(b * b) + x + 6 * {quick(1)} AS y FROM range(40000) r(i)""")
    options = {"categorical": ["a", "b"], "trees": 8, "learning_rate": 0.25, "holdout": 0.3}
    model, plain = (wh.train("t", "y", "gbdt", main_effects=on, **options) for on in (None, False))
    assert model.holdout.rmse < min(plain.holdout.rmse, 1.03 * 6 / 12**0.5)
    assert (model.trees, "8 trees and 3 main effects" in str(model)) == (8, True)
    assert_agrees(wh, model, "SELECT * FROM t LIMIT 500")


def test_explanations_count_the_main_effects(retail):
    model = retail.train("customers", "spend", "gbdt", trees=2)
    explained = model.explain("FROM customers LIMIT 50")
    assert model._predictor.effects
    total = explained.filter(regex="^(base|contribution_)").sum(axis=1)
    np.testing.assert_allclose(total, explained.prediction, rtol=1e-8)


@pytest.mark.parametrize("shape", [{"max_depth": 1}, {"max_leaves": 2}], ids=str)
def test_a_user_who_shapes_the_trees_gets_those_trees_alone(wh, shape):
    source = "SELECT i % 2 AS x, i % 5 AS z, 10.0 * x + z AS y FROM range(1000) r(i)"
    model = wh.train(source, "y", "gbdt", trees=1, learning_rate=1, l2=0, **shape)
    assert sorted(set(model.predict(source).prediction)) == pytest.approx([2, 12])


def test_main_effects_are_refused_for_a_loss_that_is_not_smooth(retail):
    with refused(retail, "main_effects needs a smooth loss"):
        retail.train("customers", "spend", "gbdt", loss="absolute", main_effects=True)


def test_min_leaf_rows_holds_though_trees_grow_on_samples(wh):
    source = f"SELECT {quick(0)} AS a, {quick(1)} AS b, a * b AS y FROM range(3000) r(i)"
    model = wh.train(source, "y", "gbdt", trees=5, min_leaf_rows=60)
    assert min(node.rows for member in model._predictor.members for node in member) >= 60


def test_parity_is_learned_though_no_column_shows_it_alone(wh):
    source = "SELECT i % 2 AS a, i // 2 % 2 AS b, i // 4 % 2 AS c, (a + b + c) % 2 AS y FROM range(800) r(i)"
    assert wh.train(source, "y", "gbdt", trees=10).training.accuracy == 1


def test_a_weak_signal_gets_a_larger_sample_than_a_strong_one(wh, run, monkeypatch):
    monkeypatch.setattr(budget, "_FIRST_POOL_ROWS", 10_000)
    run(f"CREATE TABLE t AS SELECT {quick(0)} AS a, {quick(1)} AS noise FROM range(60000) r(i)")
    rows = []
    for target in ("noise < 0.45 + a / 10", "noise < 3 * a - 1"):
        source = f"SELECT a, {target} AS y FROM t"
        model = wh.train(source, "y", "gbdt", trees=8, learning_rate=0.5)
        rows.append(model._predictor.members[-1][0].rows)
        assert model.training.log_loss < model.training.baseline_log_loss
    assert rows[0] > 2 * rows[1]


def test_the_summary_says_whether_the_loss_was_still_falling(wh):
    source = f"SELECT {quick(0)} AS a, {quick(1)} AS b, sin(9 * a * b) AS y FROM range(3000) r(i)"
    assert "had not stopped falling at the cap of 12" in str(
        wh.train(source, "y", "gbdt", trees=12)
    )
    noise = f"SELECT {quick(0)} AS a, {quick(1)} < 0.5 AS y FROM range(3000) r(i)"
    assert "stopped falling." in str(wh.train(noise, "y", "gbdt", trees=200, learning_rate=0.5))


def test_default_boosting_keeps_to_its_statements_and_leaves():
    statements = []
    with sqlminer.connect(trace=statements.append) as wh:
        wh.connection.execute(f"""CREATE TABLE t AS SELECT {quick(0)} AS a, {quick(1)} AS b,
            'c' || floor(pow(3000, {quick(2)})) AS c, sin(20 * a * b) + {quick(3)} AS y
            FROM range(400000) r(i)""")
        model = wh.train("t", "y", "gbdt", holdout=0.1)
    assert model.trees > 40
    assert len(statements) <= 500
    assert model.size <= 6200


@settings(max_examples=12)
@given(st.integers(0, 1000), st.sampled_from(["y", "y > 1", "least(y::INT, 3)"]))
def test_the_loop_and_the_case_send_every_row_the_same_way(seed, target):
    source = f"""SELECT nullif(hash(i, {seed}) % 90, 3) AS a, 'c' || nullif(hash(hash(i)) % 70, 5) AS c,
        if(i % 3 > 0, {quick(seed)}, NULL) AS x, coalesce(a % 7 / 3, 2) + hash(c) % 2 + coalesce(x, -1) AS y
        FROM range(900) r(i)"""
    found = []
    for uses_loop in (False, True):
        with sqlminer.connect() as wh, pytest.MonkeyPatch.context() as patch:
            patch.setattr(walking, "_CASE_PER_NODE", 10**12 if uses_loop else 0)
            found.append(wh.train(source, target, "gbdt", trees=3)._predictor)
    assert found[0] == found[1]


def test_a_few_rows_with_a_large_effect_leave_no_false_main_effects(wh):
    columns = ", ".join(f"{u(name)} AS {name}" for name in "abcdef")
    source = f"""SELECT i >= 3000 AS is_new, {columns}, i % 100 = 7 AS big,
        if(big, 1000, 10 * a + 5 * b * c) + {u("y")} - .5 AS y FROM range(5000) r(i)"""
    model = wh.train(source, "y", "gbdt", holdout="is_new", exclude="is_new")
    assert (
        model.evaluate(f"FROM ({source}) WHERE is_new AND NOT big").rmse < 0.4
    )  # the noise is 0.29


def test_a_row_limit_near_half_the_table_still_allows_a_split(wh):
    source = f"SELECT {quick(0)} AS a, (a > 0.5)::INT + {quick(1)} / 10 AS y FROM range(1000) r(i)"
    assert wh.train(source, "y", "gbdt", trees=10, min_leaf_rows=400).training.r2 > 0.99


def test_each_tree_keeps_to_its_share_of_the_columns(wh):
    columns = ", ".join(f"{quick(k)} AS x{k}" for k in range(6))
    source = f"SELECT {columns}, x0 + x1 + x2 + x3 + x4 + x5 AS y FROM range(2000) r(i)"
    model = wh.train(source, "y", "gbdt", trees=6, column_share=0.33, main_effects=False)
    assert {len(tree.used_features) for tree in model._predictor.trees} == {2}
