"""A PostgreSQL catalog that several sessions and roles use, and models that leave it."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from uuid import uuid4

import pytest

import sqlminer

psycopg = pytest.importorskip("psycopg")
pytestmark = pytest.mark.engines


@pytest.fixture
def database(postgres):
    name = "db_" + uuid4().hex[:8]
    with psycopg.connect(postgres.admin_url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} OWNER analyst")
    return name


@pytest.fixture
def url(postgres, database):
    return postgres.url.removesuffix("shop") + database


@pytest.fixture
def wh(url):
    with sqlminer.connect(url) as warehouse:
        warehouse.sql("""CREATE TABLE t AS SELECT CAST(CASE WHEN i % 3 = 0 THEN 'ab' ELSE 'c' END AS char(5)) AS c,
            i % 3 = 0 AS y FROM generate_series(1, 90) AS i""")
        yield warehouse


def test_promotion_does_not_point_a_view_at_another_table(wh):
    wh.train("t", "y", name="m").create_view("SELECT * FROM t", "v")
    wh.train("t", "y", name="m")
    wh.sql(
        "CREATE SCHEMA stg; CREATE TABLE stg.t AS TABLE t LIMIT 3; SET search_path = stg, public"
    )
    with pytest.raises(sqlminer.SqlminerError, match=r"would now mean stg\.t"):
        wh.promote("m")
    wh.sql("RESET search_path")
    assert wh.promote("m").views == ["v"]


def test_sessions_that_store_one_name_at_once_each_get_a_version(wh, url):
    def train(_):
        with sqlminer.connect(url) as own:
            return own.train("t", "y", "naive_bayes", name="m").version

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(train, range(4))) == [1, 2, 3, 4]


def test_a_role_that_only_reads_the_catalog_can_score(wh):
    wh.train("t", "y", name="m")
    wh.sql("REVOKE INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA sqlminer FROM analyst")
    assert wh.model("m").score("t", "scores") == 90


def test_padded_text_scores_the_same_elsewhere(wh):
    query = wh.train("t", "y").to_sql("padded", "sqlite", keep="y")
    other = sqlite3.connect(":memory:")
    other.execute("CREATE TABLE padded (c, y)")
    other.executemany("INSERT INTO padded VALUES (?, ?)", [("ab   ", True), ("c    ", False)])
    assert [row[:2] for row in other.execute(query)] == [(1, 1), (0, 0)]


@pytest.mark.parametrize("is_published_first", [True, False])
def test_tables_under_logical_replication_can_be_changed(
    wh, postgres, database, is_published_first
):
    def publish_all():
        with psycopg.connect(postgres.admin_url, dbname=database, autocommit=True) as admin:
            admin.execute("CREATE PUBLICATION everything FOR ALL TABLES")

    if is_published_first:
        publish_all()
    model = wh.train("t", "y", name="m")
    model.create_view("t", "v")
    model.score("SELECT 1 AS id, 'ab' AS c", "scores", key="id")
    if not is_published_first:
        publish_all()
    for value in ("c", "d"):
        assert (
            model.score(f"SELECT 1 AS id, '{value}' AS c", "scores", key="id", only_new=True) == 1
        )
    assert wh.sql("SELECT c FROM scores").c.tolist() == ["d"]
    assert wh.drop_model("m") == ["v"]


def test_two_jobs_at_once_score_each_key_once(wh, url):
    source = "SELECT i AS id, 'ab' AS c FROM generate_series(1, {}) AS i"
    wh.train("t", "y", name="m").score(source.format(5), "scores", key="id")
    both_ready = threading.Barrier(2)

    def meet_the_other(statement):
        if statement.sql.startswith("MERGE"):
            with suppress(threading.BrokenBarrierError):
                both_ready.wait(1)

    def score(_):
        with sqlminer.connect(url, trace=meet_the_other) as own:
            return own.model("m").score(source.format(9), "scores", key="id", only_new=True)

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(score, range(2))) == [0, 4]
    assert sorted(wh.sql("SELECT id FROM scores").id) == list(range(1, 10))
