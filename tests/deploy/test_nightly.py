import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sqlminer
from tests.agreement import refused

STAMPS = "EXCLUDE (model_version, scored_at, row_hash)"


@pytest.fixture
def model(wh, events):
    return wh.train("events", "y", name="m", features=["x", "z", "colour"], max_depth=3)


@pytest.fixture(params=["python", "plain SQL"])
def nightly(request, wh, run):
    """Runs a model's job. The script's statements all run, as in a client that ignores errors."""

    def nightly(model, **layout):
        if request.param == "python":
            model.score("events", "scores", key="id", only_new=True, **layout)
            return
        errors = []
        for statement in duckdb.extract_statements(
            model.nightly_sql("events", "scores", key="id", **layout)
        ):
            try:
                run(statement.query)
            except duckdb.Error as error:
                errors.append(error)
        if errors:
            raise sqlminer.SqlminerError(str(errors[0]))

    return nightly


def test_only_new_and_changed_rows_get_the_new_version(wh, model, events, nightly, run):
    nightly(model, keep="week")
    assert list(wh.sql("FROM scores"))[:3] == ["id", "week", "prediction"]
    second = wh.train("events", "y", name="m", features=["x", "z", "colour"], max_depth=1)
    events(2000, 2003)
    run("""
        UPDATE events SET x = NULL WHERE id = 1; UPDATE events SET week = 9 WHERE id = 2;
        UPDATE events SET y = NOT y, customer = 0 WHERE id = 3; DELETE FROM events WHERE id = 4
    """)
    for _ in range(2):
        nightly(second, keep="week")
        assert run("SELECT list(id ORDER BY id) FROM scores WHERE model_version = 2") == [
            ([1, 2, 2000, 2001, 2002],)
        ]
        assert run("SELECT count(*), count(DISTINCT id) FROM scores") == [(2003, 2003)]
    fresh = second.to_sql("events", keep=["id", "week"])
    assert run(f"SELECT * {STAMPS} FROM scores WHERE model_version = 2 EXCEPT FROM ({fresh})") == []


def test_the_script_and_python_take_turns_on_one_table(wh, model, events, run):
    script = model.nightly_sql("events", "scores", key=["week", "id"])
    run(script)
    events(2000, 2010)
    assert model.score("events", "scores", key=["week", "id"], only_new=True) == 10
    run(f"UPDATE scores SET model_version = 0; {script}")
    assert run("SELECT count(*), max(model_version) FROM scores") == [(2010, 0)]


def test_with_no_new_rows_the_model_is_not_planned(wh, model, run):
    model.score("events", "scores", key="id", only_new=True)
    statements = []
    traced = sqlminer.connect(wh.connection, trace=statements.append).model("m")
    assert traced.score("events", "scores", key="id", only_new=True) == 0
    assert not any("prediction" in statement.sql for statement in statements)
    broken = model.nightly_sql("events", "scores", key="id").replace('"matched"', "not even SQL")
    run(broken)
    run("UPDATE events SET x = 0 WHERE id = 1")
    with pytest.raises(duckdb.ParserException):
        run(broken)


@pytest.mark.parametrize(("key", "named"), [("7", "7"), ("NULL", "NULL")])
def test_a_bad_key_is_named_and_nothing_is_scored(model, events, nightly, run, key, named):
    nightly(model)
    events(2000, 2005)
    run(f"UPDATE events SET id = {key} WHERE id = 2004")
    with pytest.raises(
        sqlminer.SqlminerError, match=f"key id is NULL or on several rows.*: {named}"
    ):
        nightly(model)
    assert run("SELECT count(*) FROM scores") == [(2000,)]


def test_many_bad_keys_are_counted(wh, model):
    with refused(wh, r"key week, colour is .*: 0, blue \(166 rows\); .*and 7 more"):
        model.score("events", "scores", key=["week", "colour"], only_new=True)


def test_a_table_that_is_not_this_jobs_is_refused(wh, model, run):
    def nightly(scorer=model, into="scores", key="id", **more):
        return scorer.score("events", into, key=key, only_new=True, **more)

    run("CREATE TABLE scores AS SELECT 1 AS id")
    with refused(wh, "did not make it"):
        nightly()
    with refused(wh, "is the source itself"):
        nightly(into="events", replace=True)
    model.score("events", "scores", replace=True)
    with refused(wh, "not scored with this key"):
        nightly()
    assert model.score("events", "scores", key="id") == 2000
    with refused(wh, "not scored with this key"):
        nightly(key=["id", "week"])
    run("UPDATE events SET x = 0 WHERE id = 1")
    with refused(wh, "differ in the columns rule_id"):
        nightly(wh.train("events", "y", "naive_bayes", name="m"))
    with refused(wh, "go into a table"):
        nightly(into="scores.csv")
    with refused(wh, "by a key"):
        nightly(key=None)
    assert nightly() == 1


ROW = st.tuples(st.sampled_from([None, "0", "9", "nan"]), st.sampled_from([None, "", "a"]))


@settings(max_examples=10)
@given(st.lists(st.dictionaries(st.integers(0, 4), ROW, min_size=1), min_size=2, max_size=4))
def test_after_any_changes_the_table_holds_each_keys_latest_score(nights):
    with sqlminer.connect() as wh:
        wh.sql("CREATE TABLE t (id INT, x DOUBLE, c VARCHAR)")
        wh.sql("CREATE TABLE latest (id INT PRIMARY KEY, x DOUBLE, c VARCHAR)")
        model = wh.train(
            "SELECT i % 10 / 1 AS x, x > 4 AS y FROM range(40) r(i)", "y", prune="none"
        )
        for night in nights:
            wh.sql("DELETE FROM t")
            rows = [(key, *row) for key, row in night.items()]
            wh.connection.executemany("INSERT INTO t VALUES (?, ?, ?)", rows).fetchall()
            changed = len(wh.sql("FROM t EXCEPT FROM latest"))
            wh.sql("INSERT OR REPLACE INTO latest FROM t")
            assert model.score("t", "scores", key="id", only_new=True) == changed
        expected = model.predict("FROM latest ORDER BY id")
        assert wh.sql(f"SELECT * {STAMPS} FROM scores ORDER BY id").equals(expected)


@pytest.mark.parametrize(
    ("type_name", "before", "after"),
    [
        ("HUGEINT", "0", "-1"),
        ("DECIMAL(38, 2)", "0", "-0.01"),
        ("INTEGER[]", "[]", "NULL"),
        ("STRUCT(a INTEGER)", "{'a': NULL}", "NULL"),
        ("VARCHAR COLLATE NOCASE", "'a'", "'A'"),
    ],
)
def test_a_change_that_duckdbs_hash_misses_is_scored(run, model, type_name, before, after):
    run(f"ALTER TABLE events ADD COLUMN note {type_name}; UPDATE events SET note = {before}")
    model.score("events", "scores", key="id")
    run(f"UPDATE events SET note = {after} WHERE id = 7")
    assert [model.score("events", "scores", key="id", only_new=True) for _ in "12"] == [1, 0]


def test_ordinary_types_keep_the_hash_that_existing_tables_hold(run, model):
    model.score("events", "scores", key="id", keep=[])
    same = "row_hash = hash(colour, id, x, z) >> 1"
    assert run(f"SELECT bool_and({same}) FROM scores JOIN events USING (id)") == [(True,)]


def test_a_knn_job_that_has_grown_too_large_is_refused(wh, run, events, nightly):
    options = {"features": ["x", "z"], "k": 3, "max_comparisons": 1e6}
    model = wh.train("FROM events LIMIT 100", "y", "knn", name="near", **options)
    nightly(model)
    events(2000, 12_001)
    with pytest.raises((sqlminer.SqlminerError, duckdb.Error), match=r"10,?001 rows"):
        nightly(model)
    assert run("SELECT count(*) FROM scores") == [(2000,)]


def test_a_handle_does_not_write_for_another_model_of_its_name(wh, model, events):
    model.score("events", "scores", key="id")
    wh.drop_model("m")
    wh.train("events", "y", name="m", features=["x"], max_depth=1)
    events(2000, 2001)
    for write in (
        lambda: model.create_view("events", "v"),
        lambda: model.score("events", "other"),
        lambda: model.score("events", "scores", key="id", only_new=True),
        lambda: model.nightly_sql("events", "scores", key="id"),
    ):
        with refused(wh, "is now another model"):
            write()


def test_of_two_jobs_at_once_on_one_database_the_second_is_refused(wh, run, model, events):
    model.score("events", "scores", key="id")
    events(2000, 2005)
    other = sqlminer.connect(wh.connection.cursor())
    run("BEGIN")
    model.score("events", "scores", key="id", only_new=True)
    with pytest.raises(sqlminer.SqlminerError, match=r"onflict|altered"):
        other.model("m").score("events", "scores", key="id", only_new=True)
    run("COMMIT")
    assert run("SELECT count(*) FROM scores") == [(2005,)]
