import time

import pytest

from sqlminer.learners import auto
from sqlminer.learners.registry import LEARNERS
from tests.agreement import assert_agrees, refused

CHEQUERED = """SELECT i % 20 AS a, i // 20 % 20 AS b, ((a < 7) <> (b < 12)) <> (hash(i) % 20 = 0) AS y
    FROM range(1200) r(i)"""
STRAIGHT = "SELECT i % 37 AS a, i % 11 AS b, 3 * a - 2 * b + sin(i) AS y FROM range(300) r(i)"
QUICK = ["cart", "naive_bayes", "logistic_regression"]


def test_the_learner_that_suits_the_table_wins(wh):
    model = wh.train(CHEQUERED, "y", "auto", algorithms=QUICK, time_limit=500, name="m")
    board = wh.model("m").leaderboard()
    assert board.algorithm[0] == "cart"
    assert board.brier.is_monotonic_increasing
    assert model.rows == model.rules().rows.sum() == 1200
    assert "auto (cart)" in str(model)
    assert_agrees(wh, model, CHEQUERED)
    model = wh.train(
        STRAIGHT, "y", "auto", algorithms=["cart", "linear_regression"], time_limit=500
    )
    assert list(model.leaderboard().algorithm) == ["linear_regression", "cart"]


def test_a_learner_that_overruns_is_stopped_and_leaves_nothing(wh, monkeypatch):
    monkeypatch.setattr(auto, "_ENTRANTS", (("naive_bayes", {}), ("mlp", {"epochs": 100_000})))
    board = wh.train(CHEQUERED, "y", "auto", time_limit=6).leaderboard()
    assert list(board.remark.fillna("")) == ["", "it ran out of time"]
    assert wh.connection.execute("SHOW ALL TABLES").fetchall() == []


def test_the_trial_s_model_is_kept_if_there_is_no_time_to_train_again(wh, monkeypatch):
    run = auto._Race.run

    def slow_race(race):
        run(race)
        race._end = time.monotonic()

    monkeypatch.setattr(auto._Race, "run", slow_race)
    model = wh.train(CHEQUERED, "y", "auto", algorithms=["knn"], time_limit=500, holdout=0.2)
    assert "Time ran out" in str(model)
    assert model.size == 640
    assert model.holdout.accuracy > 0.8


def test_a_table_too_small_for_folds_gets_a_tree(wh):
    model = wh.train("SELECT i AS x, i < 3 AS y FROM range(6) r(i)", "y", "auto")
    assert "too little to compare" in str(model)


def test_only_suitable_learners_can_be_named(wh):
    with refused(wh, "cannot try 'naive_bayes'"):
        wh.train(STRAIGHT, "y", "auto", algorithms=["naive_bayes"])
    with refused(wh, "cannot try 'auto'"):
        wh.train(STRAIGHT, "y", "auto", algorithms=["auto"])


@pytest.mark.parametrize(("algorithm", "own"), auto._ENTRANTS)
def test_every_entrant_has_valid_options(algorithm, own):
    assert set(own) <= set(LEARNERS[algorithm].options.__struct_fields__)


def test_too_few_groups_for_folds_get_a_tree(wh):
    source = "SELECT i % 9 AS x, i % 2 AS site, x < 3 AS y FROM range(90) r(i)"
    assert "too few groups" in str(wh.train(source, "y", "auto", group="site"))
