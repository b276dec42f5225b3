import pandas as pd
import pytest

from tests.agreement import refused


@pytest.fixture
def model(retail):
    return retail.train("customers", "churned", name="churn", max_depth=3)


def test_a_table_a_view_and_files_hold_the_same_scores(retail, model, run, tmp_path):
    assert model.score("customers", into="scores") == 5000
    model.create_view("customers", name="retail.live_scores")
    for file in ("s.parquet", "s.csv", "s.tsv"):
        assert model.score("customers", into=tmp_path / file) == 5000
    columns = "SELECT customer_id, prediction, probability_true, rule_id FROM "
    for other in ("retail.live_scores", *(f"'{path}'" for path in tmp_path.iterdir())):
        assert run(columns + other) == run(columns + "scores")


def test_keep_picks_the_columns_to_carry(model):
    scored = model.predict("customers", keep="CUSTOMER_ID", prefix="churn_")
    outputs = ["prediction", "confidence", "probability_false", "probability_true", "rule_id"]
    assert list(scored) == ["customer_id", *("churn_" + name for name in outputs)]


def test_thresholds_default_to_the_costs_that_the_model_was_trained_with(retail):
    costs = {True: {False: 5}}
    quality = retail.train("customers", "churned", max_depth=2, costs=costs).training
    pd.testing.assert_frame_equal(quality.thresholds(), quality.thresholds(costs=costs))


def test_the_rules_view_is_the_rules(retail, model):
    model.create_rules_view(name="rules")
    pd.testing.assert_frame_equal(retail.connection.execute("FROM rules").df(), model.rules())


def test_only_its_own_objects_are_replaced_without_asking(retail, model, run):
    model.score("customers", into="scores")
    model.score("customers", into="scores")
    with refused(retail, "did not make it.*replace=True"):
        retail.train("customers", "plan", max_depth=1).score("customers", into="scores")
    run("DROP TABLE scores; CREATE TABLE scores AS SELECT 'mine' AS x")
    with refused(retail, "did not make it"):
        model.create_view("customers", "SCORES")
    assert run("FROM scores") == [("mine",)]
    model.create_view("customers", "scores", replace=True)
    assert run("SELECT count(*) FROM scores") == [(5000,)]


@pytest.mark.parametrize(
    ("source", "into"),
    [
        ("customers", "main.CUSTOMERS"),
        ("FROM customers", "customers"),
        ("retail.customer_activity", "retail.sales"),
    ],
)
def test_the_source_is_never_written(retail, model, source, into):
    with refused(retail, "is the source itself"):
        model.score(source, into=into, replace=True)


def test_a_file_is_replaced_only_on_request_and_never_if_it_is_the_source(retail, model, tmp_path):
    file = tmp_path / "s.parquet"
    model.score("customers", into=file, prefix="old_")
    with refused(retail, "exists"):
        model.score("customers", into=file)
    with refused(retail, "is the source itself"):
        model.score(f"{tmp_path}/*.parquet", into=file, replace=True)
    assert model.score("FROM customers LIMIT 3", into=file, replace=True) == 3


def test_a_failure_halfway_keeps_the_old_scores(retail, model, run, tmp_path):
    broken = "SELECT *, if(customer_id = 4000, error('bad row'), 1) AS z FROM customers"
    for into in ("scores", tmp_path / "s.csv"):
        model.score("customers", into=into)
        with refused(retail, "bad row"):
            model.score(broken, into=into, replace=True)
        assert run(f"SELECT count(*) FROM '{into}'") == [(5000,)]
    assert [path.name for path in tmp_path.iterdir()] == ["s.csv"]


def test_a_view_over_temporary_rows_is_refused(retail, model, run):
    run("CREATE TEMP TABLE fresh AS FROM customers; CREATE VIEW over_fresh AS FROM fresh")
    for source in (
        "fresh",
        "SELECT * FROM over_fresh",
        retail.connection.execute("FROM fresh").df(),
    ):
        with refused(retail, "DataFrame or a temporary table"):
            model.create_view(source, "scores")


@pytest.mark.parametrize(
    "source", ["new.csv", "new.parquet", "SELECT * FROM read_parquet('new.parquet')"]
)
def test_a_view_over_a_file_works_from_another_folder(model, run, tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    run("COPY customers TO 'new.csv'; COPY customers TO 'new.parquet'")
    model.create_view(source, "scores")
    monkeypatch.chdir("..")
    assert run("SELECT count(prediction) FROM scores") == [(5000,)]


def test_a_column_added_later_does_not_shadow_an_output(model, run):
    model.create_view("customers", "scores")
    run("ALTER TABLE customers ADD COLUMN prediction VARCHAR")
    assert run("SELECT count(prediction) FROM scores") == [(5000,)]


def test_an_unknown_dialect_is_refused(retail, model):
    with refused(retail, "dialect 'oracle'"):
        model.to_case(dialect="oracle")


def test_an_attached_database_is_written_only_when_it_is_named(retail, model, run):
    run("ATTACH ':memory:' AS prod; CREATE TABLE prod.scores AS SELECT 'precious' AS a")
    model.score("customers", "main.scores", replace=True)
    assert model.score("customers", "prod.more") == 5000
    assert run("FROM prod.scores") == [("precious",)]


@pytest.mark.parametrize(("source", "name"), [("customers", "prod.v"), ("FROM customers", "s.v")])
def test_a_view_never_reads_a_namesake_of_its_source(retail, model, run, source, name):
    run("ATTACH ':memory:' AS prod; CREATE TABLE prod.customers AS FROM customers LIMIT 1")
    run("CREATE SCHEMA s; CREATE TABLE s.customers AS FROM customers LIMIT 1")
    with refused(retail, "would mean"):
        model.create_view(source, name)


def test_a_score_table_is_not_lost_to_another_unnamed_model_or_to_a_view(retail):
    first, other = (
        retail.train("customers", target, max_depth=1) for target in ("churned", "plan")
    )
    first.score("customers", "kept")
    with refused(retail, "did not make it"):
        other.score("customers", "kept")
    with refused(retail, "did not make it"):
        first.create_rules_view("kept")


def test_scores_cannot_overwrite_or_join_the_files_behind_a_view(retail, model, run, tmp_path):
    run(f"COPY customers TO '{tmp_path}/a.parquet'; CREATE VIEW v AS FROM '{tmp_path}/*.parquet'")
    for name in ("a.parquet", "b.parquet"):
        with refused(retail, "is the source itself"):
            model.score("v", tmp_path / name, replace=True)
