"""What only PostgreSQL has: roles, server processes, and types of its own."""

import signal
import subprocess
import sys
import time
import traceback
from urllib.parse import urlsplit
from uuid import uuid4

import pytest

import sqlminer
from tests.servers import LOOPBACK, free_port

psycopg = pytest.importorskip("psycopg")
pytestmark = pytest.mark.engines

_SLOW = "SELECT x, y FROM small WHERE pg_sleep(1) IS NOT NULL"
_TRAIN_SLOWLY = f"""import signal, sqlminer, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
sqlminer.connect(sys.argv[1]).train("small", "y", validation="{_SLOW}")"""


@pytest.fixture
def admin(postgres):
    with psycopg.connect(postgres.admin_url, autocommit=True) as connection:
        yield connection


@pytest.fixture
def url(postgres, admin):
    """Of a new database that has the table `small`."""
    name = "db_" + uuid4().hex[:8]
    admin.execute(f"CREATE DATABASE {name} OWNER analyst")
    url = postgres.url.removesuffix("shop") + name
    with psycopg.connect(url, autocommit=True) as owner:
        owner.execute(
            "CREATE TABLE small AS SELECT i % 7 AS x, i % 7 > 2 AS y FROM generate_series(1, 200) AS i"
        )
    return url


@pytest.fixture
def wh(url):
    with sqlminer.connect(url) as warehouse:
        yield warehouse


@pytest.fixture
def guest(url, admin):
    """The name and URL of a role that has been granted nothing."""
    name = "guest_" + uuid4().hex[:8]
    admin.execute(f"CREATE USER {name} PASSWORD 'open-sesame'")
    return name, f"postgresql://{name}:open-sesame@{url.partition('@')[2]}"


def scratch(wh):
    query = "SELECT relname FROM pg_class WHERE starts_with(relname, 'sqlminer_scratch')"
    return {name for (name,) in wh.connection.execute(query)}


def wait_for(condition):
    for _ in range(600):
        if condition():
            return
        time.sleep(0.1)
    pytest.fail("It did not happen within a minute.")


def sleepers(admin):
    query = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    return admin.execute(query).fetchone()[0]


@pytest.fixture
def slow_run(url, admin):
    """Another process, which has scratch tables and is in the middle of a statement."""
    with subprocess.Popen(
        [sys.executable, "-c", _TRAIN_SLOWLY, url], stderr=subprocess.PIPE
    ) as run:
        wait_for(lambda: sleepers(admin))
        yield run
        run.kill()
    wait_for(lambda: not sleepers(admin))


def test_the_next_run_removes_a_killed_runs_tables_and_never_a_live_ones(wh, admin, slow_run):
    theirs = scratch(wh)
    wh.connection.execute("CREATE TABLE sqlminer_scratch_1_0123456789ab (mine INT)")
    wh.train("small", "y")
    assert theirs
    assert scratch(wh) == theirs | {"sqlminer_scratch_1_0123456789ab"}
    slow_run.kill()
    wait_for(lambda: not sleepers(admin))
    wh.train("small", "y")
    assert scratch(wh) == {"sqlminer_scratch_1_0123456789ab"}


def test_ctrl_c_stops_the_statement_and_clears_up(wh, admin, slow_run):
    slow_run.send_signal(signal.SIGINT)
    assert b"KeyboardInterrupt" in slow_run.communicate(timeout=30)[1]
    assert (sleepers(admin), scratch(wh)) == (0, set())


def test_a_dropped_connection_is_named_and_the_next_run_clears_up(url, wh, admin):
    def cut(statement):
        if "CREATE UNLOGGED" in statement.sql:
            admin.execute("SELECT pg_terminate_backend(%s, 10000)", [pid])

    with sqlminer.connect(url, trace=cut) as doomed:
        pid = doomed.connection.info.backend_pid
        for _ in range(2):
            with pytest.raises(sqlminer.SqlminerError, match=r"is gone.*Connect again"):
                doomed.train("small", "y", name="lost")
    assert scratch(wh)
    wh.train("small", "y")
    assert scratch(wh) == set()
    assert wh.models().empty


def test_a_statement_timeout_is_named_and_leaves_nothing(wh):
    wh.connection.execute("SET statement_timeout = '3s'")
    with pytest.raises(sqlminer.SqlminerError, match="Raise statement_timeout"):
        wh.train("small", "y", validation=_SLOW)
    assert scratch(wh) == set()


def test_a_role_that_may_only_read_can_train_and_is_told_what_it_lacks(wh, guest):
    role, url = guest
    with sqlminer.connect(url) as theirs:
        with pytest.raises(sqlminer.SqlminerError, match=r"denied for table small.*privilege"):
            theirs.train("small", "y")
        wh.connection.execute(f"GRANT SELECT ON small TO {role}")
        model = theirs.train("small", "y")
        assert model.training.accuracy == 1
        with pytest.raises(sqlminer.SqlminerError, match="may not write in the schema sqlminer"):
            theirs.train("small", "y", name="mine")
        with pytest.raises(sqlminer.SqlminerError, match="denied for schema public"):
            model.score("small", "scores")
        assert scratch(theirs) == set()

        wh.connection.execute(f"CREATE SCHEMA sqlminer; GRANT ALL ON SCHEMA sqlminer TO {role}")
        assert theirs.train("small", "y", name="mine").version == 1


def test_a_role_that_may_not_read_the_catalog_can_still_publish(wh, guest):
    role, url = guest
    wh.train("small", "y", name="owners")
    wh.connection.execute(
        f"GRANT SELECT ON small TO {role}; GRANT CREATE ON SCHEMA public TO {role}"
    )
    with sqlminer.connect(url) as theirs:
        assert theirs.train("small", "y").score("small", "scores") == 200


def test_read_only_trains_and_writes_nothing(url):
    with sqlminer.connect(url, read_only=True) as wh:
        model = wh.train("small", "y")
        with pytest.raises(sqlminer.SqlminerError, match="read-only"):
            model.score("small", "scores")
        with pytest.raises(sqlminer.SqlminerError, match="read-only"):
            wh.train("small", "y", name="kept")


def test_an_administrators_ban_on_writing_is_not_lifted(url):
    barred = url + "?options=-cdefault_transaction_read_only%3Don"
    with sqlminer.connect(barred, read_only=True) as wh:  # noqa: SIM117
        with pytest.raises(sqlminer.SqlminerError, match="as a role that may write"):
            wh.train("small", "y")


def test_a_view_keeps_its_grants_and_dependants_when_it_is_made_again(wh):
    wh.train("small", "y", name="m").create_view("small", "scores")
    wh.connection.execute("CREATE VIEW report AS SELECT prediction FROM scores")
    wh.train("small", "y", name="m").create_view("small", "scores")
    with pytest.raises(sqlminer.SqlminerError, match="depend"):
        wh.drop_model("m")
    assert wh.model("m").version == 2


def test_a_view_keeps_its_security_options_and_grants(wh, guest):
    def access():
        query = f"""SELECT reloptions, has_table_privilege('{guest[0]}', oid, 'SELECT')
            FROM pg_class WHERE relname = 'scores'"""
        return wh.connection.execute(query).fetchone()

    wh.train("small", "y", name="m").create_view("small", "scores")
    wh.sql(f"ALTER VIEW scores SET (security_invoker = true); GRANT SELECT ON scores TO {guest[0]}")
    model = wh.train("small", "y", name="m")
    wh.promote("m")
    assert access() == (["security_invoker=true"], True)
    wh.sql("ALTER TABLE small ADD COLUMN note TEXT")
    model.create_view("small", "scores")
    assert access() == (["security_invoker=true"], True)


def test_replace_spares_the_sources_partitions_and_a_name_in_another_case(wh):
    wh.sql("""CREATE TABLE whole (LIKE small) PARTITION BY LIST (y);
        CREATE TABLE part PARTITION OF whole DEFAULT; CREATE TABLE "Scores" AS SELECT 1 AS mine""")
    model = wh.train("small", "y")
    for source, into in (("whole", "part"), ("part", "whole")):
        with pytest.raises(sqlminer.SqlminerError, match="the source itself"):
            model.score(source, into, replace=True)
    model.score("small", "scores", replace=True)
    assert list(wh.sql('SELECT * FROM "Scores"')) == ["mine"]


def test_default_privileges_do_not_open_scratch_tables(url, wh, guest):
    wh.sql(f"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {guest[0]}, PUBLIC")
    query = f"""SELECT has_table_privilege('{guest[0]}', oid, 'SELECT') FROM pg_class
        WHERE starts_with(relname, 'sqlminer_scratch')"""
    seen = set()
    with sqlminer.connect(url, trace=lambda _: seen.update(wh.connection.execute(query))) as other:
        other.train("small", "y")
    assert seen == {(False,)}


def test_frames_keep_long_keys_and_take_infinite_dates(url):
    with sqlminer.connect(url + "?application_name=me@x&options=-cIntervalStyle%3Diso_8601") as wh:
        frame = wh.sql("""SELECT (9007199254740992 + i)::NUMERIC(30, 2) AS id, DATE 'infinity' AS d,
            TIMESTAMPTZ '-infinity' AS t, INTERVAL '1 day' AS wait FROM generate_series(0, 1) AS i""")
    assert (frame.id.nunique(), frame.d[0].year, frame.wait[0].days) == (2, 9999, 1)


def test_the_time_zone_makes_no_row_look_changed(wh):
    wh.sql("CREATE TABLE keyed AS SELECT 1 AS id, 2 AS x, now() AS seen")
    model = wh.train("small", "y", name="m")
    assert model.score("keyed", "scores", key="id", only_new=True) == 1
    wh.sql("SET timezone = 'Asia/Tokyo'")
    assert model.score("keyed", "scores", key="id", only_new=True) == 0


def test_refusals_leave_the_connection_and_its_transaction_usable(url):
    with sqlminer.connect(url, read_only=True) as wh:
        wh.sql("BEGIN")
        with pytest.raises(sqlminer.SqlminerError, match="COPY"):
            wh.sql("COPY small TO STDOUT")
        with pytest.raises(sqlminer.SqlminerError, match="read-only transaction"):
            wh.train("small", "y")
        assert len(wh.sql("SELECT * FROM small")) == 200


def test_types_that_duckdb_lacks_need_no_preparation(wh):
    wh.connection.execute("""
        CREATE TYPE mood AS ENUM ('sad', 'it''s ok'); CREATE DOMAIN price AS NUMERIC(8, 2);
        CREATE TABLE "Odd" AS SELECT (i % 2 / 3.0)::NUMERIC AS third, (i / 2 % 2)::TEXT::CHAR(4) AS padded,
            (CASE WHEN i / 4 % 2 = 0 THEN 'NaN' ELSE '1.5' END)::price AS cost, '{}'::JSONB AS extra,
            make_interval(days => i / 8 % 2) AS wait, TIME '08:00' + make_interval(hours => i % 3) AS at,
            (CASE WHEN i % 16 = 15 THEN 'sad' ELSE 'it''s ok' END)::mood AS y
        FROM generate_series(0, 319) AS i""")
    for algorithm, options in {"cart": {}, "gbdt": {"trees": 8}, "logistic_regression": {}}.items():
        model = wh.train("odd", "y", algorithm, **options)
        assert model.left_out == {"extra": "type JSONB"}
        scored = model.predict("odd")
        assert (scored.prediction == scored.y).all()


def test_auto_passes_over_the_learners_that_need_duckdb(wh):
    model = wh.train("small", "y", "auto", time_limit=10)
    assert model.training.accuracy == 1
    assert scratch(wh) == set()


def test_rows_that_arrive_during_training_do_no_harm(url, wh):
    wh.connection.execute("""CREATE TABLE busy AS SELECT random() AS x, (i % 2)::TEXT AS y
        FROM generate_series(1, 60000) AS i""")

    def insert(statement):
        rows = "SELECT random(), md5(random()::TEXT) FROM generate_series(1, 10)"
        if "CREATE" in statement.sql:  # the classes have been counted by then
            wh.connection.execute(f"INSERT INTO busy {rows} UNION ALL SELECT 0.5, '1'")

    learners = {
        "cart": {"max_depth": 2},
        "gbdt": {"trees": 1},
        "naive_bayes": {},
        "logistic_regression": {},
    }
    with sqlminer.connect(url, trace=insert) as training:
        for algorithm, options in learners.items():
            wh.connection.execute("DELETE FROM busy WHERE length(y) > 1")
            assert training.train("busy", "y", algorithm, **options).rows > 60_000


@pytest.mark.parametrize(
    "wrong",
    [
        "postgresql://analyst:hunter2secret@{host}/shop",
        "postgresql://analyst:hunter2secret@{closed}/shop",
        "postgresql://analyst:hunter2%secret@{host}/shop",
        "postgresql://analyst:hunter2@secret@{host}/shop",
        "postgresql://analyst:hunter2/secret@{host}/shop",
        "postgresql://{host}/shop?user=analyst&password=hunter2secret",
        "postgresql://{host}/shop?password=hunter2secret&nonsense",
        "postgresql+psycopg://analyst:hunter2secret@{host}/shop",
        "postgresql:/analyst:hunter2secret@{host}/shop",
        "analyst:hunter2secret@{host}/shop",
        "host=127.0.0.1 password=hunter2secret",
    ],
)
def test_a_password_is_in_no_error(postgres_url, wrong):
    given = wrong.format(
        host=postgres_url.split("@")[1].split("/")[0], closed=f"{LOOPBACK}:{free_port()}"
    )
    with pytest.raises(sqlminer.SqlminerError) as failure:
        sqlminer.connect(given, create=True)
    printed = "".join(traceback.format_exception(failure.value))
    assert "hunter2" not in printed
    assert "secret" not in printed
    assert failure.value.__context__ is None


def test_a_password_is_in_no_trace_repr_or_stored_model(url):
    trace = []
    with sqlminer.connect(url, trace=trace.append) as wh:
        model = wh.train("small", "y", name="m")
        stored = wh.connection.execute("SELECT m::TEXT FROM sqlminer.models AS m").fetchall()
        shown = repr([trace, wh, vars(wh._engine), wh.connection, model, model.to_dict(), stored])
    assert urlsplit(url).password not in shown
