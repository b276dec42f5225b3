import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import sqlminer
from sqlminer.learners.registry import LEARNERS
from tests.agreement import refused

FEATURES = ["x", "z", "colour"]


@pytest.fixture
def model(wh, events):
    return wh.train("events", "y", features=FEATURES, max_depth=3, holdout="week = 3")


def psi(before, now):
    before, now = (np.array(counts) + 0.5 for counts in (before, now))
    before, now = before / before.sum(), now / now.sum()
    return ((now - before) * np.log(now / before)).sum()


def test_each_periods_figures_are_those_of_its_rows(model, run):
    run(
        "UPDATE events SET y = NULL WHERE week = 2 OR id % 10 = 0; UPDATE events SET week = NULL WHERE week = 0"
    )
    periods = model.drift("events", "week + 8").to_dict()["periods"]
    assert [each["period"] for each in periods] == [9, 10, 11, None]
    for period, week in zip(periods, (1, 2, 3, "NULL"), strict=True):
        rows = model.predict(f"FROM events WHERE week IS NOT DISTINCT FROM {week}")
        known = rows.dropna(subset="y")
        assert (period["rows"], period["labelled"]) == (len(rows), len(known))
        assert period["predicted"] == pytest.approx(rows.probability_true.mean())
        if week == 2:
            assert period["actual"] is period["auc"] is None
            continue
        labels = known.y.astype(int)
        assert period["actual"] == pytest.approx(labels.mean())
        assert period["gap"] == pytest.approx((labels - known.probability_true).mean())
        assert period["auc"] == pytest.approx(roc_auc_score(labels, known.probability_true))


def test_psi_and_unseen_categories_are_as_worked_by_hand(wh, run):
    run(
        "CREATE TABLE t AS SELECT i % 100 AS x, ['a', 'b'][i % 2 + 1] AS c, x >= 70 AS y FROM range(1000) r(i)"
    )
    model = wh.train("t", "y")
    run("DROP TABLE t")
    drift = model.drift(
        "SELECT nullif(i % 25 + 60, 60) AS x, ['a', 'a', 'new', NULL][i % 4 + 1] AS c FROM range(200) r(i)"
    )
    columns = drift.columns.set_index("column")
    assert columns.psi["x"] == pytest.approx(psi([0] + [100] * 10, [8, *[0] * 6, 72, 80, 40, 0]))
    assert columns.psi["c"] == pytest.approx(psi([0, 500, 500, 0], [50, 100, 0, 50]))
    assert drift.periods.score_psi[0] == pytest.approx(psi([700, 300], [80, 120]))
    assert columns.unseen["c"] == 0.25
    assert drift.unseen.to_numpy().tolist() == [["c", "new", 50]]
    assert drift.alarms == ["all: the score's PSI is 0.37"]
    assert "No row has a label" in str(drift)


@pytest.mark.parametrize("algorithm", sorted(set(LEARNERS) - {"auto"}))
def test_rows_like_the_training_rows_raise_no_alarm(wh, events, algorithm):
    small = {"trees": 5} if "trees" in LEARNERS[algorithm].options.__struct_fields__ else {}
    target = "x + z" if algorithm in ("linear_regression", "gbdt", "knn") else "y"
    source = "SELECT *, x + z AS amount FROM "
    target = target.replace("x + z", "amount")
    model = wh.train(source + "events", target, algorithm, features=FEATURES, holdout=0.3, **small)
    drift = model.drift(source + "make_events(2000, 4000)", "week // 2", max_column_psi=0.1)
    assert drift.alarms == []
    assert drift.periods.score_psi.max() < 0.1
    json.dumps(drift.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("change", "limits", "alarm"),
    [
        ("y OR id % 4 = 0 AS y", {"max_drop": 1}, "predicted, but"),
        ("hash(id, 9) % 100 < 43 AS y", {}, "auc fell"),
        ("x + 50 AS x, NULL::BOOLEAN AS y", {}, "score's PSI"),
        ("z + 0.5 + z % 2 * 5 AS z", {"max_column_psi": 0.05}, "PSI of z"),
        ("replace(colour, 'blue', 'navy') AS colour", {"max_unseen": 0.3}, "unseen colour"),
    ],
)
def test_each_kind_of_drift_raises_its_alarm(model, change, limits, alarm):
    drift = model.drift(f"SELECT * REPLACE ({change}) FROM events", **limits)
    assert not drift.ok
    assert [alarm in each for each in drift.alarms] == [True]


def test_the_lean_that_class_weights_give_is_no_drift(wh, events):
    model = wh.train("events", "y", features=FEATURES, max_depth=2, class_weight={True: 9})
    drift = model.drift("events")
    assert drift.periods.gap[0] < -0.15
    assert drift.ok


def test_a_large_tables_counts_come_from_the_sample_that_training_drew(wh, run):
    """The sample leans to the rare class, whose x is far from the others'."""
    run(
        "CREATE TABLE big AS SELECT i % 50 = 0 AS y, hash(i) % 1e6 + y::INT * 9e5 AS x FROM range(200000) r(i)"
    )
    statements = []
    model = sqlminer.connect(wh.connection, trace=statements.append).train("big", "y", max_depth=1)
    (counting,) = (each.sql for each in statements if "known_mass" in each.sql)
    assert '"big"' not in counting
    assert model.drift("big").columns.psi[0] < 0.003


def test_columns_of_every_type_have_not_moved_in_the_training_rows(wh, run):
    run("""
        CREATE TABLE t AS SELECT i % 2 = 0 AS flag, (['-inf', '1', 'nan', 'inf', NULL])[i % 5 + 1]::FLOAT AS f,
            (i % 7 / 3)::DECIMAL(9, 3) AS d, DATE '2020-01-01' + (i % 40)::INT AS day,
            (i % 3)::VARCHAR::ENUM('0', '1', '2') AS e,
            TIMESTAMPTZ '2020-01-01 00:00+00' + to_hours(i % 90) AS at, to_days(i % 4) AS wait,
            9007199254740992 + i % 2 AS big, i % 6 AS code, ['a', 'b', 'c'][i % 3 + 1] AS y
        FROM range(420) r(i)
    """)
    model = wh.train("t", "y", "naive_bayes", categorical="code", numbers="binned")
    run("SET TimeZone = 'Asia/Tokyo'")
    drift = model.drift("t", label="b")
    assert len(drift.columns) == 9
    assert drift.columns.psi.max() == drift.periods.score_psi[0] == pytest.approx(0, abs=1e-9)
    assert (drift.label, drift.periods.actual[0]) == ("b", pytest.approx(1 / 3))
    assert len(model.drift("t", "date_trunc('month', day)").periods) == 2


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        ("events", {"period": "id"}, "more than 500"),
        ("events", {"period": "weak"}, "Did you mean 'week'"),
        ("events", {"max_psi": 1}, "no option 'max_psi'"),
        ("events", {"max_gap": -1}, "at least 0"),
        ("FROM events LIMIT 0", {"period": "week"}, "no rows"),
        ("SELECT z, colour FROM events", {}, "no column 'x'"),
    ],
)
def test_a_mistake_is_refused(wh, model, source, arguments, message):
    with refused(wh, message):
        model.drift(source, **arguments)
