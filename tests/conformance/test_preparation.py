import pytest


def test_a_table_of_counts_is_expanded(site):
    table = site.load("""
        SELECT 'p' || a AS plan, 'r' || b AS region, y::INT AS y,
            if(y = 1, 10 + a * 20, 90 - a * 20)::INT AS n
        FROM range(5) p(a), range(4) q(b), range(2) s(y)""")
    model = site.wh.train(table, "y", weight="n", exclude="region", max_depth=1, prune="none")
    assert model.rows == 2000


def test_values_that_the_sample_misses_are_found(site):
    table = site.load("""
        SELECT i::INT AS n, if(i % 6000 = 7, 99, i % 6)::INT AS code, if(code = 99, 'rare', 'c' || i % 5) AS kind,
            code = 99 AS flag, if(code = 99, -1, hash(i) / 2^64) AS x, DATE '2020-01-01' + (i % 900)::INT AS day,
            if(code = 99, 1000, code) + sin(i) AS y
        FROM range(60000) r(i)""")
    model = site.wh.train(table, "y", max_depth=1)
    assert list(model.left_out) == ["n"]
    assert sorted(model.rules().rows) == [10, 59_990]
    assert model.rules().prediction.max() == pytest.approx(1000, abs=1)
