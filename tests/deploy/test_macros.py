import duckdb
import pandas as pd
import pytest

import sqlminer


def test_plain_duckdb_scores_any_table_in_a_renamed_file(tmp_path):
    with sqlminer.connect(tmp_path / "a.duckdb", create=True) as wh:
        wh.sql(
            "CREATE TABLE t AS SELECT i % 7 AS x, 'it''s ' || i % 3 AS c, x > 3 AS y FROM range(99) r(i)"
        )
        expected = wh.train("t", "y", "naive_bayes", name="my model").predict("t")
    (tmp_path / "a.duckdb").rename(tmp_path / "b.duckdb")
    with duckdb.connect(tmp_path / "b.duckdb", read_only=True) as con:
        for query in (
            'FROM sqlminer."predict_my model"(t)',
            """FROM sqlminer."predict_my model"('main.t')""",
            'WITH source AS (FROM t) FROM sqlminer."predict_my model"(source)',
        ):
            pd.testing.assert_frame_equal(con.execute(query).df(), expected)


def test_columns_are_read_as_predict_reads_them(wh, run):
    run("CREATE TABLE t AS SELECT i % 9 AS source_table, i % 9 > 6 AS y FROM range(90) r(i)")
    model = wh.train("t", "y", name="m")
    run("CREATE TABLE odd AS SELECT unnest(['6.4', 'nan', NULL, '6']::DOUBLE[]) AS SOURCE_TABLE")
    assert wh.sql("FROM sqlminer.predict_m(odd)").equals(model.predict("odd"))
    with pytest.raises(duckdb.BinderException):
        run("WITH text AS (SELECT '10' AS source_table) FROM sqlminer.predict_m(text)")


def test_a_source_column_never_shadows_an_output(wh, run):
    run("CREATE TABLE t AS SELECT i % 2 AS x, i % 3 AS prediction, x = 0 AS y FROM range(60) r(i)")
    wh.train("t", "y", name="without", features=["x"])
    with pytest.raises(duckdb.BinderException, match="is also an output"):
        run("FROM sqlminer.predict_without(t)")
    wh.train("t", "y", name="with")
    assert run("SELECT bool_and(new_prediction = y) FROM sqlminer.predict_with(t)") == [(True,)]


def test_models_whose_names_differ_in_case_have_a_macro_each_until_dropped(wh, run):
    run("CREATE TABLE t AS SELECT i % 2 AS x, x = 0 AS y, x = 1 AS z FROM range(60) r(i)")
    for name, target in (("m", "y"), ("M", "z"), ("M", "z")):
        wh.train("t", target, name=name, features=["x"])
    assert run("SELECT bool_and(prediction = y) FROM sqlminer.predict_m(t)") == [(True,)]
    assert run("SELECT bool_and(prediction = z) FROM sqlminer.predict_M_2(t)") == [(True,)]
    wh.drop_model("M")
    assert run("SELECT function_name FROM duckdb_functions() WHERE NOT internal") == [
        ("predict_m",)
    ]
