import json
from pathlib import Path

import pytest
from sqlminer.warehouse_samples import load_textbook

import sqlminer
from tests.agreement import refused


def test_a_model_comes_back_whole_from_a_file_named_like_the_schema(tmp_path):
    with sqlminer.connect(tmp_path / "sqlminer.duckdb", create=True) as wh:
        load_textbook(wh.connection)
        model = wh.train("buys_computer", "buys_computer", name="it's", holdout=0.2)
        before = str(model), model.to_case(), model.to_dict()
    with sqlminer.connect(tmp_path / "sqlminer.duckdb", read_only=True) as wh:
        model = wh.model("it's")
        assert (str(model), model.to_case(), model.to_dict()) == before


def test_training_again_adds_a_version_and_leaves_views_alone(retail, run):
    retail.train("customers", "churned", name="m", max_depth=1).create_view("customers", "v")
    retail.train("customers", "churned", name="m", max_depth=2)
    assert (retail.model("m").version, len(retail.model("m", version=1).rules())) == (2, 2)
    assert list(retail.models().version) == [2]
    assert list(retail.models(all_versions=True).live) == [False, True]
    assert run("SELECT max(rule_id) FROM v") == [(2,)]
    assert run("SELECT model ->> '$.options.max_depth' FROM sqlminer.models") == [("1",), ("2",)]


def test_dropping_takes_the_models_views_and_nothing_else(retail, run):
    model = retail.train("customers", "churned", name="m", max_depth=1)
    model.score("customers", into="scores")
    model.create_rules_view("rules")
    model.create_view("customers", "taken_over")
    run("CREATE OR REPLACE VIEW taken_over AS SELECT 1")
    assert retail.drop_model("m") == ["rules"]
    assert run("SHOW TABLES") == [("customers",), ("scores",), ("taken_over",)]
    assert retail.models().empty


def test_looking_for_models_creates_nothing(wh):
    with refused(wh, "no model named 'm'"):
        wh.model("m")
    assert list(wh.models())[:2] == ["name", "version"]


@pytest.mark.parametrize(
    ("change", "message"), [("format_version = 99", "Upgrade"), ("model = '{}'", "damaged")]
)
def test_an_unreadable_model_is_refused(textbook, run, change, message):
    textbook.train("buys_computer", "buys_computer", name="m")
    run(f"UPDATE sqlminer.models SET {change}")
    with refused(textbook, message):
        textbook.model("m")


@pytest.mark.parametrize(
    "dump", sorted(Path(__file__).parents[1].glob("formats/*.sql")), ids=lambda p: p.name
)
def test_models_stored_by_earlier_releases_still_open_and_score(wh, run, dump):
    """Each dump holds a catalog, the table `probe`, and what each model predicted for it."""
    run(dump.read_text("utf-8"))
    expected = run("FROM expected")
    assert expected
    for name, outputs in expected:
        model = wh.model(name)
        scored = model.predict("probe", keep=[]).to_json(orient="values")
        assert json.loads(scored) == [pytest.approx(row, abs=1e-8) for row in json.loads(outputs)]
        assert f"{model.rows:,} rows" in str(model)
        assert model.evaluate().rows > 0
