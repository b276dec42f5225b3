import json
import subprocess
import sys
from importlib import metadata

import duckdb
import pytest
from sqlminer.warehouse_samples import load_flights


def test_the_life_of_a_model(cli):
    line = "train shop.duckdb --from t --target churned --holdout .2 --set max_leaves=5 --set exclude=age,region"
    summary = cli(line).out
    assert "age: excluded" in summary
    assert cli("show shop.duckdb churned").out == summary
    facts = json.loads(cli("show shop.duckdb churned --json").out)
    assert facts["holdout"] == json.loads(cli("evaluate shop.duckdb churned --json").out)
    assert json.loads(cli("evaluate shop.duckdb churned --from t.csv --json").out)["rows"] == 5000
    assert len(json.loads(cli("rules shop.duckdb churned --json --view r").out)) == facts["leaves"]
    for destination in ("--into s", "--view v", "--output s.parquet --keep customer_id"):
        assert cli(f"score shop.duckdb churned --from t {destination}").out == ""
    exported, case = (
        cli(f"export shop.duckdb churned {how}").out for how in ("--from t", "--case")
    )
    with duckdb.connect("shop.duckdb") as con:
        sources = (
            "s",
            "v",
            "'s.parquet'",
            f"({exported})",
            f"(SELECT {case} AS prediction FROM t)",
        )
        assert (
            len(
                {
                    con.execute(f"SELECT count_if(prediction) FROM {s}").fetchall()[0]
                    for s in sources
                }
            )
            == 1
        )
    assert json.loads(cli("models shop.duckdb --json").out)[0]["name"] == "churned"
    assert "r, v" in cli("drop shop.duckdb churned").err
    assert json.loads(cli("models shop.duckdb --json").out) == []


def test_rank_prints_the_best_column_first(cli):
    assert (
        cli("rank :memory: --from t.csv --target churned")
        .out.splitlines()[1]
        .startswith("support_tickets")
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train new.duckdb --from t --target churned", "no database at new.duckdb"),
        ("train new.duckdb --from t.csv --target nope", "no column 'nope'"),
        ("train shop.duckdb --from t --target churned --set max_depth", "--set max_depth=VALUE"),
        ("train shop.duckdb --from t --target churned --set max_depth=deep", "whole number"),
        ("train shop.duckdb --from t --target signed_up", "--set task="),
        ("train t.csv --from t --target churned", "data file, not a database"),
        ("show shop.duckdb nope", "no model named 'nope'"),
        ("score shop.duckdb nope --from t", "one of --into, --view and --output"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_no_file(cli, tmp_path, line, message):
    printed = cli(line, status=1)
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err
    assert {path.name for path in tmp_path.iterdir()} == {"shop.duckdb", "t.csv"}


def test_training_from_a_file_creates_the_database(cli):
    cli("train new.duckdb --from t.csv --target 'spend > 500' --set max_depth=1")
    assert "spend_gt_500" in cli("models new.duckdb").out


def test_the_demo_can_be_run_twice_into_one_file(cli):
    cli("demo demo.duckdb")
    assert "churn_scores" in cli("demo demo.duckdb").out


def test_late_flights_from_table_to_a_view_that_plain_duckdb_reads(cli):
    with duckdb.connect("shop.duckdb") as con:
        load_flights(con)
    train = "train shop.duckdb --from flight_facts --target 'arr_delay > 15' --name late"
    train += " --holdout 'month >= 10' --set exclude=month --json"
    assert json.loads(cli(train + " --set max_depth=4").out)["holdout"]["auc"] >= 0.645
    cli(train + " --set max_leaves=8")
    assert cli("rules shop.duckdb late").out.count("IF ") >= 6
    cli("score shop.duckdb late --from flight_facts --view late_flights")
    query = "SELECT count(prediction) FROM late_flights"
    script = f"import duckdb; print(duckdb.connect('shop.duckdb').sql({query!r}).fetchall())"
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[(336776,)]"
    )


def test_small_coefficients_keep_their_digits(cli):
    cli(
        "train shop.duckdb --from t --target churned --algorithm logistic_regression"
        " --set features=signed_up,spend"
    )
    terms = json.loads(cli("coefficients shop.duckdb churned --json").out)
    lines = cli("coefficients shop.duckdb churned").out.splitlines()[1:]
    assert any(0 < abs(term["coefficient"]) < 1e-6 for term in terms)
    for term, line in zip(terms, lines, strict=True):
        exact = [term["coefficient"], term["standard_error"]]
        assert [*map(float, line.split()[-2:])] == pytest.approx(exact, rel=1e-5, abs=0)


def test_score_can_add_the_reasons(cli):
    cli("train shop.duckdb --from t --target churned --set max_leaves=3")
    for destination in ("--into s", "--view v"):
        cli(f"score shop.duckdb churned --from t {destination} --explain")
    with duckdb.connect("shop.duckdb") as con:
        counts = con.sql("SELECT count(rule), count(*) FROM (FROM s UNION ALL FROM v)").fetchall()
    assert counts == [(10_000, 10_000)]


def test_version_is_that_of_the_installed_package(cli):
    assert cli("--version").out.split() == ["sqlminer", metadata.version("sqlminer")]
