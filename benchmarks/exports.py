"""Scoring with exported SQL inside PostgreSQL and Spark, beside a plain scan of the same table."""

from pathlib import Path
from tempfile import TemporaryDirectory

import sqlminer
from benchmarks.tables import orders
from benchmarks.timing import Contender, race
from tests.exports import runners
from tests.servers import postgres_server, spark_cluster

_MODELS = {
    "cart": {"max_depth": 8, "prune": "none"},
    "naive_bayes": {},
    "logistic_regression": {},
    "mlp": {"epochs": 1},
    "gbdt": {"trees": 100, "early_stopping": False},
}


def score(rows, repeats):
    import psycopg

    with orders(rows) as con, TemporaryDirectory() as folder:
        wh = sqlminer.connect(con, progress=False)
        sample = "FROM train LIMIT 20_000"
        models = {name: wh.train(sample, "y", name, **each) for name, each in _MODELS.items()}
        with postgres_server() as server, psycopg.connect(server.url, autocommit=True) as client:
            _race(runners.Postgres(client), con, models, rows, repeats)
        with spark_cluster() as session:
            _race(runners.Spark(session, Path(folder)), con, models, rows, repeats)


def _race(engine, con, models, rows, repeats):
    engine.copy(con, "train")

    def total(name, column, query):
        statement = f"SELECT sum({column}) FROM ({query}) AS scored"
        return Contender(name, lambda: engine.run(statement), lambda got: f"sum {got[1][0][0]:.6f}")

    contenders = [total("a plain scan", "x0", "SELECT * FROM train")]
    for name, model in models.items():
        contenders.append(total(name, "confidence", model.to_sql("train", engine.dialect)))
    race(f"Score {rows:,} rows in {engine.dialect}", contenders, repeats)


if __name__ == "__main__":
    import sys

    score(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, repeats=3)
