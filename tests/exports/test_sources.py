"""What an export reads, and what it refuses."""

import pytest

import sqlminer
from sqlminer.errors import SqlminerWarning
from tests.agreement import refused

OUTPUTS = ["prediction", "confidence", "probability_0", "probability_1", "rule_id"]


@pytest.fixture
def model(wh, run):
    run("""CREATE TABLE t AS SELECT i%10 AS x, 'v' || i%3 AS c, (i%10 > 4 AND i%3 = 0)::INT AS y
        FROM range(300) r(i)""")
    return wh.train("t", "y")


@pytest.fixture
def remote(engine, wh, run):
    """A table that only the other engine has, named like one of the scoring query's steps."""
    run(
        "CREATE TABLE matched AS FROM (VALUES (1, 9, 'v0'), (2, 9, 'v1'), (3, 2, 'v0')) v(id, x, c)"
    )
    engine.copy(wh.connection, "matched")
    run("DROP TABLE matched")
    return engine


def test_a_table_that_is_only_there_is_read_by_the_training_types(remote, model):
    names, rows = remote.run(model.to_sql("matched", remote.dialect, keep="id"))
    assert names == ["id", *OUTPUTS]
    assert sorted(row[:2] for row in rows) == [(1, 1), (2, 0), (3, 0)]


def test_all_of_its_columns_are_kept_by_default(remote, model):
    if remote.dialect in ("sqlite", "mysql"):
        with pytest.warns(SqlminerWarning, match="helper columns.*keep="):
            names, _ = remote.run(model.to_sql("matched", remote.dialect))
        names = [name for name in names if not name.startswith("_m_")]
    else:
        names, _ = remote.run(model.to_sql("matched", remote.dialect))
    assert names == ["id", "x", "c", *OUTPUTS]


@pytest.mark.filterwarnings("error::sqlminer.errors.SqlminerWarning")
def test_a_select_goes_as_it_was_written(remote, model):
    query = "WITH a AS (SELECT * FROM matched) SELECT id, x + 3 AS x, c FROM a WHERE id = 3; -- end"
    names, rows = remote.run(model.to_sql(query, remote.dialect))
    assert names == ["id", "x", "c", *OUTPUTS]
    assert [row[:4] for row in rows] == [(3, 5, "v0", 1)]


@pytest.mark.parametrize("name", ["t", "main.t", "memory.t", "memory.main.t"])
def test_duckdbs_catalog_and_main_schema_are_dropped(engine, wh, model, name):
    engine.copy(wh.connection, "t")
    names, rows = engine.run(model.to_sql(name, engine.dialect))
    assert names == ["x", "c", "y", *OUTPUTS]
    assert len(rows) == 300
    assert all(row[2] == row[3] for row in rows)


def test_other_schemas_are_kept(run, model):
    run("CREATE SCHEMA sales; CREATE TABLE sales.t AS FROM t")
    assert 'FROM "sales"."t"' in model.to_sql("memory.sales.t", "postgres")
    assert "FROM `my-project`.`sales`.`u`" in model.to_sql("my-project.sales.u", "bigquery")
    assert 'FROM "SALES"."a b"' in model.to_sql('sales."a b"', "snowflake")


def test_a_table_that_is_here_too_is_checked(wh, run, model):
    run(
        "CREATE TABLE short AS SELECT c FROM t; CREATE TABLE texts AS SELECT x::VARCHAR AS x, c FROM t"
    )
    run("CREATE TABLE scored AS SELECT *, 1 AS prediction FROM t")
    for table, reason in [("short", "no column 'x'"), ("texts", "VARCHAR"), ("scored", "prefix=")]:
        with refused(wh, reason):
            model.to_sql(table, "postgres")


def test_a_file_is_refused(wh, run, model, tmp_path):
    path = tmp_path / "t.parquet"
    run(f"COPY t TO '{path}'")
    for source in (path, str(path), "t.csv", f"SELECT * FROM read_parquet('{path}')"):
        with refused(wh, "PostgreSQL cannot read the file"):
            model.to_sql(source, "postgres")


def test_several_statements_are_refused(wh, model):
    with refused(wh, "one SELECT"):
        model.to_sql("SELECT * FROM t; DROP TABLE t", "sqlite")


def test_a_mistyped_dialect_gets_a_suggestion(wh, model):
    with refused(wh, "Did you mean 'snowflake'"):
        model.to_sql("t", "snowflak")
    assert model.to_case("PostgreSQL") == model.to_case("postgres")


@pytest.mark.parametrize(
    ("name", "dialect", "reason"),
    [
        ("x" * 64, "postgres", "63 bytes"),
        ("é" * 256, "snowflake", "255 characters"),
        ("${x}", "spark", "Rename"),
        ("a`b", "bigquery", "Rename"),
    ],
)
def test_a_name_that_the_engine_would_change_is_refused(wh, run, name, dialect, reason):
    run(f'CREATE TABLE t AS SELECT i%2 AS "{name}", i%2 AS y FROM range(100) r(i)')
    with pytest.raises(sqlminer.SqlminerError, match=reason):
        wh.train("t", "y").to_case(dialect)


def test_what_needs_duckdb_is_refused_with_the_reason(wh, run):
    run("""CREATE TABLE t AS SELECT if(i%2 = 0, 'good day', 'bad day') AS note,
        to_hours(i%2) AS wait, i%2 AS y FROM range(100) r(i)""")
    with refused(wh, "words of 'note' for PostgreSQL. text= needs DuckDB"):
        wh.train("t", "y", "naive_bayes", text=["note"]).to_sql("t", "postgres")
    with refused(wh, "for SQLite"):
        wh.train("t", "y", features=["wait"]).to_sql("t", "sqlite")


def test_knn_carries_its_rows_only_when_told_and_only_in_duckdb(wh, run, model):
    knn = wh.train("t", "y", "knn", k=3)
    with refused(wh, "include_rows=True"):
        knn.to_sql("t")
    with refused(wh, "knn for PostgreSQL"):
        knn.to_sql("t", "postgres", include_rows=True)
    with sqlminer.connect() as other:
        other.connection.execute("CREATE TABLE t AS FROM (VALUES (9, 'v0'), (1, 'v0')) v(x, c)")
        rows = other.connection.execute(knn.to_sql("t", include_rows=True, keep="x")).fetchall()
    assert sorted(row[:2] for row in rows) == [(1, 0), (9, 1)]


@pytest.mark.parametrize("dialect", ["snowflake", "bigquery", "sqlserver"])
def test_a_limit_in_characters_takes_a_name_of_more_bytes(model, dialect):
    assert "字" * 110 in model.to_sql("字" * 110, dialect, keep="id")


def test_redshift_leaves_the_helpers_out_of_a_star(wh, run):
    run("CREATE TABLE here AS SELECT i AS x, i > 9 AS y FROM range(20) r(i)")
    query = wh.train("here", "y", max_depth=1).to_sql("there", "redshift")
    run("CREATE TABLE there AS SELECT 3 AS x")
    assert list(wh.sql(query).columns)[:2] == ["x", "prediction"]
