import os
import signal
import subprocess
import sys
import threading
from decimal import Decimal

import duckdb
import pytest

import sqlminer
from tests.agreement import everything_in, refused

ROWS = "SELECT hash(i) % 100 AS x, x > 30 AS y FROM range(2000) r(i)"


@pytest.fixture
def file(tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as con:
        con.execute(f"CREATE TABLE t AS {ROWS}")
    return tmp_path / "shop.duckdb"


def test_a_mistyped_path_is_an_error_and_creates_nothing(tmp_path):
    with pytest.raises(sqlminer.SqlminerError, match=r"no database at.*create=True"):
        sqlminer.connect(tmp_path / "shpo.duckdb")
    assert not list(tmp_path.iterdir())


def test_a_read_only_database_trains_but_stores_nothing(file):
    with sqlminer.connect(file, read_only=True) as wh:
        model = wh.train("t", "y")
        assert model.evaluate("t").accuracy == 1
        with refused(wh, "read-only"):
            wh.train("t", "y", name="m")
        with refused(wh, "read-only"):
            model.create_view("t", "v")


def test_a_locked_database_is_named(file):
    with duckdb.connect(file):
        command = [sys.executable, "-m", "sqlminer", "models", file]
        result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1
    assert "Another process has the file open" in result.stderr


def test_a_users_connection_keeps_its_settings_and_its_transaction():
    con = duckdb.connect()
    settings = con.execute("SELECT name, value FROM duckdb_settings()").fetchall()
    con.execute(f"BEGIN; CREATE TABLE t AS {ROWS.replace('2000', '99000')}")
    with sqlminer.connect(con, progress=True) as wh:
        wh.train("t", "y", name="m").create_view("t", "v")
    con.execute("ROLLBACK")
    assert everything_in(con)[0] == []
    assert con.execute("SELECT name, value FROM duckdb_settings()").fetchall() == settings


@pytest.mark.parametrize("statement", range(4, 40, 5))
def test_an_interrupt_between_statements_leaves_nothing(statement):
    seen = []

    def interrupt(record):
        seen.append(record)
        if len(seen) == statement:
            raise KeyboardInterrupt

    with sqlminer.connect(trace=interrupt) as wh:
        with pytest.raises(KeyboardInterrupt):
            wh.train(ROWS.replace("> 30", "% 7 > 2"), "y", name="m")
        assert everything_in(wh.connection)[0] == []


def test_ctrl_c_stops_a_long_statement_and_the_connection_lives(wh):
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        wh.train(
            "SELECT i % 9 AS x, count(*) > 1 AS y FROM range(20000000000) r(i) GROUP BY 1", "y"
        )
    assert everything_in(wh.connection)[0] == []


def test_long_work_shows_a_bar_on_stderr_only(capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sqlminer.engines.progress._QUIET_SECONDS", 0)
    with sqlminer.connect(progress=True, trace=lambda _: threading.Event().wait(0.03)) as wh:
        wh.train(ROWS, "y")
    shown = capsys.readouterr()
    assert "The tree, level" in shown.err or "Reading the source" in shown.err
    assert shown.out == ""


def test_a_deadline_stops_a_running_statement_and_leaves_the_connection_usable(wh, run):
    endless = "SELECT max(hash(i)) AS x, 1 AS y FROM range(1000000000000) r(i)"
    with pytest.raises(sqlminer.errors.OutOfTime), wh._engine.deadline(0.3):
        wh.train(endless, "y")
    assert run("SELECT count(*) FROM duckdb_tables()") == [(0,)]


def test_a_database_that_sorts_backwards_is_refused(wh):
    wh.sql("SET default_order = 'desc'")
    with pytest.raises(sqlminer.SqlminerError, match="RESET default_order"):
        wh.train(ROWS, "y")
    wh.sql("RESET default_order")
    assert wh.train(ROWS, "y").training.accuracy == 1


@pytest.mark.parametrize(
    ("type_name", "value"),
    [
        ("HUGEINT", -(2**100) - 1),
        ("UHUGEINT", 2**127 + 1),
        ("DECIMAL(18, 0)", 2**53 + 1),
        ("DECIMAL(38, 2)", Decimal("12345678901234567.89")),
        ("DECIMAL(38, 2)", 1.25),
    ],
)
def test_a_wide_number_is_fetched_as_a_float_only_if_that_holds_it(wh, type_name, value):
    rows = f"SELECT 40 AS x, unnest([CAST('{value}' AS {type_name}), NULL]) AS id"
    scored = wh.train(ROWS, "y", max_depth=1).predict(rows)
    assert scored.id.tolist()[0] == value
    assert type(scored.id.tolist()[0]) is type(value)
    assert scored.id.isna().tolist() == [False, True]
    assert scored.prediction.all()


def test_views_read_the_same_in_a_database_that_sorts_backwards(wh, run):
    run("""CREATE TABLE t AS SELECT i % 7 AS a, i % 5 AS b, a + b > 5 AS y, '我们研究生命' AS line
        FROM range(70) r(i)""")
    for algorithm in ("naive_bayes", "knn"):
        model = wh.train("t", "y", algorithm, name=algorithm)
        model.create_view("t", algorithm, explain=algorithm != "knn")
    segmenter = wh.train_segmenter("SELECT '我们 研究 生命' AS s", column="s", name="zh")
    segmenter.create_view("t", "line", "words")
    before = [run(f"FROM {view}") for view in ("naive_bayes", "knn", "words")]
    run("SET default_order = 'desc'")
    assert [run(f"FROM {view}") for view in ("naive_bayes", "knn", "words")] == before


def test_a_second_ctrl_c_does_not_leave_the_statement_running(wh, run, monkeypatch):
    interrupt, presses = wh._engine._interrupt, [KeyboardInterrupt]

    def pressed_again():
        if presses:
            raise presses.pop()
        interrupt()

    monkeypatch.setattr(wh._engine, "_interrupt", pressed_again)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        wh.sql("SELECT max(hash(i)) FROM range(20_000_000_000) r(i)")
    assert (presses, run("SELECT 1")) == ([], [(1,)])


def test_full_temporary_space_is_named_and_leaves_nothing(wh, run, tmp_path):
    run(f"SET temp_directory = '{tmp_path}'; SET max_temp_directory_size = '1MB'")
    run("SET threads = 1; SET memory_limit = '20MB'")
    with refused(wh, r"used\)\. Give temp_directory more space"):
        wh.train("SELECT random() AS x, i % 2 AS y FROM range(9_000_000) r(i)", "y", name="m")
