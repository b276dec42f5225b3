"""A quick part of the benchmark suite: default models beside their peers, and with twice the rows."""

from itertools import pairwise

import duckdb
import pytest

from benchmarks.suite import tables
from benchmarks.suite.contest import is_level, run_ours, run_peer
from benchmarks.tables import define_shapes

needs_real = pytest.mark.skipif(
    not (tables.PUBLIC / "real").is_dir(), reason="the real tables are not beside the checkout"
)


def generated(shape, rows):
    con = duckdb.connect()
    define_shapes(con)
    con.execute(f"CREATE TABLE train AS FROM {shape}(0, {rows})")
    con.execute(f"CREATE TABLE test AS FROM {shape}(900000000, 20000)")
    return tables.Table(con, "y", shape == "yields")


@needs_real
@pytest.mark.parametrize(
    ("algorithm", "name"),
    [
        *(
            (algorithm, name)
            for algorithm in ("gbdt", "cart")
            for name in ("cars", "hotel", "credit")
        ),
        ("random_forest", "hotel"),
    ],
)
def test_a_default_model_is_level_with_its_peer_on_a_real_table(algorithm, name):
    table = tables.real(name)
    assert is_level(algorithm, run_ours(table, algorithm), run_peer(table, algorithm, 1))


@pytest.mark.parametrize("shape", ["orders_without_product", "claims", "yields"])
def test_default_boosting_is_level_with_lightgbm_on_a_generated_table(shape):
    table = generated(shape, 100_000)
    ours, theirs = run_ours(table, "gbdt"), run_peer(table, "gbdt", 1)
    assert is_level("gbdt", ours, theirs)
    assert ours.loss < theirs.loss


@pytest.mark.parametrize(
    ("algorithm", "shape", "most_rows"),
    [
        ("cart", "orders", 256_000),
        ("cart", "yields", 256_000),
        ("c45", "orders", 64_000),
        ("id3", "orders", 64_000),
        ("naive_bayes", "orders", 128_000),
        ("logistic_regression", "orders", 128_000),
        ("linear_regression", "yields", 128_000),
        ("gbdt", "yields", 64_000),
        # Whether a tree of depth 3 meets the product in `orders` is luck, at any size.
        ("adaboost", "orders_without_product", 64_000),
        ("random_forest", "orders", 8_000),
        ("bagging", "yields", 2_000),
        ("knn", "yields", 8_000),
        ("mlp", "yields", 8_000),
    ],
)
def test_twice_the_rows_give_no_worse_a_model(algorithm, shape, most_rows):
    table, rows, results = generated(shape, most_rows), 1_000, []
    while rows <= most_rows:
        results.append(run_ours(table, algorithm, f"FROM train WHERE rowid < {rows}"))
        rows *= 2
    for doubling, (fewer, more) in enumerate(pairwise(results)):
        # What another draw of as many rows would change, which falls with their square root.
        noise = 0.004 + 0.02 / 2 ** (doubling / 2)
        if table.is_regression:
            assert more.quality < fewer.quality * (1 + noise)
        else:
            assert more.quality > fewer.quality - noise
    first, last = results[0].quality, results[-1].quality
    assert last < first if table.is_regression else last > first
