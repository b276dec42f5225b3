"""A single tree follows one rule at every size: splits beat chance, and the data sets the sample."""

import re

import pytest


def u(name):
    return f"(md5_number_lower('{name}' || i) / 2^64)"


def quick(number):
    """As `u`, for a million rows."""
    return f"(hash(hash(i * 8 + {number})) / 2^64)"


def sampled_rows(model):
    found = re.search(r"sample of ([\d,]+) rows", " ".join(model.notes))
    return int(found[1].replace(",", "")) if found else model.rows


@pytest.mark.parametrize("algorithm", ["cart", "c45", "id3"])
def test_a_useless_column_of_many_categories_does_no_harm(wh, run, algorithm):
    run(f"""CREATE TABLE t AS SELECT i >= 8000 AS is_new, {u("a")} AS a, {u("b")} AS b,
        'z' || md5_number_lower('z' || i) % 900 AS zip,
        ({u("y")} < 1 / (1 + exp(1.7 - 2 * a - 1.4 * b)))::INT AS y FROM range(28000) r(i)""")
    without, model = (
        wh.train("t", "y", algorithm, holdout="is_new", features=features)
        for features in (["a", "b"], ["a", "b", "zip"])
    )
    assert model.holdout.auc > without.holdout.auc - 0.005 > 0.6
    assert model.importance().set_index("feature").importance.get("zip", 0) < 0.02


@pytest.mark.parametrize("rows", [4_000, 60_000])
def test_only_the_textbook_options_keep_a_split_that_chance_explains(wh, rows):
    source = f"SELECT i % 2 AS x, i // 2 % 2 = 0 OR i = 2 AS y FROM range({rows}) r(i)"
    assert wh.train(source, "y", alpha=0).size == 1
    assert wh.train(source, "y", alpha=0, exact=True).size == 2
    assert wh.train(source, "y", prune="none").size == 2


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
def test_parity_is_learned_though_only_its_last_splits_gain(wh, algorithm):
    source = """SELECT i % 2 AS a, i // 2 % 2 AS b, i // 4 % 2 AS c, (a + b + c) % 2 AS y
        FROM range(160) r(i)"""
    assert wh.train(source, "y", algorithm).training.accuracy == 1


@pytest.mark.parametrize(("rate", "criterion"), [(0.1, "entropy"), (0.9, "gini")])
def test_the_default_criterion_is_entropy_if_a_class_is_rare(wh, rate, criterion):
    source = f"SELECT {u('a')} AS a, {u('y')} < {rate} * a AS y FROM range(3000) r(i)"
    default, asked = (wh.train(source, "y", criterion=c).pruning_path() for c in (None, criterion))
    assert default.equals(asked)


@pytest.mark.parametrize("seed", range(5))
def test_a_rare_code_with_a_large_effect_is_learned(wh, seed):
    source = f"""SELECT if(i % 20000 = 7, 99, i % 6) AS code,
        if(code = 99, 1000, code) + {quick(0)} - 0.5 AS y FROM range(1000000) r(i)"""
    scored = wh.train(source, "y", seed=seed).predict("SELECT unnest([5, 99]) AS code")
    assert list(scored.prediction) == pytest.approx([5, 1000], abs=0.2)


@pytest.mark.parametrize(
    "value",
    [
        "if(odd, 'rare', 'c' || i % 50)",
        "odd",
        "if(odd, NULL, i % 6)",
        f"if(odd, -1, 99 * {quick(1)})",
    ],
    ids=["category", "flag", "missing", "sentinel"],
)
def test_the_sample_grows_to_hold_a_few_rows_with_a_large_effect(wh, run, value):
    run(f"""CREATE TABLE t AS SELECT i % 20000 = 7 AS odd, {value} AS x, {quick(2)} AS z,
        odd OR {quick(0)} < 0.4 AS y FROM range(600000) r(i)""")
    model = wh.train("t", "y", exclude="odd", max_depth=3)
    assert model.predict("FROM t WHERE odd").probability_true.min() == 1


def test_a_weak_signal_gets_a_larger_sample_than_a_strong_one(wh, run):
    run(f"""CREATE TABLE t AS SELECT {quick(0)} AS a, {quick(1)} AS b, {quick(2)} AS noise
        FROM range(800000) r(i)""")
    strong, weak = (
        wh.train(f"SELECT a, b, a + b + {spread} * noise AS y FROM t", "y") for spread in (1, 12)
    )
    assert sampled_rows(strong) < 110_000 < 300_000 < sampled_rows(weak)


@pytest.mark.parametrize("options", [{}, {"prune": "reduced_error"}, {"algorithm": "id3"}], ids=str)
def test_min_leaf_rows_holds_in_every_group(wh, options):
    source = f"""SELECT i % 3 AS g, {u("a")} AS a, {u("b")} AS b, {u("y")} < a * b AS y
        FROM range(60000) r(i)"""
    rows = wh.train(source, "y", by="g", min_leaf_rows=500, **options).rules().rows
    assert rows[rows > 0].min() >= 500
    assert len(rows) > 12


def test_a_leaf_that_the_sample_overstated_does_not_cost_the_tree_below_it(wh, run):
    run("""CREATE TABLE t AS SELECT i < 995 AS few, i % 4 AS x, if(few, 100, x) + sin(i) / 9 AS y
        FROM range(20000) r(i)""")
    for seed in range(4):
        rules = wh.train("t", "y", sample=4000, min_leaf_rows=1000, seed=seed).rules()
        assert rules.rows.min() >= 1000
        assert rules.rows.sum() == 20000
        assert len(rules) > 1
