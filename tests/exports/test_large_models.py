"""Models at the edge of what an engine takes in one statement."""

from dataclasses import replace
from functools import cache

import pytest
import sqlglot
from msgspec import structs
from sqlglot import exp

import sqlminer
from sqlminer.api.exports import ModelExports
from tests.exports.parity import KEY, assert_export_agrees, assert_same, in_duckdb, number_rows


def _repeated(model, times):
    """1,500 rounds take minutes to train, and the same rounds over again make SQL as large."""
    predictor = structs.replace(model._predictor, members=model._predictor.members * times)
    trained = structs.replace(model._trained, predictor=predictor)
    return ModelExports(model._engine, replace(model._entry, trained=trained))


@cache
def _huge(algorithm):
    """Trained once for all engines."""
    wh = sqlminer.connect()
    wh.connection.execute("""CREATE TABLE t AS
        SELECT i%17 AS a, i%23 AS b, (i%17 + i%23)%3 AS y FROM range(2000) r(i)""")
    number_rows(wh.connection, "FROM t", "many")
    if algorithm == "gbdt":
        model = _repeated(
            wh.train("t", "y", "gbdt", trees=50, max_depth=3, early_stopping=False), 30
        )
    else:
        model = wh.train("t", "y", algorithm, trees=1500, max_depth=3)
    assert len(model._predictor.members) == 1500
    return wh.connection, model, in_duckdb(wh.connection, model, "many")


@pytest.mark.engines
@pytest.mark.parametrize("algorithm", ["random_forest", "gbdt"])
def test_1500_trees_agree(engine, algorithm):
    con, huge, expected = _huge(algorithm)
    engine.copy(con, "many")
    raises = engine.dialect == "clickhouse"
    query = huge.to_sql("many", engine.dialect, keep=KEY, prefix="out_", check_limits=not raises)
    if raises:
        with pytest.raises(sqlminer.SqlminerError, match=r"262,144.*max_query_size"):
            huge.to_sql("many", "clickhouse")
        with engine.raised_limits():
            found = engine.run(query)
    else:
        found = engine.run(query)
    assert_same(found, expected)


@pytest.fixture(scope="session")
def deep():
    """A bushy tree grown on noise and a tall one that blends, with values missing."""
    with sqlminer.connect() as wh:
        wh.connection.execute("""CREATE TABLE t AS SELECT if(i%9 = 0, NULL, hash(i, 1) % 500) AS a,
            if(i%7 = 0, NULL, (hash(i, 2) % 500)::INT / 7) AS b, 'v' || hash(i, 4) % 5 AS c,
            (hash(i, 3) % 100 < 10 + i%9*10)::INT AS y, i%9 AS d FROM range(2500) r(i)""")
        wh.connection.execute(
            "CREATE TABLE runs AS SELECT a, b, coalesce(a // 30, d) % 2 AS y FROM t"
        )
        number_rows(wh.connection, "FROM t", "deep")
        options = {"prune": "none", "min_leaf_rows": 1}
        models = {
            "cart": wh.train("t", "y", "cart", max_depth=40, **options),
            "c45": wh.train("runs", "y", "c45", **options),
        }
        assert all(model._tree.heights[0] > 10 for model in models.values())
        yield wh.connection, models


@pytest.mark.parametrize("algorithm", ["cart", "c45"])
def test_a_deep_tree_agrees(engine, deep, algorithm):
    con, models = deep
    engine.copy(con, "deep")
    assert_export_agrees(engine, con, models[algorithm], "deep")


@pytest.mark.parametrize("algorithm", ["cart", "c45"])
def test_case_nests_at_most_ten_deep_for_sql_server(deep, algorithm):
    tree = sqlglot.parse_one(deep[1][algorithm].to_sql("deep", "sqlserver"), dialect="tsql")

    def depth(node):
        above = node.find_ancestor(exp.Case, exp.Coalesce, exp.Nullif)
        return 1 + (depth(above) if above else 0)

    assert 3 < max(map(depth, tree.find_all(exp.Case))) <= 10


def test_a_blend_too_deep_for_one_expression_is_refused(deep):
    with pytest.raises(sqlminer.SqlminerError, match=r"SQL Server\. Use to_sql"):
        deep[1]["c45"].to_case("sqlserver")


def test_more_classes_than_a_function_takes_arguments(engine, wh):
    con = wh.connection
    con.execute("CREATE TABLE t AS SELECT i%130 AS x, 'k' || i%130 AS y FROM range(1300) r(i)")
    number_rows(con, "FROM t", "wide")
    engine.copy(con, "wide")
    assert_export_agrees(engine, con, wh.train("t", "y", "gbdt", trees=1, max_depth=1), "wide")


def test_more_columns_than_the_engine_takes_are_refused(wh, run):
    run("CREATE TABLE t AS SELECT i%700 AS x, 'k' || i%700 AS y FROM range(2800) r(i)")
    model = wh.train("t", "y", "naive_bayes")
    with pytest.raises(
        sqlminer.SqlminerError, match="columns in one SELECT, and SQLite takes 2,000"
    ):
        model.to_sql("t", "sqlite")
