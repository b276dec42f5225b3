"""What every learner is given: the same rows however the table is laid out, and bins that miss nothing."""

import pytest

from sqlminer.data.dataset import prepare
from sqlminer.data.options import DataOptions
from sqlminer.data.profile import Binning, profile_features
from sqlminer.data.sources import open_source
from sqlminer.engines.workspace import workspace

COUNTS = """SELECT 'p' || a AS plan, 'r' || b AS region, y, if(y = 1, 100 + a * 200, 900 - a * 200) AS n
    FROM range(5) p(a), range(4) q(b), range(2) s(y)"""
ENDS = "SELECT unnest(['p0', 'p4']) AS plan, 'r1' AS region"


def u(name):
    return f"(md5_number_lower('{name}' || i) / 2^64)"


def bins_of(wh, source, ranges=255, seed=0):
    with workspace(wh._engine, "") as space:
        data = prepare(space, open_source(space, source), "y", DataOptions(seed=seed))
        profile = profile_features(space, data, data.training, Binning(ranges, 1022))
    return {each.feature.name: each for each in profile.bins}


def test_values_that_the_sample_misses_get_bins_of_their_own(wh, run):
    run("""CREATE TABLE t AS SELECT i % 20000 = 7 AS odd, hash(i) / 2^64 AS x, sin(i) AS y,
        if(odd, 99, i % 6) AS code, if(odd, 15, i % 6 * 10) AS between, if(odd, 'rare', 'c' || i % 40) AS kind,
        if(odd, -1, 100 * x) AS low, if(odd, 1000 + x, x) AS far, if(odd, 'inf'::DOUBLE, x) AS endless,
        if(odd, DATE '9999-12-31', DATE '2020-01-01' + (i % 900)::INT) AS day FROM range(200000) r(i)""")
    for seed in range(3):
        bins = bins_of(wh, "t", seed=seed)
        assert bins["code"].lows == ("0", "1", "2", "3", "4", "5", "99")
        assert bins["between"].lows == ("0", "10", "15", "20", "30", "40", "50")
        assert "rare" in bins["kind"].values
        assert bins["low"].highs[0] == "-1.0"
        assert float(bins["far"].lows[-1]) >= 1000
        assert (bins["day"].lows[-1], bins["endless"].lows[-1]) == ("9999-12-31", "inf")
        assert all(each.size <= 256 for each in bins.values())


@pytest.mark.parametrize("rows", [20_000, 200_000])
def test_a_heavy_value_takes_one_range_and_leaves_the_rest_to_the_others(wh, rows):
    source = f"""SELECT if(i % 20 = 0, {u("a")} - 0.5, 0) AS x, if(i % 200 = 0, {u("b")}, 0) AS sparse,
        sin(i) AS y FROM range({rows}) r(i)"""
    for bins in bins_of(wh, source, ranges=63).values():
        assert ("0.0", "0.0") in zip(bins.lows, bins.highs, strict=True)
        assert 55 <= len(bins.lows) <= 63


def test_a_sparse_integer_measure_is_no_identifier(wh):
    source = f"""SELECT if(i % 200 = 0, 500 + i * 7919 % 30011, NULL)::INT AS amount,
        coalesce(amount, 0) / 2 + {u("y")} AS y FROM range(20000) r(i)"""
    model = wh.train(source, "y")
    assert model.left_out == {}
    assert model.training.r2 > 0.99


def test_integers_that_repeat_outside_the_sample_are_no_identifier(wh, monkeypatch):
    monkeypatch.setattr("sqlminer.data.profile._PILOT_ROWS", 100)
    source = "SELECT i AS n, i // 2 AS cents, sin(i) AS y FROM range(200000) r(i)"
    assert list(bins_of(wh, source, ranges=5)) == ["cents"]


@pytest.mark.parametrize("rows", [60, 6_000, 60_000])
@pytest.mark.parametrize("kind", ["DOUBLE", "INTEGER"])
def test_constants_and_the_order_of_columns_change_no_draw(wh, run, rows, kind):
    run(f"""CREATE TABLE t AS SELECT (9 * {u("a")})::{kind} AS a, (9 * {u("b")})::{kind} AS b,
        (9 * {u("c")})::{kind} AS c, i = 5999 AS late, a + b + 9 * {u("y")} > 13 AS y FROM range({rows}) r(i)""")
    layouts = ["*", "y, late, c, b, a", "1.5::DOUBLE AS _k, NULL::TEXT AS z, *"]
    models = [
        wh.train(f"SELECT {columns} FROM t", "y", holdout=0.3, max_depth=1) for columns in layouts
    ]
    assert len({(model.rules_text(), model.holdout.log_loss) for model in models}) == 1


@pytest.mark.parametrize(
    "algorithm",
    ["cart", "id3", "naive_bayes", "random_forest", "gbdt", "logistic_regression", "mlp"],
)
def test_a_table_of_counts_learns_as_its_rows_would(wh, algorithm):
    model = wh.train(COUNTS, "y", algorithm, weight="n")
    assert list(model.predict(ENDS).probability_1) == pytest.approx([0.1, 0.9], abs=0.02)
    assert "n is taken as a count: 40 rows stand for 20,000." in model.notes


@pytest.mark.parametrize("algorithm", ["cart", "c45"])
def test_counts_give_the_very_tree_of_their_rows(wh, algorithm):
    rows = f"SELECT plan, region, y FROM ({COUNTS}), range(n)"
    counted = wh.train(COUNTS, "y", algorithm, weight="n", holdout=0.2)
    plain = wh.train(rows, "y", algorithm, holdout=0.2)
    assert counted.rules_text() == plain.rules_text()
    assert counted.holdout.log_loss == pytest.approx(plain.holdout.log_loss)


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (COUNTS, {"exclude": "region"}),
        (COUNTS, {"holdout": "region = 'r3'"}),
        (f"SELECT * REPLACE (n * 10^9 AS n) FROM ({COUNTS})", {}),
        (f"{COUNTS} UNION ALL VALUES ('p0', 'r0', NULL, 5), ('p9', 'r0', 1, 0)", {}),
    ],
    ids=["a column left out", "a holdout", "huge counts", "skipped rows"],
)
def test_counts_are_recognised_in_other_forms(wh, source, options):
    model = wh.train(source, "y", weight="n", **options)
    assert list(model.predict(ENDS).probability_1) == pytest.approx([0.1, 0.9], abs=1e-4)
    assert model.rows < 1_100_000
    assert sum("Skipped 1 rows" in note for note in model.notes) == 2 * ("NULL" in source)


@pytest.mark.parametrize("weight", ["1000", "1000 + i % 7"])
@pytest.mark.parametrize("target", [f"{u('y')} < 0.5", u("y")], ids=["classes", "number"])
@pytest.mark.parametrize("levels", [10, 10**6])
def test_large_weights_on_ordinary_rows_are_no_counts(wh, weight, target, levels):
    source = f"""SELECT floor({levels} * {u("a")}) AS a, floor({levels} * {u("b")}) AS b,
        {target} AS y, {weight} AS w FROM range(600) r(i)"""
    model = wh.train(source, "y", weight="w")
    assert model.rows == 600
    assert model.size <= 3
