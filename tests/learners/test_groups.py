"""With few distinct values no bins are merged, so each group's model must be the one it would get alone."""

import numpy as np
import pandas as pd
import pytest

import sqlminer
from tests.agreement import assert_agrees, refused

GROUPS = ["g = 'it''s'", "g = 'b'", "g IS NULL"]


def make_table(run, rows):
    run(f"""
        CREATE TABLE t AS
        SELECT ['it''s', 'b', NULL][i % 3 + 1] AS g, nullif((hash(i) % 12)::INT, 11) AS x,
            ['p', 'q', 'r'][(hash(i, 1) % (2 + (i % 3 = 0)::INT))::INT + 1] AS c,
            CASE i % 3 WHEN 0 THEN coalesce(x, 3) WHEN 1 THEN 10 - coalesce(x, 3) ELSE 9 * (c = 'p')::INT END
                + (hash(i, 2) % 4) / 1 AS amount,
            CASE WHEN amount > 11 AND i % 3 = 0 THEN 'top' WHEN amount > 6 THEN 'hi' ELSE 'lo' END AS y
        FROM range({rows}) r(i)
    """)


@pytest.mark.parametrize(
    ("algorithm", "target", "options"),
    [
        ("cart", "y", {"prune": "none", "max_leaves": 5}),
        ("cart", "amount", {"alpha": 0.2, "task": "regression"}),
        ("c45", "amount > 6", {"exact": True}),
        ("id3", "y", {"prune": "none", "max_depth": 1, "exact": True}),
        ("naive_bayes", "y", {}),
        ("naive_bayes", "y", {"numbers": "binned", "smoothing": 0, "class_weight": "balanced"}),
    ],
    ids=str,
)
def test_each_group_gets_the_model_that_it_would_get_alone(wh, run, algorithm, target, options):
    make_table(run, 900)
    options = options | {"features": ["x", "c"]}
    wh.train("t", target, algorithm, by="G", name="m", **options)
    model = wh.model("m")
    assert_agrees(wh, model, "t")
    for group in GROUPS:
        rows = f"FROM t WHERE {group}"
        alone = wh.train(rows, target, algorithm, **options).predict(rows, keep=[])
        alone = alone.drop(columns="rule_id", errors="ignore")
        together = model.predict(rows, keep=[])[list(alone)]
        pd.testing.assert_frame_equal(together, alone, atol=1e-9)
    assert "g" in str(model)
    assert len(model.explain("t")) == 900


@pytest.mark.parametrize("rows", [3_000, 60_000], ids=["by folds", "on rows held apart"])
@pytest.mark.parametrize("target", ["y", "amount"])
def test_each_group_is_pruned_on_its_own(wh, run, rows, target):
    run(f"""
        CREATE TABLE t AS SELECT i % 2 AS g, (hash(i) % 20)::INT AS x,
            (hash(i, 1) % 100) / 100 + (g = 1 AND x > 9)::INT * 0.6 AS amount, amount > 0.7 AS y
        FROM range({rows}) r(i)
    """)
    model = wh.train("t", target, by="g", features="x")
    leaves = model.predict("t").groupby("g").rule_id.nunique()
    assert leaves[0] <= 3
    assert 2 <= leaves[1] <= 4
    assert "x <= 9" in str(model)
    assert model.rules().rows.sum() == rows


@pytest.mark.parametrize("algorithm", ["cart", "naive_bayes"])
def test_more_groups_take_no_more_statements(wh, run, algorithm):
    run(
        "CREATE TABLE t AS SELECT i % 2 AS few, i % 40 AS many, i % 7 AS x, x > 3 AS y FROM range(2800) r(i)"
    )
    counts = []
    for by in ("few", "many"):
        statements = []
        traced = sqlminer.connect(wh.connection, trace=statements.append)
        assert traced.train("t", "y", algorithm, by=by, features="x").training.accuracy == 1
        counts.append(len(statements))
    assert counts[0] == counts[1]


@pytest.mark.parametrize("algorithm", ["cart", "c45", "naive_bayes"])
def test_tiny_and_new_groups_are_scored(wh, run, algorithm):
    make_table(run, 300)
    run(
        "INSERT INTO t VALUES ('one', 1, 'p', 0, 'top'), ('two', 1, 'p', 0, 'hi'), ('two', 2, 'p', 0, 'hi')"
    )
    options = {"algorithm": algorithm, "features": ["x", "c"]}
    model = wh.train("t", "y", by="g", **options)
    rows = "SELECT unnest(['one', 'two', 'new']) AS g, 1 AS x, 'p' AS c"
    scored = assert_agrees(wh, model, rows)
    assert list(scored.prediction[:2]) == ["top", "hi"]
    overall = wh.train("t", "y", **options).predict(rows).probability_hi[2]
    share = np.mean(wh.sql("FROM t").y == "hi")
    assert scored.probability_hi[2] == pytest.approx(
        overall if algorithm == "naive_bayes" else share
    )


@pytest.mark.parametrize("algorithm", ["cart", "naive_bayes"])
def test_groups_are_cross_validated_and_reported(wh, run, algorithm, tmp_path):
    make_table(run, 600)
    options = {"algorithm": algorithm, "features": ["x", "c"]}
    assert wh.cross_validate("t", "y", by="g", folds=2, **options).accuracy > 0.75
    judged = {"validation": "t"} if algorithm == "cart" else {}
    model = wh.train("t", "y", by="g", **options, **judged)
    assert "One " in model.report(tmp_path / "r.html").read_text("utf-8")
    assert list(model.drift("t", "g").periods.rows) == [200] * 3


def test_the_tables_of_naive_bayes_are_by_group(wh, run):
    make_table(run, 300)
    model = wh.train("t", "y", "naive_bayes", by="g", features="c")
    alone = wh.train("FROM t WHERE g = 'b'", "y", "naive_bayes", features="c")
    own = model.tables().query("group == 'b'").drop(columns="group").reset_index(drop=True)
    pd.testing.assert_frame_equal(own, alone.tables())
    assert alone.tables_text() in model.tables_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "gg"}, "no column 'gg'"),
        ({"by": "y"}, "which is the target"),
        ({"by": "g", "exclude": "g"}, "which is excluded"),
        ({"by": "id"}, "more than 250"),
        ({"by": "g", "sample": 100}, "Drop sample"),
        ({"by": "g", "algorithm": "gbdt"}, "no option 'by'"),
    ],
)
def test_a_mistake_is_refused(wh, run, options, message):
    make_table(run, 300)
    with refused(wh, message):
        wh.train("SELECT *, rowid AS id FROM t", "y", **options)
