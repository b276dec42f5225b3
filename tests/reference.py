"""Public tables with other tools' results. They are kept outside the repository."""

import json
from pathlib import Path

import duckdb
import pandas as pd
import pytest

FOLDER = Path(__file__).parents[2] / "shared" / "reference"
CLASSIFIED = [
    "adult", "car", "credit_g", "diabetes", "hypothyroid",
    "mushroom", "segment", "soybean", "tic_tac_toe", "vote",
]  # fmt: skip
NUMERIC = ["auto_mpg", "concrete"]

needs_reference = pytest.mark.skipif(
    not FOLDER.is_dir(), reason="the reference tables are not beside the checkout"
)


def load(con: duckdb.DuckDBPyConnection, table):
    """Makes the tables train and test, and returns the target."""
    facts = json.loads((FOLDER / "datasets.json").read_text())[table]
    rows = con.read_csv(str(FOLDER / f"{table}.csv"), header=True, columns=facts["columns"])
    rows.create_view("reference_rows")
    for name, test in (("train", "<>"), ("test", "=")):
        con.execute(
            f"CREATE OR REPLACE TABLE {name} AS FROM reference_rows WHERE row_id % 3 {test} 2"
        )
    return facts["target"]


def result(table, learner):
    return json.loads((FOLDER / "reference.json").read_text())["results"][table][learner]


def predictions(table, learner):
    frame = pd.read_csv(FOLDER / "predictions" / f"{table}.csv", dtype={learner: str})
    return frame.set_index("row_id")[learner]
