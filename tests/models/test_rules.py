import pytest

from sqlminer.sql.names import safe_suffixes


def test_conditions_on_one_column_are_merged(wh):
    model = wh.train("SELECT i % 100 AS age, age BETWEEN 31 AND 40 AS y FROM range(999) r(i)", "y")
    assert (
        "IF 30 < age <= 40 THEN y = true  [100 rows, confidence 100.0%, lift 9.99]"
        in model.rules_text()
    )


def test_rules_say_where_missing_values_go(wh):
    source = "SELECT nullif(i % 10, 0) AS x, coalesce(x, 9) > 5 AS y FROM range(500) r(i)"
    assert list(wh.train(source, "y").rules().rule) == [
        "IF x <= 5 THEN y = false",
        "IF x > 5 or missing THEN y = true",
    ]


@pytest.mark.parametrize(
    ("missing", "share", "has_rule"), [("fractional", 0.25, False), ("branch", 0, True)]
)
def test_c45_blends_a_missing_value_or_takes_the_heaviest_branch(wh, missing, share, has_rule):
    model = wh.train(
        "SELECT i % 4 AS x, x = 3 AS y FROM range(200) r(i)", "y", "c45", missing=missing
    )
    scored = model.predict("SELECT NULL AS x")
    assert (scored.probability_true.item(), scored.rule_id.notna().item()) == (share, has_rule)


def test_probability_columns_have_safe_distinct_names():
    labels = ["<=50K", ">50K", "-1", "a b", "A/B", "", "?", "é" * 99]
    assert safe_suffixes(labels) == (
        "le_50K",
        "gt_50K",
        "minus_1",
        "a_b",
        "A_B_2",
        "blank",
        "blank_2",
        "é" * 18,
    )


def test_a_regression_tree_is_exact_beside_a_large_offset(wh):
    model = wh.train("SELECT i % 4 AS x, 1e12 + x / 8 AS y FROM range(400) r(i)", "y")
    assert list(model.rules().prediction) == [1e12 + x / 8 for x in range(4)]
    assert model.training.rmse == 0
