import pytest

from sqlminer.counting import kernel
from sqlminer.data import staging
from tests.agreement import assert_agrees

MIXED = """SELECT ['1', '2.5', 'nan', 'inf', NULL][i % 5 + 1]::DOUBLE AS f, nullif(i % 7, 0)::DECIMAL(9, 2) AS d,
    DATE '2024-01-01' + (i % 40)::INT AS day, ['a', 'b', NULL][i % 3 + 1] AS c, 1 + i % 2 AS w,
    hash(i % 5, i % 7 > 3, i % 3, i % 40 > 20) % 3 AS y FROM range(900) r(i)"""


@pytest.mark.parametrize(
    "options", [{}, {"algorithm": "c45", "weight": "w"}, {"task": "regression"}]
)
def test_the_statements_for_wide_tables_give_the_same_tree(wh, monkeypatch, options):
    usual = wh.train(MIXED, "y", max_bins=15, **options).rules_text()
    for module in (kernel, staging):
        monkeypatch.setattr(module, "WIDE_FEATURES", 0)
    assert wh.train(MIXED, "y", max_bins=15, **options).rules_text() == usual


def test_a_few_columns_are_found_among_hundreds(wh, run):
    columns = ", ".join(f"hash(hash(i, {k})) % 1000 / 10 AS x{k}" for k in range(260))
    run(f"CREATE TABLE t AS SELECT {columns}, x7 > 50 AND x200 < 50 AS y FROM range(20000) r(i)")
    model = wh.train("t", "y", max_depth=4, holdout=0.1)
    assert set(model.importance().feature[:2]) == {"x7", "x200"}
    assert model.holdout.accuracy > 0.96
    assert_agrees(wh, model, "SELECT * FROM t LIMIT 100")


def test_a_level_counted_in_halves_gives_the_same_tree(wh, monkeypatch):
    usual = wh.train(MIXED, "y").rules_text()
    monkeypatch.setattr(kernel, "_CELLS_FOR_TWO_THREADS", 0)
    assert wh.train(MIXED, "y").rules_text() == usual
