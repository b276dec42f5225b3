"""Storing, publishing and watching models. They are trained once, in DuckDB, and loaded from files."""

import json
from uuid import uuid4

import pandas as pd
import pytest

import sqlminer
from sqlminer.cli.main import main
from tests.conformance.comparing import assert_close, learned, on_both, roles
from tests.servers import connect_url


@pytest.fixture
def name(site):
    """A model's name, with marks that any quoting mistake would trip on."""
    return "It's a/b=${c}\\;" + uuid4().hex[:6]


@pytest.fixture
def stored(site, shop, name, tmp_path):
    """Stores a model as the next version, and returns it with its twin in DuckDB."""

    def store(**options):
        twin = site.home.train(shop, **roles("y", **{"prune": "none", "max_depth": 2} | options))
        return site.wh.load_model(twin.save(tmp_path / f"{uuid4().hex}.json"), name), twin

    return store


def in_order(frame):
    return frame.sort_values(["x", "age", "fee"]).reset_index(drop=True)


def test_a_trained_model_is_stored_listed_and_dropped(site, shop, name):
    trained = site.wh.train(shop, "y", "naive_bayes", features=["plan"], name=name)
    assert learned(site.wh.model(name)) == learned(trained)
    listed = site.wh.models().set_index("name").loc[name]
    assert (listed.version, listed.rows, listed.algorithm) == (1, 600, "naive_bayes")
    assert abs(listed.created_at - pd.Timestamp.now("UTC").tz_localize(None)).total_seconds() < 600
    twin = site.home.train(shop, "y", "naive_bayes", features=["plan"])
    pd.testing.assert_frame_equal(trained.tables(), twin.tables())
    site.wh.drop_model(name)
    assert name not in set(site.wh.models(all_versions=True).name)
    with pytest.raises(sqlminer.SqlminerError, match="no model named"):
        site.wh.model(name)


def test_predictions_rules_and_the_report_are_duckdbs(site, shop, stored, tmp_path):
    model, twin = stored()
    pd.testing.assert_frame_equal(in_order(model.predict(shop)), in_order(twin.predict(shop)))
    ours, theirs = (each.rules().drop(columns="condition") for each in (model, twin))
    pd.testing.assert_frame_equal(ours, theirs)
    first = model.rules().iloc[0]
    assert site.run(f"SELECT count(*) FROM {shop} WHERE {first.condition}") == [(first.rows,)]
    model.report(tmp_path / "page.html")
    assert "plan" in (tmp_path / "page.html").read_text()


def test_promoting_and_rolling_back_change_the_views(site, shop, stored, name):
    first, _ = stored(max_depth=1)
    first.create_view(shop, "live_scores")
    first.create_rules_view("live_rules")
    stored(max_depth=2)

    def leaves():
        query = "SELECT max(rule_id) FROM live_scores UNION ALL SELECT count(*) FROM live_rules"
        return [count for (count,) in site.run(query)]

    assert leaves() == [2, 2]
    site.wh.promote(name)
    assert leaves() == [4, 4]
    site.wh.rollback(name)
    assert (leaves(), site.wh.model(name).version) == ([2, 2], 1)
    assert list(site.wh.versions(name).version) == [1, 2]
    assert sorted(site.wh.drop_model(name)) == ["live_rules", "live_scores"]


def test_a_table_of_scores_replaces_only_its_own_and_survives_a_failure(site, shop, stored):
    model, _ = stored()
    theirs = site.load("SELECT 1 AS mine")
    with pytest.raises(sqlminer.SqlminerError, match="did not make it"):
        model.score(shop, theirs)
    assert model.score(shop, "scores") == 600
    young = model.score(f"SELECT * FROM {shop} WHERE age < 30", "scores")
    before = site.tables()
    with pytest.raises(sqlminer.SqlminerError):
        model.score(f"SELECT *, CAST(plan AS INTEGER) AS broken FROM {shop}", "scores")
    assert site.run("SELECT count(*) FROM scores") == [(young,)]
    assert 0 < young < 600
    assert site.tables() == before


def test_nightly_scoring_takes_only_new_and_changed_rows(site, stored):
    model, _ = stored()
    rows = "SELECT i AS id, {} AS x, 'a' AS plan FROM range({}) AS r(i)"
    monday = site.load(rows.format("0.1::DOUBLE", 5))
    tuesday = site.load(rows.format("if(i = 0, NULL, 0.1::DOUBLE)", 7))
    counts = [
        model.score(t, "nightly", key="id", only_new=True) for t in (monday, tuesday, tuesday)
    ]
    assert counts == [5, 3, 0]
    assert site.run("SELECT count(*), count(x), max(model_version) FROM nightly") == [(7, 6, 1)]
    with pytest.raises(sqlminer.SqlminerError, match=r"a \(7 rows\)"):
        model.score(tuesday, "by_plan", key="plan")


def test_drift_is_duckdbs(site, shop, stored):
    source = f"SELECT x / 2 AS x, CASE WHEN age < 25 THEN 'z' ELSE plan END AS plan, member, y FROM {shop}"
    ours, theirs = (each.drift(source, "member") for each in stored(features=["x", "plan"]))
    assert_close(ours.to_dict(), theirs.to_dict(), 1e-7)


def test_retraining_finds_a_holdout_of_groups_again(site, shop, name):
    options = {"features": ["plan"], "holdout": 0.3, "group": "store"}
    model = site.wh.train(shop, "y", "naive_bayes", name=name, **options)
    again = site.wh.retrain(name)
    assert again.model.version == 2
    assert again.new.rows == model.holdout.rows


def test_one_model_for_each_group_is_duckdbs(site, shop):
    options = roles("y", by="member", features=["x", "member"], prune="none", max_depth=1)
    ours, theirs = on_both(site, shop, **options)
    assert learned(ours) == learned(theirs)


def test_sql_creates_and_queries_a_model(site, shop):
    rows = site.wh.sql(f"""
        CREATE MODEL in_sql OPTIONS (algorithm = 'naive_bayes', target = 'y') AS SELECT plan, y FROM {shop};
        SELECT count(*) AS n FROM ML.PREDICT(MODEL in_sql, TABLE {shop}) AS p WHERE prediction = 'yes'""")
    assert rows.n[0] == site.run(f"SELECT count(*) FROM {shop} WHERE plan = 'b'")[0][0]
    figures = site.wh.sql(f"SELECT * FROM ML.EVALUATE(MODEL in_sql, TABLE {shop}) AS e")
    assert figures.rows[0] == 600
    assert site.wh.sql("CREATE VIEW plain AS SELECT 1 AS one; DROP MODEL in_sql") is None


def test_the_command_line_takes_a_url_and_reads_without_writing(server, shop, stored, name, capsys):
    stored()
    url = server.database if isinstance(server.database, str) else connect_url(server.database)
    with pytest.raises(SystemExit) as ended:
        main(["evaluate", url, name, "--from", shop, "--json"])
    assert (ended.value.code, json.loads(capsys.readouterr().out)["rows"]) == (0, 600)
    with pytest.raises(SystemExit):
        main(["sql", url, f"DROP TABLE {shop}", "--read-only"])
    assert "read-only" in capsys.readouterr().err
    assert shop in server.tables()


def test_drift_measures_a_truth_value_that_was_regressed(site, shop):
    model = site.wh.train(shop, "member", task="regression", features=["age"], max_depth=1)
    assert model.drift(shop).to_dict()["periods"][0]["actual"] == pytest.approx(1 / 3)


def test_a_holdout_of_groups_takes_duckdbs_rows(site, shop):
    options = {
        "features": ["age"],
        "max_depth": 1,
        "prune": "none",
        "holdout": 0.3,
        "group": "store",
    }
    here, twin = (wh.train(shop, "amount", **options) for wh in (site.wh, site.home))
    assert here.holdout.rows == twin.holdout.rows
    assert here.holdout.rmse == pytest.approx(twin.holdout.rmse)
