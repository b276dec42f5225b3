"""Holds what an export gives on another engine to what the model gives in DuckDB."""

import pytest

from tests.exports.runners import fetched, quoted

KEY = "row_no"


def number_rows(con, query, table):
    """Makes a table of the query's distinct rows, with a key."""
    con.execute(f"""CREATE OR REPLACE TABLE {quoted(table)} AS
        SELECT row_number() OVER (ORDER BY hash(r)) AS {KEY}, * FROM (SELECT DISTINCT * FROM ({query})) r""")


def in_duckdb(con, model, table, **options):
    return fetched(con.execute(model.to_sql(table, keep=KEY, prefix="out_", **options)))


def assert_same(found, expected, ignored=()):
    """Labels are equal, and other numbers are within 1e-9."""
    (found_names, found_rows), (names, rows) = found, expected
    assert found_names == names
    assert len(found_rows) == len(rows) > 0
    is_label = [name == "out_prediction" and "out_confidence" in names for name in names]
    for got, wanted in zip(sorted(found_rows, key=_first), sorted(rows, key=_first), strict=True):
        for name, label, value, right in zip(names, is_label, got, wanted, strict=True):
            if name in ignored:
                continue
            if isinstance(right, float) and not label:
                assert value == pytest.approx(right, abs=1e-9, rel=1e-12), (name, wanted)
            elif isinstance(right, str | int | float | None):
                assert value == right, (name, wanted)
            else:  # clients differ in how they return decimals and dates
                assert value == right or str(value) == str(right) or value == float(right)


def _first(row):
    return row[0]


def assert_export_agrees(engine, con, model, table, ignored=(), **options):
    """The table must have been copied to the engine."""
    query = model.to_sql(table, engine.dialect, keep=KEY, prefix="out_", **options)
    assert_same(engine.run(query), in_duckdb(con, model, table, **options), ignored)
