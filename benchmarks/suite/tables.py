"""The suite's tables. Each opens as a connection with the tables train and test."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import duckdb
from sqlminer.warehouse_samples import load_flights

from benchmarks.tables import HERE, orders

PUBLIC = HERE.parents[1] / "shared"
"""The real and reference tables are not ours to ship, so they lie beside the checkout."""

REAL = ["cars", "beijing", "covertype", "hotel", "census", "credit"]
REFERENCE = [
    "adult", "car", "credit_g", "diabetes", "hypothyroid", "mushroom",
    "segment", "soybean", "tic_tac_toe", "vote", "auto_mpg", "concrete",
]  # fmt: skip
SHAPES = ["orders", "orders_without_product", "claims", "yields"]
SIZES = {"1M": 1_000_000, "10M": 10_000_000}


@dataclass(frozen=True)
class Table:
    connection: duckdb.DuckDBPyConnection
    target: str
    is_regression: bool


def split(con, rows, is_test, dropped):
    for name, test in (("train", "NOT"), ("test", "")):
        con.execute(
            f"CREATE TABLE {name} AS SELECT * EXCLUDE ({dropped}) FROM {rows} WHERE {test} ({is_test})"
        )
    return con


def real(name):
    facts = json.loads((PUBLIC / "real" / "tables.json").read_text())[name]
    con = split(duckdb.connect(), f"'{PUBLIC / 'real' / name}.parquet'", "is_test", "is_test")
    return Table(con, facts["target"], facts["task"] == "regression")


def reference(name):
    facts = json.loads((PUBLIC / "reference" / "datasets.json").read_text())[name]
    con, path = duckdb.connect(), PUBLIC / "reference" / f"{name}.csv"
    con.read_csv(str(path), header=True, columns=facts["columns"]).create_view("given")
    split(con, "given", "row_id % 3 = 2", "row_id")
    return Table(con, facts["target"], facts["task"] == "regression")


def flights():
    con = duckdb.connect()
    load_flights(con)
    con.execute("""CREATE TABLE given AS
        SELECT * EXCLUDE (arr_delay), (arr_delay > 15)::INT AS y, row_number() OVER (ORDER BY f) AS i
        FROM flight_facts AS f WHERE arr_delay IS NOT NULL""")
    return Table(split(con, "given", "md5_number_lower(i::VARCHAR) % 5 = 0", "i"), "y", False)


def shape(name, rows):
    return Table(orders(rows, name), "y", name == "yields")


GROUPS: dict[str, dict[str, Callable[[], Table]]] = {
    "real": {name: partial(real, name) for name in REAL} | {"flights": flights},
    "reference": {name: partial(reference, name) for name in REFERENCE},
    **{
        size: {f"{name}_{size}": partial(shape, name, rows) for name in SHAPES}
        for size, rows in SIZES.items()
    },
}
TABLES = {name: opener for group in GROUPS.values() for name, opener in group.items()}
