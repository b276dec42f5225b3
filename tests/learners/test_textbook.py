import pytest


def test_gains_of_buys_computer(textbook):
    ranking = textbook.rank_features("buys_computer", "buys_computer")
    assert list(ranking.feature) == ["age", "student", "credit_rating", "income"]
    assert list(ranking.gain) == pytest.approx([0.246, 0.151, 0.048, 0.029], abs=0.001)
    assert ranking.attrs["entropy"] == pytest.approx(0.940, abs=0.001)
    by_name = ranking.set_index("feature")
    assert by_name.gain_ratio["income"] == pytest.approx(0.0292 / 1.5567, abs=1e-4)
    assert by_name.gini["student"] == pytest.approx(0.367, abs=0.001)


@pytest.mark.parametrize("algorithm", ["id3", "c45"])
def test_buys_computer_gives_the_five_rules(textbook, algorithm):
    rules = textbook.train("buys_computer", "buys_computer", algorithm).rules()
    assert dict(zip(rules.rule, rules.rows, strict=True)) == {
        "IF age = '31..40' THEN buys_computer = yes": 4,
        "IF age = '<=30' AND student = 'no' THEN buys_computer = no": 3,
        "IF age = '<=30' AND student = 'yes' THEN buys_computer = yes": 2,
        "IF age = '>40' AND credit_rating = 'excellent' THEN buys_computer = no": 2,
        "IF age = '>40' AND credit_rating = 'fair' THEN buys_computer = yes": 3,
    }
    assert list(rules.lift) == pytest.approx([0, 2.8, 0, 2.8, 0])  # of the rarer class, "no"


def test_default_cart_on_fourteen_rows_has_a_few_useful_rules(textbook):
    model = textbook.train("buys_computer", "buys_computer")
    assert 3 <= len(model.rules()) <= 7
    assert model.training.accuracy >= 12 / 14


def test_an_id3_branch_with_no_rows_takes_its_parents_majority(wh, run):
    run("""CREATE TABLE t AS SELECT a, b, y FROM (VALUES ('p', 'u', 'no'), ('p', 'u', 'no'),
        ('p', 'v', 'yes'), ('q', 'u', 'yes'), ('q', 'u', 'yes'), ('q', 'u', 'yes'), ('q', 'v', 'yes'),
        ('q', 'w', 'yes')) v(a, b, y), range(10)""")
    model = wh.train("t", "y", "id3")
    empty = model.predict("SELECT 'p' AS a, 'w' AS b").iloc[0]
    assert (empty.prediction, empty.confidence) == ("no", pytest.approx(2 / 3))
    assert model.rules().set_index("rule_id").rows[empty.rule_id] == 0


def test_employees_trains_with_chinese_names(textbook):
    model = textbook.train("employees", "性别", "id3", prune="none")
    assert model.training.accuracy == 1
    assert {"probability_女", "probability_男"} <= set(model.predict("employees"))


def test_a_large_blending_tree_counts_every_row_and_is_measured_on_a_sample(wh):
    rows = "SELECT nullif(i % 5, 0) AS x, i % 5 > 2 AS y FROM range(150000) r(i)"
    model = wh.train(rows, "y", "c45")
    assert model.rules()["rows"].sum() == 120_000
    assert model.training.rows == pytest.approx(100_000, rel=0.02)
    assert "The training figures are of a sample." in model.notes


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_pruning_keeps_the_rules_that_rank_a_very_rare_class(wh, run, criterion):
    normal = (
        "sqrt(-2 * ln((hash(hash(i, {0})) + 1e0) / 2 ** 64)) * cos(hash(hash(i, {0}, 0)) / 1e9)"
    )
    columns = ", ".join(f"{normal.format(k)} AS {name}" for k, name in enumerate("abcdef"))
    rows = f"SELECT * EXCLUDE (f), a + b + c * d + e + 1.5 * f > 8.2 AS y FROM (SELECT {columns} FROM range"
    run(f"CREATE TABLE t AS {rows}(1000000) r(i))")
    run(f"CREATE TABLE later AS {rows}(1000000, 1300000) r(i))")
    pruned, whole = (
        wh.train("t", "y", max_depth=8, criterion=criterion, prune=prune).evaluate("later").auc
        for prune in ("cost_complexity", "none")
    )
    assert pruned > whole - 0.04
