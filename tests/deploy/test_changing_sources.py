"""Sources whose types change between one run and the next, as files and DataFrames do."""

import numpy as np
import pandas as pd
import pytest

from tests.agreement import refused


@pytest.fixture
def model(wh):
    source = (
        "SELECT ['a', 'b', 'c'][i % 3 + 1] AS c, i % 4 / 2 AS x, c = 'a' AS y FROM range(60) r(i)"
    )
    return wh.train(source, "y", name="m")


def test_a_category_that_keeps_its_code_but_changes_its_value_is_scored_again(model, run):
    for values in (["a", "b"], ["b", "c"]):
        batch = pd.DataFrame({"id": [1, 2], "c": pd.Categorical(values)})
        assert model.score(batch, "scores", key="id", only_new=True) == 2
    assert run("SELECT c, prediction FROM scores ORDER BY id") == [("b", False), ("c", False)]


def test_each_day_s_file_may_be_typed_differently(wh, model, run, tmp_path):
    def score(rows):
        (tmp_path / "day.csv").write_text("id,c,x,n\n" + rows)
        return model.score(tmp_path / "day.csv", "scores", key="id", only_new=True)

    assert score("007,a,1.5,1\n") == score("8,b,1,2\n") == 1
    assert score("8,b,1,2\n") == 0
    assert run("SELECT id, x FROM scores ORDER BY id") == [("007", 1.5), ("8", 1)]
    with refused(wh, "'n' is DOUBLE.*ALTER TABLE"):
        score("9,b,1,2.5\n")


@pytest.mark.parametrize(
    ("holdout", "change"),
    [
        ({"key": "id"}, lambda rows: rows.astype({"id": float})),
        ({"group": "id"}, lambda rows: rows.astype({"id": float})),
        (
            {"group": "user"},
            lambda rows: rows.assign(user=rows.user.cat.set_categories(["a", *rows.user])),
        ),
    ],
)
def test_unseen_rows_stay_unseen_when_a_key_changes_its_type(wh, holdout, change):
    random, ids = np.random.default_rng(0), np.arange(400)
    rows = pd.DataFrame({"id": ids, "x": random.random(400), "y": random.integers(2, size=400)})
    rows["user"] = pd.Categorical([f"u{i}" for i in ids])
    first = wh.train(rows, "y", "knn", k=1, features="x", holdout=0.3, name="m", **holdout)
    result = wh.retrain("m", change(rows))
    assert (result.old.rows, result.old.accuracy) == (first.holdout.rows, first.holdout.accuracy)


def test_retraining_judges_both_versions_on_the_same_rows_and_keeps_the_task(wh, run):
    run("CREATE TABLE t AS SELECT i AS id, i % 9 AS x, i % 2 AS w, x % 4 AS y FROM range(300) r(i)")
    wh.train("t", "y", features="x", holdout=0.3, key="id", name="m")
    run("INSERT INTO t SELECT i, 9, 1, i % 30 FROM range(300, 400) r(i)")
    result = wh.retrain("m", weight="w")
    assert result.old.rows == result.new.rows
    assert result.model.task == "classification"


def test_a_handle_cannot_publish_a_model_that_was_dropped(wh, model, run):
    run("CREATE TABLE t AS SELECT 'a' AS c")
    wh.drop_model("m")
    with refused(wh, "no model named 'm'"):
        model.create_view("t", "scores")


def test_a_macro_is_not_misled_by_a_column_named_like_a_helper(model, run):
    run("CREATE TABLE t AS SELECT 'a' AS c, 'b' AS _m_in0")
    assert run("SELECT prediction FROM sqlminer.predict_m('t')") == [(True,)]
