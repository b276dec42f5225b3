"""Dialects whose engines are not at hand.

sqlglot reads each by that dialect's rules and rewrites it for DuckDB. That proves the syntax, the
quoting and the logic as sqlglot understands them, but not the engine's own arithmetic or limits.
"""

import pytest
import sqlglot
from sqlglot import exp

from sqlminer.sql.dialects import DIALECTS
from tests.exports.cases import trained
from tests.exports.parity import KEY, assert_same, in_duckdb
from tests.exports.runners import fetched

pytestmark = pytest.mark.filterwarnings("ignore::sqlminer.errors.SqlminerWarning")

UNRUN = ["snowflake", "bigquery", "redshift", "trino", "sqlserver"]


def rewritten(query, dialect):
    tree = sqlglot.parse_one(query, dialect=DIALECTS[dialect].parser)
    for collated in list(tree.find_all(exp.Collate)):  # DuckDB compares code points as it is
        collated.replace(collated.this)
    for added in list(tree.find_all(exp.Add))[::-1]:  # SQL Server joins text with +
        if added.find(exp.National) and not added.find(exp.Case):
            added.replace(exp.DPipe(this=added.left, expression=added.right))
    return (
        tree.sql("duckdb")
        .replace("INNER JOIN LATERAL", "CROSS JOIN LATERAL")
        .replace("NCHAR(", "CHR(")
    )


def test_databricks_gets_the_sql_that_is_run_on_spark():
    for model in trained("calendar parts")[1].values():
        assert model.to_sql("scores", "databricks") == model.to_sql("scores", "spark")


@pytest.mark.parametrize("dialect", UNRUN)
@pytest.mark.parametrize(
    "case",
    [
        "marks",
        "case and padding",
        "null high and low",
        "truth labels",
        "times",
        "calendar parts",
        "nan and infinities",
        "mixed, two classes",
    ],
)
def test_read_back_by_sqlglot_it_gives_the_same_outputs(subtests, dialect, case):
    if (dialect, case) == ("sqlserver", "nan and infinities"):
        pytest.skip("SQL Server cannot hold them")
    con, models = trained(case)
    for algorithm in sorted(models.keys() - {"id3", "bagging", "adaboost"}):
        with subtests.test(algorithm):
            query = models[algorithm].to_sql("scores", dialect, keep=KEY, prefix="out_")
            names, rows = fetched(con.execute(rewritten(query, dialect)))
            expected = in_duckdb(con, models[algorithm], "scores")
            assert [name.lower() for name in names] == [name.lower() for name in expected[0]]
            assert_same((expected[0], rows), expected)
