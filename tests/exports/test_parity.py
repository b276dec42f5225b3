"""Exports give DuckDB's labels on every row, and its probabilities within 1e-9."""

from collections import Counter
from operator import itemgetter

import pytest

from sqlminer.models.bayes_tables import tables_query
from sqlminer.models.rules import rules_query
from sqlminer.sql.dialects import DIALECTS, using
from sqlminer.sql.expressions import to_text
from tests.exports.cases import CASES, trained
from tests.exports.parity import KEY, assert_export_agrees, assert_same, in_duckdb
from tests.exports.runners import fetched, quoted

pytestmark = pytest.mark.filterwarnings("ignore::sqlminer.errors.SqlminerWarning")


@pytest.mark.parametrize("case", CASES)
def test_every_algorithm_agrees(engine, subtests, case):
    con, models = trained(case)
    engine.copy(con, "scores")
    # SQLite rounds these 18 digits to a double, which merges values that id3 tells apart.
    ignored = ["out_rule_id"] if (engine.dialect, case) == ("sqlite", "decimals") else []
    for algorithm, model in models.items():
        # Spark is slow to plan, and these are written by the same code as cart and random_forest.
        if (
            engine.dialect == "spark"
            and algorithm in ("id3", "bagging", "adaboost")
            and "mixed" not in case
        ):
            continue
        with subtests.test(algorithm):
            assert_export_agrees(engine, con, model, "scores", ignored)


@pytest.mark.parametrize(
    "case", ["mixed, two classes", "mixed, four classes", "mixed, a number", "case and padding"]
)
def test_explanations_agree(engine, subtests, case):
    con, models = trained(case)
    engine.copy(con, "scores")
    for algorithm in sorted(models.keys() - {"id3", "bagging", "adaboost"}):
        with subtests.test(algorithm):
            assert_export_agrees(engine, con, models[algorithm], "scores", explain=True)


@pytest.mark.parametrize(
    ("algorithm", "case"),
    [("cart", case) for case in ("marks", "calendar parts", "one class", "truth labels")]
    + [("c45", "null high and low"), ("c45", "nan and infinities")],
)
def test_the_bare_case_agrees(engine, case, algorithm):
    con, models = trained(case)
    engine.copy(con, "scores")
    expected = in_duckdb(con, models[algorithm], "scores")
    mark = '"' if engine.dialect == "postgres" else "`"
    outputs = ", ".join(
        f"{models[algorithm].to_case(engine.dialect, output=name.removeprefix('out_'))} AS {quoted(name, mark)}"
        for name in expected[0][1:4]
    )
    first_four = expected[0][:4], [row[:4] for row in expected[1]]
    assert_same(engine.run(f"SELECT {KEY}, {outputs} FROM scores"), first_four)


@pytest.mark.engines
@pytest.mark.parametrize("warehouse", ["on_postgres", "on_spark"])
def test_rules_and_probability_tables_are_the_same_in_other_warehouses(request, warehouse):
    engine = request.getfixturevalue(warehouse)
    con, models = trained("null's look-alikes")
    for query_of, algorithm in [(rules_query, "cart"), (tables_query, "naive_bayes")]:
        predictor = models[algorithm]._predictor
        names, expected = fetched(con.execute(to_text(query_of(predictor))))
        with using(DIALECTS[engine.dialect]):
            found_names, found = engine.run(to_text(query_of(predictor)))
        assert found_names == names
        same = [place for place, name in enumerate(names) if name != "condition"]
        assert Counter(map(itemgetter(*same), found)) == Counter(map(itemgetter(*same), expected))
