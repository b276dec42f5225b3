import pandas as pd
import pytest

import sqlminer
from sqlminer.learners.registry import LEARNERS
from tests.agreement import refused

OPTIONS = {"trees": 4, "max_depth": 3, "k": 3, "algorithms": ["cart"]}


@pytest.fixture
def model(wh):
    return wh.sql("""
        CREATE TABLE t AS
        SELECT i AS id, (hash(i) % 100)::INT AS x, ['a', 'b;', NULL][i % 3 + 1] AS "c c",
            x + hash(i, 1) % 40 + (i % 3) * 10 AS amount, amount > 80 AS y
        FROM range(400) r(i);
        CREATE MODEL m OPTIONS (target = 'y', exclude = ['amount'], max_depth = 2, holdout = .25) AS FROM t
    """)


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_sql_alone_trains_evaluates_and_scores_as_python_does(wh, model, algorithm):
    target = "amount" if algorithm == "linear_regression" else "y"
    fields = LEARNERS[algorithm].options.__struct_fields__
    options = {name: value for name, value in OPTIONS.items() if name in fields}
    options |= {"features": ["x", "c c"], "seed": 7}
    written = ", ".join(f"{name} = {value!r}" for name, value in options.items())
    wh.sql(f"""
        CREATE MODEL s OPTIONS (algorithm = '{algorithm}', target = '{target}', {written})
        AS SELECT * FROM t WHERE id < 300;
        CREATE TABLE quality AS SELECT * FROM ML.EVALUATE(MODEL s, (SELECT * FROM t WHERE id >= 300));
        CREATE TABLE scores AS SELECT * FROM ML.PREDICT(MODEL s, TABLE t);
        CREATE TABLE reasons AS SELECT * FROM ML.EXPLAIN_PREDICT(MODEL s, TABLE t);
        CREATE TABLE importance AS SELECT * FROM ML.FEATURE_IMPORTANCE(MODEL s);
        CREATE TABLE by_macro AS SELECT * FROM sqlminer.predict_s(t) ORDER BY id;
    """)
    twin = wh.train("SELECT * FROM t WHERE id < 300", target, algorithm, **options)
    expected = {
        "scores": twin.predict("t"),
        "by_macro": twin.predict("t"),
        "reasons": twin.explain("t"),
        "importance": twin.importance(),
    }
    for table, frame in expected.items():
        pd.testing.assert_frame_equal(wh.sql(f"FROM {table}"), frame, rtol=1e-6, atol=1e-9)
    (quality,) = wh.sql("FROM quality").to_dict("records")
    figures = twin.evaluate("FROM t WHERE id >= 300").to_dict()
    assert quality["rows"] == 100
    assert quality == pytest.approx({name: figures[name] for name in quality})


def test_the_life_of_a_model(wh, model):
    assert wh.sql("SELECT * FROM ml.rules(model m)").equals(model.rules())
    assert wh.sql("SELECT auc FROM ML.EVALUATE(MODEL m)").auc[0] == model.holdout.auc
    create = "OPTIONS (target = 'y', features = 'x', max_depth = 1) AS SELECT * FROM t"
    with refused(wh, "exists. CREATE OR REPLACE"):
        wh.sql(f"CREATE MODEL m {create}")
    assert wh.sql(f"CREATE MODEL IF NOT EXISTS m {create}") is None
    assert wh.sql(f"create or replace model m {create}").version == 2
    assert len(wh.sql("FROM ML.RULES(MODEL m VERSION 1)")) == model.size
    assert wh.sql("SHOW MODELS").equals(wh.models())
    assert wh.sql("DROP MODEL m; DROP MODEL IF EXISTS m; SHOW MODELS;").empty


def test_bigquerys_spellings_work(wh, model):
    made = wh.sql("""
        CREATE MODEL `shop.late` OPTIONS (MODEL_TYPE = 'LOGISTIC_REG', INPUT_LABEL_COLS = ['y'],
            costs = {true: {false: 5e0, 'true': -1}}, weight = NULL,) AS (SELECT x, y FROM t)
    """)
    assert (made.name, made.algorithm, made.target) == ("shop.late", "logistic_regression", "y")
    assert len(wh.sql("SELECT * FROM ML.PREDICT(MODEL shop.late, TABLE `t`)")) == 400


@pytest.mark.parametrize(
    "query",
    [
        "SELECT p.id, p.prediction FROM t JOIN ML.PREDICT(MODEL m, TABLE main.t) p USING (id)",
        "WITH source AS (FROM t) SELECT id, prediction FROM ML.PREDICT(MODEL m, TABLE source)",
        "WITH t AS (FROM main.t), p AS MATERIALIZED (FROM ML.PREDICT(MODEL m, (FROM t))) SELECT id, prediction FROM p",
        'WITH a (id, x, "c c") AS (FROM t) FROM (WITH b AS (FROM a) '
        "SELECT id, prediction FROM ML.PREDICT(MODEL m, TABLE b))",
        "WITH a AS (FROM ML.PREDICT(MODEL m, TABLE t, STRUCT('a_' AS prefix))) "
        "SELECT id, prediction FROM ML.PREDICT(MODEL m, TABLE a)",
        "SELECT id, prediction FROM ML.PREDICT(MODEL m, (FROM ML.PREDICT(MODEL m, TABLE t, STRUCT('a_' AS prefix))))",
        "CREATE VIEW v AS WITH a AS (FROM t) FROM ML.PREDICT(MODEL m, TABLE a, STRUCT(['id'] AS keep)); "
        "SELECT id, prediction FROM v",
        "WITH a AS (FROM t) SELECT id, prediction FROM (SELECT NULL::TIMESTAMP WITH TIME ZONE), "
        "ML.PREDICT(MODEL m, TABLE a)",
        "COPY t TO 't.csv'; SELECT id, prediction FROM ML.PREDICT(MODEL m, TABLE 't.csv')",
    ],
)
def test_a_function_is_a_table_anywhere_in_a_query(wh, model, query, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert wh.sql(query + " ORDER BY id").equals(model.predict("t")[["id", "prediction"]])


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT 'ML.PREDICT(MODEL m); CREATE MODEL' AS \"a;b\" /* ; ML.RULES(MODEL x) */, $$;$$, E'\\';'",
        "SELECT ml.predict(model) FROM (SELECT 1 AS model)",
        "SHOW TABLES",
        'SELECT 1 AS "Count"',
        "FROM t SELECT {'a': {'b': x}}, [1][:1], 1_000, x'ab', '東京' LIMIT 1",
    ],
)
def test_ordinary_sql_passes_through_unchanged(wh, model, run, statement):
    run("CREATE SCHEMA ml; CREATE MACRO ml.predict(a) AS a")
    sent = []
    found = sqlminer.connect(wh.connection, trace=sent.append).sql(
        f"-- first\n{statement}; -- last"
    )
    assert [each.sql for each in sent] == [statement]
    assert found.equals(wh.connection.execute(statement).df())


def test_a_transaction_takes_a_model_with_it_even_after_a_failure(wh, model):
    wh.sql("BEGIN; DROP MODEL m; CREATE MODEL n OPTIONS (target = 'y') AS FROM t")
    with pytest.raises(sqlminer.SqlminerError, match="nope"):
        wh.sql("SELECT nope")
    assert list(wh.sql("ROLLBACK; SHOW MODELS").name) == ["m"]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE MODEL n\n  §AS FROM t", "Expected OPTIONS"),
        ("CREATE MODEL n §OPTIONS (seed = 1) AS FROM t", "Say what to predict"),
        ("CREATE MODEL n OPTIONS (target = §y) AS FROM t", "Expected a number, 'text'"),
        (
            "CREATE MODEL n OPTIONS (target = 'y',\n §max_dept = 2) AS FROM t",
            "Did you mean 'max_depth'",
        ),
        ("CREATE MODEL n OPTIONS (target = 'y', §max_depth = 0) AS FROM t", "at least 1"),
        ("CREATE MODEL n OPTIONS (target = 'y', §name = 'o') AS FROM t", "no option 'name'"),
        ("CREATE MODEL n OPTIONS (target = 'y', §algorithm = 'kart') AS FROM t", "'cart'"),
        ("CREATE MODEL n OPTIONS (§target = 'yy') AS FROM t", "no column 'yy'"),
        ("CREATE MODEL n OPTIONS (target = 'y', §target = 'x') AS FROM t", "twice"),
        ("CREATE MODEL n OPTIONS (target = 'y') AS\nSELECT y,\n\t§nope FROM t", "nope"),
        ("CREATE MODEL n OPTIONS (target = 'y') AS§", "the query to train on"),
        ("CREATE OR REPLACE MODEL §IF NOT EXISTS n", "not both"),
        ("CREATE TABLE u (a INT); CREATE MODEL n OPTIONS (target = §'y) AS FROM t", "never closed"),
        ("CREATE TABLE u (a INT); DROP MODEL m §now", "the end of the statement"),
        ("SELECT 1;\n§DROP MODEL mm", "Did you mean 'm'"),
        ("SELECT 1;\n\nSELECT '東京', 1 §1", "syntax error"),
        ("SELECT " + "1, " * 99 + "§nope" + ", 2" * 99, "nope"),
        ("FROM §ML.PREDCT(MODEL m, TABLE t)", "Did you mean 'PREDICT'"),
        ("FROM ML.PREDICT(MODEL m§)", "the rows to score"),
        ("FROM ML.PREDICT(MODEL m, §t)", "Expected TABLE"),
        ("FROM ML.PREDICT(MODEL m, (SELECT\n §nope FROM t))", "nope"),
        ("FROM §ML.PREDICT(MODEL m, (SELECT id FROM t))", "no column 'x'"),
        ("FROM §ML.PREDICT(MODEL m, TABLE t, STRUCT(3 AS keep))", "keep"),
        ("FROM ML.PREDICT(MODEL m, TABLE t, STRUCT(3 AS §top))", "no setting 'top'"),
        ("FROM ML.PREDICT(MODEL m, TABLE t)\nWHERE §nope", "nope"),
        ("FROM §ML.RULES(MODEL m VERSION 9)", "no version 9"),
    ],
)
def test_an_error_gives_the_line_and_column_of_the_fault(wh, model, script, message):
    lines = script.split("§")[0].split("\n")
    with refused(wh, f"^Line {len(lines)}, column {len(lines[-1]) + 1}: .*{message}"):
        wh.sql(script.replace("§", ""))
