import numpy as np
import pandas as pd
import pytest

from sqlminer.learners import adaboost
from sqlminer.learners.column_draws import ColumnDraws
from sqlminer.metrics import ranking
from tests.conformance.comparing import assert_close, learned, on_both, roles


@pytest.mark.parametrize(
    "options",
    [
        roles("y", algorithm="cart", prune="none", max_depth=3),
        roles("tier", algorithm="cart", prune="none", max_depth=2, weight="w", max_bins=16),
        roles("amount", algorithm="cart", prune="none", max_depth=2, weight="w", exact=True),
        roles("y", algorithm="c45", max_depth=3),
        roles("tier", algorithm="id3", prune="none", max_depth=2),
    ],
    ids=["cart", "weighted", "regression", "c45", "id3"],
)
def test_a_tree_that_needs_no_hash_is_duckdbs(site, shop, options):
    ours, theirs = on_both(site, shop, **options)
    assert learned(ours) == learned(theirs)
    assert ours.size > 2
    assert_close(ours.training.to_dict(), theirs.training.to_dict(), 1e-7)


@pytest.mark.parametrize(
    "options",
    [
        roles("y", algorithm="naive_bayes"),
        roles("tier", algorithm="naive_bayes", numbers="gaussian", weight="w"),
        roles("tier", algorithm="adaboost", trees=2, max_depth=2),
        roles("y", algorithm="gbdt", row_share=1, trees=2, max_depth=2),
        roles("tier", algorithm="gbdt", row_share=1, trees=2, max_depth=1, weight="w"),
        roles("amount", algorithm="gbdt", row_share=1, trees=2, max_depth=1),
        roles("amount", algorithm="gbdt", row_share=1, trees=1, max_depth=1, loss="absolute"),
        roles("y", algorithm="gbdt", row_share=1, trees=3),
    ],
    ids=[
        "bayes",
        "gaussian",
        "adaboost",
        "logistic",
        "softmax",
        "squared",
        "absolute",
        "main effects",
    ],
)
def test_other_models_that_need_no_hash_are_duckdbs_but_for_rounding(site, shop, options):
    ours, theirs = on_both(site, shop, **options)
    assert_close(learned(ours), learned(theirs))
    assert_close(ours.training.to_dict(), theirs.training.to_dict(), 1e-7)


@pytest.mark.parametrize(
    "options",
    [
        roles("amount", algorithm="linear_regression", weight="w"),
        roles("y", algorithm="logistic_regression"),
        roles("tier", algorithm="logistic_regression", l2=30, features=["x", "plan"]),
    ],
    ids=["linear", "logistic", "multinomial"],
)
def test_linear_models_have_duckdbs_coefficients(site, shop, options):
    ours, theirs = on_both(site, shop, **options)
    assert_close(learned(ours), learned(theirs), 1e-6)
    assert_close(ours.training.to_dict(), theirs.training.to_dict(), 1e-6)


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [("logistic_regression", {}), ("naive_bayes", {}), ("naive_bayes", {"numbers": "gaussian"})],
    ids=["logistic", "bayes", "gaussian"],
)
def test_wild_values_and_calendar_parts_are_treated_as_in_duckdb(site, algorithm, options):
    table = site.load("""
        SELECT CASE WHEN i < 6 THEN 1e9 WHEN i = 6 THEN 'nan'::DOUBLE ELSE i % 61 END AS x,
            CASE WHEN i = 9 THEN -999999 ELSE i % 7 END::INT AS n,
            DATE '2024-01-01' + (i % 200)::INT AS day, i % 61 + i % 13 > 36 AS y
        FROM range(900) AS r(i)""")
    ours, theirs = on_both(site, table, target="y", algorithm=algorithm, **options)
    assert_close(learned(ours), learned(theirs), 1e-6)
    assert ours.training.accuracy > 0.9


def test_cart_prunes_by_folds_and_measures_a_holdout(site, shop):
    model = site.wh.train(shop, **roles("y", holdout=0.25, max_depth=3))
    assert model.rows + model.holdout.rows == 600
    assert abs(model.holdout.rows - 150) <= 1
    assert model.holdout.accuracy > 0.8
    assert model.pruning_path().validation_loss.notna().all()


@pytest.mark.parametrize(("algorithm", "target"), [("random_forest", "y"), ("bagging", "amount")])
def test_bootstraps_give_different_trees_and_honest_figures(site, shop, algorithm, target):
    model = site.wh.train(shop, **roles(target, algorithm=algorithm, trees=8, max_depth=3))
    sizes = [member[0].rows for member in model._predictor.members]
    assert len(set(sizes)) > 1
    assert all(abs(size - 600 * 0.632) < 60 for size in sizes)
    assert 550 < model.out_of_bag.rows < 600
    assert (model.out_of_bag.auc or model.out_of_bag.r2) > 0.8


def test_boosting_takes_row_shares_and_validation_rows(site, shop):
    options = {"trees": 2, "max_depth": 2, "row_share": 0.5, "validation": shop}
    model = site.wh.train(shop, **roles("y", algorithm="gbdt", **options))
    whole = site.wh.train(shop, **roles("y", algorithm="gbdt", **options | {"row_share": 1}))
    assert learned(model) != learned(whole)
    assert model.training.auc > 0.9


def test_boosting_validates_by_a_trial_on_importance_samples(site, shop):
    options = {"trees": 2, "max_depth": 2, "early_stopping": True, "main_effects": True}
    assert site.wh.train(shop, **roles("y", algorithm="gbdt", **options)).training.auc > 0.9


def test_boosting_clips_a_wild_target_as_duckdb_does(site, shop):
    wild = f"CASE WHEN x = (SELECT max(x) FROM {shop}) THEN 1e9 ELSE amount END"
    options = {"target": "y", "algorithm": "gbdt", "trees": 1, "max_depth": 1, "row_share": 1}
    ours, theirs = on_both(site, f"SELECT x, {wild} AS y FROM {shop}", **options)
    assert_close(learned(ours), learned(theirs), 1e-5)
    assert 0 < max(abs(node.values[0]) for node in ours._predictor.members[0]) < 100


def test_evaluation_has_duckdbs_figures_and_curves(site, shop):
    models = on_both(site, shop, **roles("y", algorithm="naive_bayes", weight="w"))
    source = f"SELECT x, age, plan, fee, member, joined, w, CASE WHEN age < 20 THEN 'new' ELSE y END AS y FROM {shop}"
    ours, theirs = (model.evaluate(source) for model in models)
    assert_close(ours.to_dict(), theirs.to_dict(), 1e-7)
    for curve in ("roc", "calibration", "gains"):
        pd.testing.assert_frame_equal(getattr(ours, curve)(), getattr(theirs, curve)())


def test_regression_is_evaluated_as_in_duckdb(site, shop):
    models = on_both(site, shop, **roles("amount", prune="none", max_depth=1))
    assert_close(*(model.evaluate(shop).to_dict() for model in models), 1e-7)


def test_features_rank_as_in_duckdb(site, shop):
    ours, theirs = (wh.rank_features(shop, **roles("tier")) for wh in (site.wh, site.home))
    pd.testing.assert_frame_equal(ours, theirs)


@pytest.mark.parametrize(
    "options",
    [{"algorithm": "naive_bayes"}, {"prune": "none", "max_depth": 2, "group": "store"}],
    ids=["shared counts", "groups"],
)
def test_cross_validation_tests_every_row_once(site, shop, options):
    result = site.wh.cross_validate(shop, folds=2, **roles("y", **options))
    assert result.rows == 600
    assert result.auc > 0.85


def test_the_order_of_rows_changes_nothing(site, shop):
    options = roles("y", prune="none", max_depth=2, holdout=0.5, seed=3)
    models = [
        site.wh.train(f"SELECT * FROM {shop} ORDER BY {key}", **options) for key in ("x", "fee")
    ]
    assert learned(models[0]) == learned(models[1])


@pytest.mark.parametrize("noise", ["hash(i * 3) % 100000 / 7", "i % 2"], ids=["distinct", "copies"])
def test_a_large_table_is_sampled_and_then_counted_in_full(site, noise):
    table = site.load(f"""
        SELECT a, noise, (hash(i * 5) % 100 < 10 + 60 * (a > 6)::INT)::INT AS y
        FROM (SELECT i, (hash(i) % 10)::INT AS a, {noise} AS noise FROM range(90000) AS r(i))""")
    model = site.wh.train(table, "y", max_depth=1, sample=60_000, holdout=0.1)
    assert model._predictor.nodes[0].rows == model.rows
    assert model.rows + model.holdout.rows == 90_000
    assert abs(model.holdout.rows - 9000) < 400
    assert "a <= 6" in model.rules_text()
    assert sum(statement.values for statement in site.trace) < 10_000


def test_trees_on_a_draw_of_the_columns_are_duckdbs(site, shop, monkeypatch):
    def three_columns(space, data, options, staged, *_):
        return ColumnDraws(np.ones(len(staged.bins)), 3)

    monkeypatch.setattr(adaboost, "plan_draws", three_columns)
    ours, theirs = on_both(site, shop, **roles("tier", algorithm="adaboost", trees=1, max_depth=2))
    assert ours.size > 2
    assert_close(learned(ours), learned(theirs))


def test_figures_from_merged_scores_are_duckdbs(site, shop, monkeypatch):
    theirs = site.home.train(shop, **roles("tier", algorithm="naive_bayes"))
    monkeypatch.setattr(ranking, "_MANY_CLASSES", 0)
    monkeypatch.setattr(ranking, "_MANY_SCORES", 0)
    ours = site.wh.train(shop, **roles("tier", algorithm="naive_bayes"))
    assert_close(ours.training.to_dict(), theirs.training.to_dict(), 1e-7)
