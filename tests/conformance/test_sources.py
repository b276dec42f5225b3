import warnings

import pandas as pd
import pytest

import sqlminer
from sqlminer.sql.arithmetic import random_bits
from sqlminer.sql.dialects import using
from sqlminer.sql.expressions import column, to_text, verbatim
from tests.conformance.comparing import assert_close, learned, on_both, roles
from tests.exports.cases import CASES

# Spark takes seconds for each model, so it gets the tables that bear on its own SQL.
_FOR_SPARK = {"marks", "nan and infinities", "calendar parts", "decimals", "odd names", "one class"}
_OTHERS = [
    {"algorithm": "naive_bayes", "numbers": "gaussian"},
    {"algorithm": "c45"},
    {"algorithm": "gbdt", "trees": 3, "row_share": 1},
    {"algorithm": "logistic_regression"},
]


@pytest.mark.parametrize("name", CASES)
def test_an_awkward_table_gives_duckdbs_models(site, name):
    if site.name == "duckdb" or (site.name == "spark" and name not in _FOR_SPARK):
        pytest.skip("covered elsewhere")
    case = CASES[name]
    table, given = site.load(case.training), {"target": case.target, **case.options}
    others = [] if site.name == "spark" or case.is_number else _OTHERS
    others = others[:2] if "by" in given else others
    with warnings.catch_warnings(action="ignore", category=sqlminer.SqlminerWarning):
        for options in [{"prune": "none", "max_depth": 2}, *others]:
            ours, theirs = on_both(site, table, **given, **options)
            # Where classes are symmetric, the last digit of a gradient chooses among equal splits.
            if options.get("algorithm") != "gbdt":
                assert_close(learned(ours), learned(theirs), 1e-6)
            losses = [each.training.log_loss or each.training.rmse for each in (ours, theirs)]
            assert_close(*losses, 1e-6)
            assert ours.left_out == theirs.left_out


def test_a_name_is_found_in_any_case_and_a_mistyped_one_gets_a_hint(site, shop):
    assert len(site.wh.rank_features(shop.upper(), "y", features=["x"])) == 1
    with pytest.raises(sqlminer.SqlminerError, match=f"Did you mean '{shop}'"):
        site.wh.train(shop + "x", "y")


def test_a_source_must_be_one_select(site, shop):
    with pytest.raises(sqlminer.SqlminerError, match="one SELECT"):
        site.wh.train(f"SELECT * FROM {shop}; DROP TABLE {shop}", "y")
    assert site.run(f"SELECT count(*) FROM {shop}") == [(600,)]


def test_a_random_source_is_read_once_and_a_plain_one_is_not_copied(site, shop):
    def is_cheap(query):
        with using(site.wh._engine.dialect):
            return site.wh._engine.is_cheap_to_repeat(verbatim(query))

    site.run(f"CREATE VIEW lottery AS SELECT *, random() AS luck FROM {shop}")
    assert is_cheap(f"SELECT abs(x) AS x, y FROM {shop} WHERE age > 30")
    assert not is_cheap("SELECT * FROM lottery WHERE luck > 0.5")
    assert not is_cheap(f"SELECT * FROM {shop} LIMIT 10")
    assert not is_cheap(f"SELECT a.x, b.y FROM {shop} AS a JOIN {shop} AS b USING (age)")


def test_the_target_and_the_holdout_may_be_expressions(site, shop):
    options = roles("amount > 62", holdout="age > 60", features=["x"], prune="none", max_depth=1)
    ours, theirs = on_both(site, shop, **options)
    assert learned(ours) == learned(theirs)
    assert_close(ours.holdout.to_dict(), theirs.holdout.to_dict())


def test_a_truth_value_can_be_regressed(site, shop):
    options = {"target": "member", "task": "regression", "features": ["age"], "max_depth": 1}
    ours, theirs = on_both(site, shop, prune="none", **options)
    assert learned(ours) == learned(theirs)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"algorithm": "knn"}, "knn runs only on DuckDB"),
        ({"algorithm": "mlp"}, "mlp runs only on DuckDB"),
        ({"algorithm": "naive_bayes", "text": ["plan"]}, "text= runs only on DuckDB"),
        ({"source": "rows.parquet"}, "Reading the file rows.parquet runs only on DuckDB"),
        ({"source": pd.DataFrame({"y": [1]})}, "A DataFrame is not a source on"),
    ],
)
def test_what_needs_duckdb_is_refused_before_any_row_is_read(server, shop, options, reason):
    with pytest.raises(sqlminer.SqlminerError, match=reason):
        server.wh.train(**{"source": shop, "target": "y"} | options)
    assert not any("count(" in statement.sql for statement in server.trace)


def test_the_segmenter_is_refused(server, shop):
    with pytest.raises(sqlminer.SqlminerError, match="segmenter runs only on DuckDB"):
        server.wh.train_segmenter(shop, "plan")


def test_a_holdout_by_key_takes_the_same_rows_everywhere(site, shop):
    options = {"target": "y", "algorithm": "naive_bayes", "features": ["plan"], "holdout": 0.3}
    ours, theirs = on_both(site, shop, key=["age", "store"], **options)
    assert learned(ours) == learned(theirs)


def test_numbers_of_every_spread_fall_into_duckdbs_bins(site):
    table = site.load(
        """SELECT CASE i % 97 WHEN 0 THEN 'inf' WHEN 1 THEN '-inf' WHEN 2 THEN 'nan' WHEN 3 THEN NULL
            ELSE exp(6 * sin(i)) END::DOUBLE AS long_tail, (1000 * cos(i))::FLOAT AS wide,
            i * i % 1013 AS whole, (i % 701 / 7)::DECIMAL(8, 2) AS price, i % 3 AS y
        FROM range(1500) r(i)"""
    )
    ours, theirs = on_both(
        site, table, target="y", algorithm="naive_bayes", numbers="binned", max_bins=200
    )
    assert_close(learned(ours), learned(theirs), 1e-9)


def test_rows_that_differ_only_in_where_their_nulls_are_get_their_own_draws(site):
    table = site.load("SELECT * FROM (VALUES (1, NULL), (NULL, 1)) v(a, b)")
    with using(site.wh._engine.dialect):
        bits = to_text(random_bits([column("a"), column("b")], 53))
    assert len(set(site.run(f"SELECT {bits} FROM {table}"))) == 2


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("i % 4", "i % 3"),
        ("CASE WHEN i % 60 > 0 THEN sin(i) END", "CASE WHEN i % 60 > 0 THEN cos(i) END"),
    ],
    ids=["repeated", "sometimes both NULL"],
)
def test_rows_that_share_their_floats_are_held_out_one_by_one(site, first, second):
    table = site.load(
        f"""SELECT ({first})::DOUBLE AS a, ({second})::DOUBLE AS b, (i % 3001)::INT AS area,
            CASE WHEN i % 60 = 0 THEN 1e4 ELSE 0 END + sin(i * 7) AS y FROM range(60000) r(i)"""
    )
    model = site.wh.train(table, "y", holdout=0.2, max_depth=1)
    assert model.holdout.rows == pytest.approx(12_000, rel=0.04)
    assert model.holdout.baseline_rmse == pytest.approx(model.training.baseline_rmse, rel=0.15)
