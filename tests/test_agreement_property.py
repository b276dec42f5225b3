"""On random schemas, the view, the CASE expression, the rules and the training counts agree."""

import random
from unittest import mock

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sqlminer
from tests.agreement import assert_agrees

pytestmark = pytest.mark.filterwarnings("ignore::sqlminer.SqlminerWarning")

TEXT = st.text(st.characters(codec="utf-8"), max_size=4)
WHOLE = st.integers(-(2**63), 2**63 - 1) | st.integers(-5, 5)
MOMENTS = st.datetimes().map(str) | st.sampled_from(["infinity", "-infinity"])
VALUES = {
    "DOUBLE": st.floats().map(repr),
    "FLOAT": st.floats(width=32).map(repr),
    "BIGINT": WHOLE.map(str),
    "HUGEINT": st.integers(-(2**126), 2**126).map(str),
    "UTINYINT": st.integers(0, 255).map(str),
    "DECIMAL(38,20)": st.decimals(-(10**17), 10**17, places=8).map("{:f}".format),
    "DECIMAL(4,2)": st.decimals(-99, 99, places=2).map(str),
    "DATE": st.dates().map(str) | st.just("infinity"),
    "TIMESTAMP": MOMENTS,
    "TIMESTAMPTZ": MOMENTS,
    "TIMESTAMP_NS": st.integers(0, 10**9 - 1).map("2020-02-02 02:02:02.{:09}".format),
    "TIME": st.times().map(str),
    "INTERVAL": st.integers(-(10**6), 10**6).map("{} seconds".format),
    "BOOLEAN": st.sampled_from(["true", "false"]),
    "VARCHAR": TEXT,
    "UUID": st.uuids().map(str),
    "ENUM('z', 'it''s', 'a')": st.sampled_from(["z", "it's", "a"]),
}
NAMES = st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1, max_size=5)
LEARNERS = [
    {"algorithm": "cart"},
    {"algorithm": "cart", "prune": "none", "max_bins": 4},
    {"algorithm": "cart", "prune": "none", "exact": True, "max_leaves": 300},
    {"algorithm": "cart", "prune": "error_based", "criterion": "entropy"},
    {"algorithm": "cart", "prune": "none", "sample": 40},
    {"algorithm": "cart", "prune": "none", "task": "regression"},
    {"algorithm": "cart", "prune": "reduced_error", "class_weight": "balanced"},
    {"algorithm": "c45", "exact": True},
    {"algorithm": "c45", "prune": "none", "min_leaf_rows": 1},
    {"algorithm": "c45", "prune": "cost_complexity"},
    {"algorithm": "c45", "missing": "branch"},
    {"algorithm": "id3", "prune": "none"},
]


@st.composite
def tables(draw):
    """Columns as (name, type, values), and the labels, which depend on the columns."""
    rng, rows = random.Random(draw(st.integers(0, 999))), draw(st.integers(5, 150))
    names = draw(st.lists(NAMES, min_size=1, max_size=4, unique_by=lambda n: n.strip().casefold()))
    columns, labels = [], [0] * rows
    for name in names:
        type_name = draw(st.sampled_from(sorted(VALUES)))
        pool = draw(st.lists(VALUES[type_name], min_size=2, max_size=40))
        pool += [None] * draw(st.sampled_from([0, 1, 6]))
        picks = [rng.randrange(len(pool)) for _ in range(rows)]
        columns.append(("f" + name, type_name, [pool[pick] for pick in picks]))
        labels = [(label + (pick % 3 == 0)) % 3 for label, pick in zip(labels, picks, strict=True)]
    return columns, labels


def create(con, columns, labels):
    quoted = [(name.replace('"', '""'), type_name) for name, type_name, _ in columns]
    selected = ", ".join(f'unnest(?::VARCHAR[])::{kind} AS "{name}"' for name, kind in quoted)
    values = [column[2] for column in columns]
    con.execute(f"CREATE TABLE t AS SELECT {selected}, unnest(?) AS y", [*values, labels])


@settings(max_examples=150)
@given(tables(), st.sampled_from(LEARNERS), st.booleans())
def test_every_form_of_a_tree_agrees_on_every_row(table, options, first_as_category):
    with sqlminer.connect() as wh:
        con, names = wh.connection, [name for name, _, _ in table[0]]
        create(con, *table)
        model = wh.train("t", "y", features=names, categorical=names[:first_as_category], **options)
        scored = assert_agrees(wh, model, "t").assign(y=table[1])
        rules = model.rules()

        tests = ", ".join(f"coalesce({condition}, false)" for condition in rules.condition)
        matches = con.execute(f"SELECT [{tests}] FROM t").fetchall()
        for (matched,), rule_id in zip(matches, scored.rule_id.fillna(0), strict=True):
            assert [i for i, hit in enumerate(matched, 1) if hit] == [rule_id] * bool(rule_id)
        assert scored.rule_id.notna().all() or options["algorithm"] == "c45"

        for rule in rules.to_dict("records"):
            rows = scored[scored.rule_id.fillna(0) == rule["rule_id"]]
            assert len(rows) == rule["rows"]
            assert (rows.prediction == rule["prediction"]).all()
            if len(rows) and scored.rule_id.notna().all() and "class_weight" not in options:
                observed = (rows.y == rule["prediction"]) if model.classes else rows.y
                assert observed.mean() == pytest.approx(rule.get("confidence", rule["prediction"]))
        if model.classes:
            assert model.training.accuracy == pytest.approx((scored.prediction == scored.y).mean())
        if options["algorithm"] == "cart":
            assert (rules.rows > 0).all()


@settings(max_examples=60)
@given(tables())
def test_a_full_tree_separates_any_two_rows_that_differ(table):
    """Fails if a threshold on raw values routes a single row otherwise than its bin code did."""
    with sqlminer.connect() as wh:
        create(wh.connection, *table)
        names = [name for name, _, _ in table[0]]
        model = wh.train("t", "y", features=names, exact=True, prune="none", max_leaves=1000)
        clean = """SELECT if(COLUMNS(*)::VARCHAR IN ('nan', '-nan')
            AND typeof(COLUMNS(*)) <> 'VARCHAR', NULL, COLUMNS(*)) FROM t"""
        named = ", ".join(f"c{i}" for i in range(len(names)))
        ((best,),) = wh.connection.execute(f"""SELECT sum(most) FROM (SELECT max(n) AS most FROM (
            SELECT {named}, count(*) AS n FROM ({clean}) r({named}, y) GROUP BY {named}, y
        ) GROUP BY {named})""").fetchall()
        assert round(model.training.accuracy * model.rows) == best


@settings(max_examples=40)
@given(tables(), st.sampled_from(["cart", "c45", "id3"]))
def test_leaves_found_by_masks_are_those_found_by_case(table, base):
    with sqlminer.connect() as wh:
        create(wh.connection, *table)
        names = [name for name, _, _ in table[0]]
        model = wh.train("t", "y", "bagging", base=base, trees=4, max_leaves=30, features=names)
        by_masks = model.predict("t", keep=[])
        with mock.patch("sqlminer.models.ensemble_sql.WORD_BITS", 0):
            pd.testing.assert_frame_equal(model.predict("t", keep=[]), by_masks)


@settings(max_examples=25)
@given(tables())
def test_boosting_scores_raw_values_as_it_scored_their_codes(table):
    """The loss that stops boosting is of staged codes, and `evaluate`'s is of the scoring SQL."""
    with sqlminer.connect() as wh:
        create(wh.connection, *table)
        options = {
            "features": [name for name, _, _ in table[0]],
            "min_leaf_rows": 1,
            "learning_rate": 0.5,
        }
        model = wh.train("t", "y", "gbdt", trees=2, **options)
        loss = model.evaluate("t").log_loss
        assert model.training.log_loss == pytest.approx(loss, abs=1e-9)
        for slack, is_reached in ((1e-8, True), (-1e-8, False)):
            model = wh.train("t", "y", "gbdt", trees=2, target_loss=max(loss + slack, 0), **options)
            assert not model.trees or ("target loss" in str(model)) == is_reached
