"""What the kernel promises: few statements, bounded fetches, and one answer on any thread count."""

import pytest

import sqlminer

SHAPES = {
    "mostly duplicates": "hash(i, 1) % 20 AS a, hash(hash(i), 2) % 30 / 7 AS b",
    "rare duplicates": "hash(i % 995000, 1) % 1000 AS a, hash(hash(i % 995000), 2) / 4e18 AS b",
}


@pytest.mark.parametrize(
    ("shape", "target", "options"),
    [
        ("mostly duplicates", "y", {"holdout": 0.2}),
        ("mostly duplicates", "y", {"algorithm": "c45", "weight": "w", "max_depth": 4}),
        ("rare duplicates", "amount", {"weight": "w", "max_depth": 6}),
    ],
)
def test_a_million_shuffled_rows_give_one_tree_on_one_thread_and_on_two(
    wh, run, shape, target, options
):
    run(f"""CREATE TABLE t AS SELECT a, if(a % 9 = 0, NULL, b) AS b, c, (a % 3 + 1) / 10 AS w, amount, amount > 5 AS y
        FROM (SELECT {SHAPES[shape]}, 'c' || hash(a, b) % 7 AS c,
            a % 5 + b + (c > 'c3')::INT + hash(hash(i % 995000), 3) % 4 / 3 AS amount FROM range(1000000) r(i))""")
    trees = []
    for threads in (1, 2):
        run(f"CREATE OR REPLACE TABLE shuffled AS FROM t ORDER BY hash(rowid, {threads})")
        run(f"SET threads = {threads}")
        model = wh.train("shuffled", target, features=["a", "b", "c"], **options)
        trees.append((model.to_sql("shuffled"), model.rules_text()))
    assert trees[0] == trees[1]
    assert len(model.rules()) > 8


def traced(rows, **options):
    trace = []
    with sqlminer.connect(trace=trace.append) as wh:
        wh.connection.execute(f"""CREATE TABLE t AS SELECT hash(i, 1) / 2e19 AS a, hash(hash(i), 2) / 2e19 AS b,
            'c' || i % 9 AS c, a + b > hash(hash(i), 3) / 1e19 AS y FROM range({rows}) r(i)""")
        wh.train("t", "y", **options)
    return trace


def test_ten_times_the_rows_fetch_no_more_values():
    few, many = (
        sum(s.values for s in traced(n, max_depth=4, sample="all")) for n in (10**5, 10**6)
    )
    assert many < 1.2 * few < 40_000


def test_statements_grow_with_levels_and_not_with_nodes():
    shallow, deep = (len(traced(100_000, max_depth=depth, prune="none")) for depth in (2, 7))
    assert deep - shallow <= 5 * 8


def test_a_sample_keeps_a_very_rare_class_and_counts_every_row(wh, run):
    run("""CREATE TABLE t AS SELECT if(i % 20000 = 0, 2, hash(i) / 2e19) AS x, x > 1 AS y
        FROM range(1000000) r(i)""")
    model = wh.train("t", "y")
    assert list(model.rules().rows) == [999_950, 50]
    assert "sample of" in str(model)


def test_min_leaf_rows_holds_on_the_whole_table_when_sampling(wh):
    source = "SELECT hash(i) % 1000 AS x, hash(hash(i)) % 1000 < x AS y FROM range(100000) r(i)"
    rules = wh.train(source, "y", sample=2000, min_leaf_rows=5000, prune="none").rules()
    assert len(rules) > 4
    assert rules.rows.min() >= 5000
