import sqlite3
from contextlib import closing

import pytest

import sqlminer
from tests.agreement import refused


@pytest.mark.parametrize(
    ("target", "task"),
    [
        ("i % 20", "classification"),
        ("i % 21", "regression"),
        ("i % 2 / 4", "classification"),
        ("i % 3 / 4", "regression"),
        ("['a', 'b', 'c'][i % 3 + 1]::ENUM('c', 'b', 'a')", "classification"),
    ],
)
def test_the_task_follows_the_target(wh, target, task):
    model = wh.train(f"SELECT i % 7 AS x, {target} AS y FROM range(200) r(i)", "y")
    assert model.task == task
    assert task in str(model)


def test_an_expression_target_leaves_its_columns_out(wh):
    source = "SELECT i % 7 AS x, if(i = 0, 'nan', (x * 5)::VARCHAR)::DOUBLE AS Delay FROM range(200) r(i)"
    model = wh.train(source, "delay > 15")
    assert (model.features, model.left_out) == (["x"], {"Delay": "part of the target"})
    assert (model.rows, model.evaluate(source).accuracy) == (199, 1)


def test_only_true_identifiers_are_left_out_and_features_overrides(wh, run):
    run("""CREATE TABLE t AS SELECT i AS n, i * 977 AS order_id, i * 977 AS cents, i / 1 AS level,
        DATE '2020-01-01' + i::INT AS day, [i] AS list, i > 99 AS y FROM range(200) r(i)""")
    assert set(wh.train("t", "y").left_out) == {"n", "order_id", "list"}
    assert wh.train("t", "y", features=["n"]).training.accuracy == 1
    assert "n" in wh.train("FROM t WHERE n BETWEEN 80 AND 120", "y").features


def test_calendar_parts_find_the_weekend(wh):
    source = "SELECT DATE '2020-01-01' + i::INT AS day, isodow(day) > 5 AS y FROM range(700) r(i)"
    assert list(wh.train(source, "y").rules().rule)[1] == "IF isodow(day) > 5 THEN y = true"


def test_rare_categories_are_pooled_and_unseen_ones_follow_them(wh):
    source = """SELECT if(i % 5 = 0, 'rare' || i, 'common' || i % 4) AS c, i % 5 = 0 AS y FROM range(999) r(i)"""
    model = wh.train(source, "y")
    assert "rare" not in model.to_case()
    assert model.predict("SELECT 'new' AS c").prediction.item()


def test_categorical_turns_a_number_into_categories(wh):
    model = wh.train(
        "SELECT i % 6 AS code, code IN (1, 4) AS y FROM range(99) r(i)", "y", categorical="code"
    )
    assert "IF code IN (1, 4) THEN y = true" in model.rules_text()


def test_numbers_stored_as_text_are_named(wh):
    model = wh.train("SELECT (i % 30)::VARCHAR AS age, i % 30 > 9 AS y FROM range(300) r(i)", "y")
    assert "age is text that looks like numbers" in str(model)


def test_a_leak_is_named_and_an_honest_model_is_not_accused(retail):
    assert "leak" not in str(retail.train("customers", "churned"))
    leaky = retail.train("SELECT *, churned::INT * 5 AS refund FROM customers", "churned")
    assert "Likely leak: the model is almost perfect from refund" in str(leaky)


def test_holdout_rows_influence_nothing(retail):
    tampered = """SELECT * REPLACE (if(region = 'west', NOT churned, churned) AS churned,
        if(region = 'west', 999, age) AS age) FROM customers"""
    first, second = (
        retail.train(s, "churned", holdout="region = 'west'") for s in ("customers", tampered)
    )
    assert first.to_case(output="confidence") == second.to_case(output="confidence")
    assert first.evaluate().accuracy > 0.8 > 0.3 > second.evaluate().accuracy


@pytest.mark.parametrize("rows", [1000, 200_000])
def test_a_holdout_share_deals_identical_rows_and_each_class_evenly(wh, rows):
    model = wh.train(f"SELECT i % 10 = 0 AS x, x AS y FROM range({rows}) r(i)", "y", holdout=0.2)
    assert model.rows + model.holdout.rows == rows
    assert list(model.holdout.confusion.sum(axis=1)) == pytest.approx(
        [rows * 0.18, rows * 0.02], rel=0.04
    )


def test_a_weight_is_the_same_as_repeating_a_row(retail):
    source = "SELECT plan, age, support_tickets, churned, customer_id % 4 AS w FROM customers"
    options = {"max_depth": 3, "prune": "none"}
    weighted = retail.train(source, "churned", weight="w", **options)
    repeated = retail.train(
        f"SELECT * EXCLUDE (w, range) FROM ({source}), range(w)", "churned", **options
    )
    assert list(weighted.rules().confidence) == pytest.approx(list(repeated.rules().confidence))
    assert weighted.training.auc == pytest.approx(repeated.training.auc)


def test_balanced_class_weights_move_predictions_but_not_lift(retail):
    source = "SELECT plan = 'monthly' AS monthly, churned FROM customers"
    plain, balanced = (
        retail.train(source, "churned", class_weight=w).rules() for w in (None, "balanced")
    )
    assert (plain.prediction.sum(), balanced.prediction.sum()) == (0, 1)
    assert list(plain.lift) == pytest.approx(list(balanced.lift))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"source": "custmers"}, "no table or view named 'custmers'. Did you mean 'customers'"),
        ({"source": "nowhere.csv"}, "No file matches"),
        ({"source": "SELECT nope FROM customers"}, "nope"),
        ({"source": "SELECT 1; DROP TABLE customers"}, "one SELECT"),
        ({"source": 7}, "int is not a source"),
        ({"target": "chruned"}, "no column 'chruned'.*Did you mean 'churned'"),
        ({"target": "nope > 1"}, "no column 'nope'"),
        ({"target": "age >"}, "neither a column nor"),
        ({"target": "email"}, "more than 1,000 classes"),
        ({"target": "signed_up"}, "is a DATE"),
        ({"target": "spend / 0"}, "infinite"),
        ({"target": "spend", "algorithm": "c45"}, "c45 needs classes"),
        ({"algorithm": "c4.5"}, "Did you mean 'c45'"),
        ({"maxdepth": 3}, "Did you mean 'max_depth'"),
        ({"max_depth": 0}, "max_depth=0 is not valid. Give a whole number that is at least 1"),
        ({"prune": "yes"}, "'cost_complexity' or"),
        ({"exact": True, "sample": 100}, "exact=True"),
        ({"exclude": ["mail"]}, "Did you mean 'email'"),
        ({"features": ["churned"]}, "part of the target"),
        ({"holdout": 1.5}, "holdout=1.5"),
        ({"holdout": "age"}, "not a condition"),
        ({"holdout": "age > 500"}, "takes no labelled row"),
        ({"holdout": "spend >= 0"}, "takes every labelled row"),
        ({"weight": "age"}, "weight 'age' is missing, negative or infinite"),
        ({"weight": "plan"}, "numeric column"),
        ({"positive": "maybe"}, "not a class"),
        ({"class_weight": {True: -1}}, "class_weight"),
        ({"target": None}, "target must be text"),
        ({"algorithm": ["cart"]}, "algorithm must be text"),
        ({"name": ""}, "name="),
    ],
)
def test_bad_input_gets_one_clear_message_and_leaves_nothing(retail, arguments, message):
    with refused(retail, message):
        retail.train(**{"source": "customers", "target": "churned", "name": "m", **arguments})


def test_a_flag_too_rare_for_the_profile_is_still_used(wh):
    source = "SELECT hash(i) % 999 / 999 AS a, i % 30000 = 7 AS vip, 1000 * vip::INT + a AS y FROM range(300000) r(i)"
    assert wh.train(source, "y", sample="all", max_depth=2).training.rmse < 1


def test_a_thousand_common_categories_are_all_kept(wh):
    assert (
        wh.train(
            "SELECT 's' || i % 1000 AS store, i % 2 AS y FROM range(40000) r(i)", "y"
        ).training.accuracy
        == 1
    )


def test_collated_text_gives_one_model_in_any_row_order(wh, run):
    run("CREATE TABLE t (c VARCHAR COLLATE NOCASE, y INT)")
    run("INSERT INTO t SELECT ['a', 'A', 'b', 'B'][i % 4 + 1], i % 4 // 2 FROM range(99) r(i)")
    assert (
        len(
            {
                wh.train(f"FROM t ORDER BY encode(c) {way}", "y").rules_text()
                for way in ("ASC", "DESC")
            }
        )
        == 1
    )


def test_too_many_columns_and_vanishing_weights_are_refused(wh):
    columns = ", ".join(f"1 AS x{k}" for k in range(5001))
    with refused(wh, "5,001 columns.*features="):
        wh.train(f"SELECT {columns}, true AS y", "y")
    with refused(wh, "Every weight in 'w' is below"):
        wh.train("SELECT i AS x, i / 3 AS y, 1e-200 AS w FROM range(60) r(i)", "y", weight="w")


@pytest.mark.parametrize("options", [{}, {"algorithm": "naive_bayes"}, {"by": "s"}], ids=str)
def test_a_caseless_column_scores_the_same_here_and_in_an_export(wh, run, options):
    run("CREATE TABLE t (id INT, s VARCHAR COLLATE NOCASE, x INT, y BOOLEAN)")
    run("""INSERT INTO t SELECT i, ['yes', 'Yes', 'no', 'No'][i % 4 + 1], i % 3, i % 4 < 2
        FROM range(400) r(i)""")
    model = wh.train("t", "y", exclude="id", **options)
    with closing(sqlite3.connect(":memory:")) as other:
        other.execute("CREATE TABLE t (id, s COLLATE NOCASE, x)")
        other.executemany("INSERT INTO t VALUES (?, ?, ?)", run("SELECT id, s, x FROM t"))
        exported = other.execute(model.to_sql("t", "sqlite", keep="id")).fetchall()
    labels = [i % 4 < 2 for i in range(400)]
    assert [bool(row[1]) for row in exported] == model.predict("t").prediction.tolist() == labels


@pytest.mark.parametrize("algorithm", ["cart", "naive_bayes", "logistic_regression", "gbdt"])
def test_no_collation_changes_what_a_published_model_predicts(wh, run, algorithm):
    run("CREATE TABLE t AS SELECT ['a', 'A'][i % 2 + 1] AS s, s = 'a' AS y FROM range(200) r(i)")
    model = wh.train("t", "y", algorithm, name="m")
    model.create_view("t", "v")
    assert model.evaluate("SELECT s COLLATE NOCASE AS s, y FROM t").accuracy == 1
    run("SET default_collation = 'nocase'")
    for scores in ("v", "sqlminer.predict_m(t)"):
        assert run(f"SELECT bool_and(prediction = y) FROM {scores}") == [(True,)]


def test_a_model_that_was_trained_under_a_collation_is_still_scored_under_it(wh, run):
    run("CREATE TABLE t AS SELECT ['a', 'b'][i % 2 + 1] AS s, s = 'a' AS y FROM range(200) r(i)")
    wh.train("t", "y", name="m")
    run("""UPDATE sqlminer.models SET model = replace(model, ',"ignores_collation":true', '')""")
    assert wh.model("m").evaluate("SELECT upper(s) COLLATE NOCASE AS s, y FROM t").accuracy == 1


@pytest.mark.parametrize("algorithm", ["cart", "c45", "naive_bayes", "logistic_regression", "knn"])
def test_the_classes_of_a_caseless_target_follow_its_collation(wh, run, algorithm):
    run("""CREATE TABLE t AS SELECT ['a', 'A'][i % 2 + 1] AS s,
        ['yes', 'no', 'YES', 'NO'][i % 4 + 1] COLLATE NOCASE AS y FROM range(80) r(i)""")
    run("BEGIN")
    model = wh.train("t", "y", algorithm, **{"validation": "t"} if algorithm == "cart" else {})
    assert (model.classes, model.evaluate("t").accuracy) == (["NO", "YES"], 1)
    assert model.drift("t").to_dict()["periods"][0]["rows"] == 80


def test_a_caseless_group_is_not_parted(wh, run):
    run("""CREATE TABLE t AS SELECT ['a', 'b'][i % 2 + 1] AS s, s = 'a' AS y,
        ['p', 'P', 'q', 'Q', 'r', 'R'][i // 20 + 1] COLLATE NOCASE AS g FROM range(120) r(i)""")
    assert wh.train("t", "y", holdout=0.45, group="g", name="m").holdout.rows == 40


def test_plain_text_is_not_copied_to_shed_a_collation():
    statements = []
    with sqlminer.connect(trace=statements.append) as wh:
        wh.sql(
            "CREATE TABLE t AS SELECT ['a', 'b'][i % 2 + 1] AS s, upper(s) AS y FROM range(9) r(i)"
        )
        wh.train("t", "y")
    assert not any('encode("s")' in statement.sql.lower() for statement in statements)


@pytest.mark.parametrize(
    "values",
    [["1", "2", "NA"], ["1,5", "2,5", "-"], ["1 234", "2 500"], ["1", "2", "3", "unknown"]],
)
def test_numbers_among_marks_and_words_do_not_become_categories_in_silence(wh, values):
    source = f"SELECT {values}[i % {len(values)} + 1] AS v, i % 2 AS y FROM range(120) r(i)"
    assert any("numbers" in note for note in wh.train(source, "y").notes)


def test_versions_are_not_compared_on_groups_that_have_several_spellings(wh, run):
    run("""CREATE TABLE t AS SELECT i % 5 AS x, x > 2 AS y,
        (['c', 'C'][i % 2 + 1] || i // 4) COLLATE NOCASE AS g FROM range(400) r(i)""")
    wh.train("t", "y", holdout=0.2, group="g", name="m")
    assert "which groups" in wh.retrain("m").not_compared
