from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sqlminer
from sqlminer.catalog.history import Change, version_before
from tests.agreement import refused

FORMAT_1 = Path(__file__).parents[1] / "formats" / "format_1.sql"
FEATURES = ["x", "z", "colour"]


@pytest.fixture
def train(wh, events):
    def train(algorithm="cart", **options):
        return wh.train("events", "y", algorithm, name="m", features=FEATURES, **options)

    return train


def test_versions_are_listed_with_their_recipes_quality_and_views(wh, train):
    first = train(max_depth=1, holdout="week = 3")
    first.create_view("events", "v")
    second = wh.train("SELECT *\nFROM events WHERE week < 2", "y", "naive_bayes", name="m")
    one, two = wh.versions("m").to_dict("records")
    assert (one["live"], one["source"], one["rows"], one["views"]) == (False, "events", 1500, ["v"])
    assert (one["measured_on"], one["auc"]) == ("holdout", first.holdout.auc)
    assert one["options"] == {"features": FEATURES, "holdout": "week = 3", "max_depth": 1}
    assert (two["live"], two["source"]) == (True, "SELECT *\nFROM events WHERE week < 2")
    assert (two["measured_on"], two["auc"], two["views"]) == ("training", second.training.auc, [])


def test_promotion_swaps_every_view_and_rollback_swaps_them_back(wh, train, run):
    first = train(max_depth=1)
    first.create_view("FROM events WHERE week = 0", "scores", keep="id", prefix="p_", explain=True)
    first.create_rules_view("rules")
    run("CREATE VIEW on_top AS SELECT max(p_rule_id) FROM scores")
    second = train(max_depth=2, prune="none")

    def seen():
        macro = run("SELECT max(rule_id) FROM sqlminer.predict_m(events)")
        return wh.model("m").version, run("FROM on_top"), len(run("FROM rules")), macro

    assert seen() == (2, [(2,)], 2, [(4,)])
    assert wh.promote("m").views == ["rules", "scores"]
    assert seen() == (2, [(4,)], 4, [(4,)])
    expected = second.explain("FROM events WHERE week = 0", keep="id", prefix="p_")
    assert wh.sql("FROM scores").equals(expected)
    assert wh.rollback("m").version == 1
    assert seen() == (1, [(2,)], 2, [(2,)])
    with refused(wh, "nothing to roll back to"):
        wh.rollback("m")
    assert wh.drop_model("m") == ["rules", "scores"]


def test_a_rollback_returns_to_what_the_views_showed(wh, train):
    train(max_depth=1).create_view("events", "v")
    train(max_depth=2), train(max_depth=3)
    wh.promote("m", 3)
    assert wh.rollback("m").version == 1


@given(st.lists(st.one_of(st.none(), st.integers(1, 4)), max_size=12))
def test_a_rollback_undoes_a_promotion_and_rollbacks_come_to_an_end(steps):
    changes, live = [Change("store", 1, None)], 1
    for step in steps:
        if step is not None:
            changes.append(Change("promote", step, live))
            assert step == live or version_before(changes, step) == live
            live = step
        elif before := version_before(changes, live):
            changes.append(Change("rollback", before, live))
            live = before
    for _ in range(4):
        if before := version_before(changes, live):
            changes.append(Change("rollback", before, live))
            live = before
    assert version_before(changes, live) is None


@pytest.mark.parametrize(
    ("target", "algorithm", "message"),
    [
        ("y", "naive_bayes", "would lose rule_id"),
        ("y::INT", "cart", "gain probability_0, probability_1 and change prediction from BOOLEAN"),
    ],
)
def test_a_promotion_that_would_change_columns_changes_nothing(
    wh, train, run, target, algorithm, message
):
    train(max_depth=1).create_view("events", "v")
    wh.train("events", target, algorithm, name="m", features=FEATURES)
    wh.promote("m", 1)
    before = run("FROM v"), run("FROM sqlminer.history")
    with refused(wh, message):
        wh.promote("m", 2)
    assert (run("FROM v"), run("FROM sqlminer.history"), wh.model("m").version) == (*before, 1)


def test_a_view_that_lacks_a_column_of_the_new_version_stops_all_views(wh, train, run):
    first = wh.train("events", "y", name="m", features=["x"], max_depth=1)
    first.create_view("events", "a_wide")
    first.create_view("SELECT x FROM events", "b_narrow")
    train(max_depth=3)
    with refused(wh, "behind the view 'b_narrow'.*no column 'z'"):
        wh.promote("m")
    assert run("SELECT max(rule_id) FROM a_wide") == [(2,)]


def test_a_view_that_someone_took_over_is_left_alone(wh, train, run):
    train(max_depth=1).create_view("events", "v")
    run("CREATE OR REPLACE VIEW v AS SELECT 'mine'")
    train(max_depth=2)
    assert (wh.promote("m").views, run("FROM v")) == ([], [("mine",)])


@pytest.mark.parametrize("version", [7, "1", 1.0, True])
def test_only_a_stored_version_is_promoted(wh, train, version):
    train(max_depth=1)
    with refused(wh, "no version 7|whole number"):
        wh.promote("m", version)


def test_a_warehouse_of_format_1_is_read_as_it_is_and_upgraded_by_a_write(tmp_path):
    with sqlminer.connect(tmp_path / "old.duckdb", create=True) as wh:
        wh.connection.execute(FORMAT_1.read_text("utf-8")).fetchall()
        wh.sql(f"""
            CREATE VIEW v AS {wh.model("cart").to_sql("probe")};
            COMMENT ON VIEW v IS 'sqlminer model "cart": version 1, cart for "y"';
            INSERT INTO sqlminer.objects VALUES ('cart', 1, 'view', 'main', 'v');
            INSERT INTO sqlminer.models SELECT * REPLACE (2 AS version) FROM sqlminer.models WHERE name = 'c45';
            UPDATE sqlminer.live SET version = 2 WHERE name = 'c45'
        """)
    with sqlminer.connect(tmp_path / "old.duckdb", read_only=True) as wh:
        assert list(wh.versions("cart").views) == [["v"]]
        drift = wh.model("cart").drift("probe")
        assert drift.periods.score_psi.notna().all()
        assert drift.columns.empty
        assert "Retrain it" in drift.notes[0]
        assert wh.model("regression").drift("probe").periods.score_psi.isna().all()
        with refused(wh, "read-only"):
            wh.rollback("c45")
    with sqlminer.connect(tmp_path / "old.duckdb") as wh:
        assert wh.rollback("c45").version == 1
        assert len(wh.sql("FROM sqlminer.predict_c45(probe)")) == 60
        with refused(wh, "No rows are known that version 1 did not train on"):
            wh.retrain("cart", promote=True)
        assert wh.retrain("bayes").model.to_sql("probe").count("segmenter_zh_v1") > 0
        again = wh.retrain("cart").model
        assert not again.drift("probe").columns.empty
        with refused(wh, "kept no recipe. Create the view again"):
            wh.promote("cart")
        again.create_view("probe", "v")
        assert wh.promote("cart").version == 2
        assert wh.rollback("cart").views == ["v"]
        assert wh.drop_model("cart") == ["v"]


def test_each_knn_version_has_rows_of_its_own_which_go_with_the_model(wh, train, run):
    def tables():
        return run("SELECT database_name FROM duckdb_tables() WHERE table_name LIKE '%neighbours%'")

    train("knn", k=3).create_view("FROM events LIMIT 5", "v")
    wh.retrain("m", k=5)
    assert wh.promote("m").views == ["v"]
    assert (len(run("FROM v")), tables()) == (5, [("memory",)] * 2)
    wh.drop_model("m")
    assert tables() == []
    unnamed = wh.train("events", "y", "knn", k=3)
    with refused(wh, "unnamed knn"):
        unnamed.create_view("events", "v")
