import json
import os
import pty
import subprocess
import sys

import pytest

CREATE = "CREATE MODEL m OPTIONS (target = 'churned', max_depth = 1, holdout = 0.2, key = 'customer_id') AS FROM t"
SQLMINER = [sys.executable, "-m", "sqlminer"]


@pytest.fixture
def cli(cli):
    cli(f'sql shop.duckdb "{CREATE}"')
    return cli


def test_sql_prints_each_result_with_nothing_rounded(cli, tmp_path):
    script = "CREATE TABLE u (a INT);\r\nSELECT 2013 AS y, 1 / 3 AS t, NULL AS n, DATE '2024-01-02' AS d; FROM u"
    (tmp_path / "s.sql").write_text(script, "utf-8-sig")
    printed = cli("sql shop.duckdb --file s.sql").out
    assert printed.split() == [*"ytnd", "2013", str(1 / 3), "NULL", "2024-01-02", "a"]
    found = cli(
        """sql shop.duckdb --read-only --json 'SELECT "rows" FROM ML.EVALUATE(MODEL m, TABLE t)'"""
    )
    assert json.loads(found.out) == [{"rows": 5000}]


def test_a_script_stops_at_its_first_error(cli):
    ran = subprocess.run(
        [*SQLMINER, "sql", "shop.duckdb"],
        input="SELECT 41;\nSELECT nope;\nDROP MODEL m",
        capture_output=True,
        text=True,
    )
    assert (ran.returncode, ran.stdout.split()) == (1, ["41", "41"])
    assert ran.stderr.startswith("Error: Line 2, column 8: ")
    cli("show shop.duckdb m")


def test_the_prompt_reads_whole_statements_and_outlives_an_error(cli):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"SELECT nope;\nSELECT 'a;\nb' AS text,\n 40 + 2;\nSHOW MODELS;\nexit\n")
    ran = subprocess.run(
        [*SQLMINER, "sql", "shop.duckdb"], stdin=terminal, capture_output=True, text=True
    )
    os.close(keyboard), os.close(terminal)
    assert (ran.returncode, ran.stderr.count("Error: Line 1, column 8")) == (0, 1)
    assert all(part in ran.stdout for part in ("a;\\nb", "42", "churned"))


def test_versions_come_and_go_behind_a_view(cli):
    cli("score shop.duckdb m --from t --view v")
    result = json.loads(cli("retrain shop.duckdb m --promote --set max_depth=3 --json").out)
    assert (result["promoted"], result["views"]) == (True, ["v"])
    assert "not better" in cli("retrain shop.duckdb m --promote").out
    assert "Version 1 of m is live" in cli("rollback shop.duckdb m").err
    assert "Version 3 of m is live" in cli("promote shop.duckdb m").err
    assert "max_depth=3" in cli("versions shop.duckdb m").out
    listed = json.loads(cli("versions shop.duckdb m --json").out)
    assert [each["views"] for each in listed] == [[], [], ["v"]]


def test_drift_fails_a_job_only_when_asked(cli):
    moved = 'drift shop.duckdb m --from "SELECT * REPLACE (NOT churned AS churned) FROM t"'
    assert "No alarms" in cli("drift shop.duckdb m --from t --period 'customer_id % 2' --check").out
    assert "Alarms" in cli(moved).out
    assert not json.loads(cli(moved + " --check --json", status=3).out)["ok"]
    cli(moved + " --check --set max_gap=100 --set max_drop=1")


def test_the_cheapest_threshold_is_printed_beside_the_plain_choices(cli):
    costs = """'{"true": {"false": 5}}'"""
    cheapest, *others = json.loads(
        cli(f"evaluate shop.duckdb m --from t --costs {costs} --json").out
    )
    query = "SELECT avg(5 * churned::INT) AS none, avg((NOT churned)::INT) AS every FROM t"
    (plain,) = json.loads(cli(f"sql shop.duckdb '{query}' --json").out)
    assert [each["cost"] for each in others[1:]] == pytest.approx([plain["every"], plain["none"]])
    assert cheapest["cost"] <= min(each["cost"] for each in others)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sql new.duckdb 'SELECT 1'", "sql --create"),
        ("sql shop.duckdb --file nope.sql", "Cannot read nope.sql"),
        ("score shop.duckdb m --from t --into s --only-new", "with --key"),
        ("score shop.duckdb m --from t --view v --key customer_id", "--into"),
        ("score shop.duckdb m --from t --into s --key plan", "on several rows"),
        ("retrain shop.duckdb m --set promote=true", "Use --promote"),
        ("show shop.duckdb postgresql://ann:se@cret@db/shop", "'postgresql://ann:***@db/shop'"),
        ("show shop.duckdb postgresql://db/shop?password=secret&a=1", "password=***&a=1"),
        ("rollback shop.duckdb m", "nothing to roll back to"),
        ("load shop.duckdb t.csv", "not a model file"),
        ("save shop.duckdb m t.csv", "--replace"),
        ("evaluate shop.duckdb m --costs 5", "actual"),
    ],
)
def test_a_mistake_is_one_line(cli, line, message):
    printed = cli(line, status=1)
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err
