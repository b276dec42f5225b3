from hashlib import md5

import pytest

from sqlminer.errors import SqlminerWarning
from tests.agreement import refused

FEATURES = ["x", "z", "colour"]


@pytest.fixture
def train(wh, events):
    def train(source="events", **options):
        return wh.train(source, "y", name="m", features=FEATURES, max_depth=1, **options)

    return train


def test_the_recipe_is_repeated_on_todays_rows_and_is_not_live(wh, train, events):
    query = "SELECT * FROM events -- all\nWHERE colour <> 'a  long  text, which a label would cut'"
    train(query, seed=3, costs={"true": {"false": 4}})
    events(2000, 3000)
    result = wh.retrain("m")
    assert (result.model.version, result.model.rows, wh.model("m").version) == (2, 3000, 1)
    assert result.model.to_case() == train(query, seed=3, costs={"true": {"false": 4}}).to_case()
    assert "No rows are known" in result.not_compared


@pytest.mark.parametrize(
    "holdout",
    [
        {"holdout": 0.25, "key": "id"},
        {"holdout": 0.25, "key": ["week", "customer"], "seed": 5},
        {"holdout": 0.25, "group": "id"},
        {"holdout": "id % 4 = 1"},
    ],
    ids=str,
)
def test_the_versions_are_compared_only_on_rows_that_neither_has_seen(wh, run, holdout):
    """The labels are noise, and a model that has seen a row knows its label."""
    rows = "SELECT i AS id, i // 50 AS week, i % 50 AS customer, (hash(i) % 1e9)::DOUBLE AS x, hash(i, 1) % 2 AS y"
    run(f"CREATE TABLE t AS {rows} FROM range(800) r(i)")
    live = wh.train("t", "y", "knn", name="m", features=["x"], k=1, **holdout)
    run(f"INSERT INTO t {rows} FROM range(800, 1000) r(i)")
    assert live.evaluate("t").accuracy > 0.75
    result = wh.retrain("m")
    assert 200 < result.new.rows == result.old.rows < 300
    assert max(result.old.accuracy, result.new.accuracy) < 0.6


def test_a_key_is_held_out_for_good_and_is_no_feature(wh, events):
    def held_out():
        model = wh.train("events", "y", holdout=0.3, key="customer", max_depth=1)
        assert model.left_out["customer"] == "the key"
        return model.holdout.rows

    wh.sql("DELETE FROM events WHERE id >= 97")
    customers = held_out()
    events(97, 970)
    assert held_out() == 10 * customers


def test_only_a_better_version_is_promoted(wh, train, run):
    train(holdout="week = 3").create_view("events", "v")
    same = wh.retrain("m", promote=True)
    assert (same.is_better, same.promoted, wh.model("m").version) == (False, False, 1)
    better = wh.retrain("m", promote=True, max_depth=3)
    assert better.new.brier == better.model.evaluate("FROM events WHERE week = 3").brier
    assert (better.promoted, wh.model("m").version) == (True, 3)
    assert run("SELECT max(rule_id) FROM v") == [(better.model.size,)]
    assert not wh.retrain("m", promote=True, metric="auc", max_depth=1).promoted
    assert wh.rollback("m").version == 1


def test_new_rows_make_a_fair_test_for_a_version_with_no_holdout(wh, train, events):
    train()
    events(2000, 3000)
    result = wh.retrain("m", promote=True, new_rows="week = 5", max_depth=3)
    assert (result.promoted, result.new.rows, result.model.rows) == (True, 500, 2500)


@pytest.mark.parametrize("holdout", [None, 0.2, "random() < 0.2"])
def test_with_no_fair_test_promotion_is_refused_before_training(wh, train, holdout):
    train(holdout=holdout)
    with refused(wh, "holdout by key, group or condition"):
        wh.retrain("m", promote=True)
    assert len(wh.versions("m")) == 1


def test_a_version_that_cannot_go_live_is_kept(wh, train, run):
    wh.train("events", "y", name="m", features=["z"], holdout="week = 3").create_view(
        "SELECT z FROM events", "v"
    )
    with refused(wh, "Version 2 is stored, but is not live.*no column 'x'"):
        wh.retrain("m", promote=True, features=FEATURES)
    with refused(wh, "Version 3 is stored, but is not live.*neither version trained on"):
        wh.retrain("m", promote=True, holdout="week = 0")
    assert list(wh.versions("m").live) == [True, False, False]


def test_a_dataframe_has_to_be_given_again(wh, train):
    frame = wh.sql("FROM events")
    train(frame, validation=frame)
    with refused(wh, "DataFrame, which it does not keep"):
        wh.retrain("m")
    with refused(wh, "validation"):
        wh.retrain("m", frame)
    assert wh.retrain("m", frame, validation=None).model.rows == 2000


@pytest.mark.parametrize("source", ["e.parquet", "FROM 'e.parquet'"])
def test_a_file_is_found_from_another_folder(wh, train, run, tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    run("COPY events TO 'e.parquet'")
    train(source)
    monkeypatch.chdir("..")
    assert wh.retrain("m").model.rows == 2000


def test_held_out_groups_are_those_with_the_highest_md5(wh, train):
    model = train(holdout=0.25, group="week", seed=3)
    last = max(range(4), key=lambda week: md5(f"3 {week}".encode()).hexdigest())
    expected = model.evaluate(f"FROM events WHERE week = {last}")
    assert (model.holdout.rows, model.holdout.brier) == (500, pytest.approx(expected.brier))
    assert wh.retrain("m").old.brier == pytest.approx(expected.brier)


def test_a_version_that_kept_its_groups_as_an_engines_hash_is_not_judged_by_them(wh, train, run):
    train(holdout=0.25, group="customer")
    run("""UPDATE sqlminer.models SET model = regexp_replace(model,
        '"last_group_trained_on":"[0-9a-f]+"', '"first_group_held_out":13787848793156543929')""")
    assert "does not keep which groups" in wh.retrain("m").not_compared


def test_the_recipes_own_holdout_comes_back_after_new_rows(wh, train, events):
    train(holdout=0.25, group="customer")
    events(2000, 3000)
    wh.promote("m", wh.retrain("m", new_rows="week >= 4").model.version)
    events(3000, 6000)
    result = wh.retrain("m")
    assert result.model.rows == pytest.approx(4500, abs=60)
    assert result.new.rows == pytest.approx(1000, abs=60)


def test_new_rows_that_have_to_stay_held_out_are_warned_of(wh, train, events):
    train()
    events(2000, 3000)
    wh.promote("m", wh.retrain("m", new_rows="week >= 4").model.version)
    with pytest.warns(SqlminerWarning, match="week >= 4 are still held out"):
        assert wh.retrain("m").new.rows == 1000
    assert wh.retrain("m", holdout=None).model.rows == 3000
