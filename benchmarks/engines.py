"""One tree of depth 8 inside PostgreSQL and Spark, and what training costs each engine."""

import os
import re
import socket
import struct
import sys

import lightgbm
from sklearn.metrics import roc_auc_score

import sqlminer
from benchmarks.peers import ONE_TREE, our_quality
from benchmarks.servers import orders_in_postgres, orders_in_spark
from benchmarks.timing import Contender, race

_NUMBERS, _TEXTS = [f"x{i}" for i in range(14)], [f"c{i}" for i in range(6)]
_COSTED = {
    "cart": {"max_depth": 8},
    "naive_bayes": {},
    "random_forest": {},
    "gbdt": {},
    "logistic_regression": {},
}


def postgres(rows, repeats):
    from adbc_driver_postgresql import dbapi

    with orders_in_postgres(rows) as url, sqlminer.connect(url, progress=False) as wh:

        def copied_out(table):
            """ADBC reads a binary COPY straight into Arrow."""
            with dbapi.connect(url) as con, con.cursor() as cursor:
                cursor.execute(f"SELECT * FROM {table}")
                rows = cursor.fetch_arrow_table()
            frame = rows.to_pandas(strings_to_categorical=True, split_blocks=True)
            return frame, frame.pop("y")

        def fit():
            settings = {"objective": "binary", "verbose": -1, **ONE_TREE}
            return lightgbm.train(settings, lightgbm.Dataset(*copied_out("train")), 1)

        def quality(booster):
            frame, labels = copied_out("test")
            return f"AUC {roc_auc_score(labels, booster.predict(frame)):.4f}"

        wh.connection.execute("SELECT count(*) FROM train")  # neither side pays for a cold disk
        contenders = [_ours(wh), Contender("binary COPY out + LightGBM", fit, quality)]
        race(f"Train a tree of depth 8 on {rows:,} rows in PostgreSQL", contenders, repeats)


def spark(rows, repeats):
    from pyspark.ml import Pipeline, classification, feature, functions

    indexed = [name + "_index" for name in _TEXTS]
    with orders_in_spark(rows) as session:

        def filled(table):
            """MLlib takes no NULL. A value below all others costs no pass, and can be split off."""
            return session.table(table).fillna(-1e9, _NUMBERS)

        def fit():
            steps = [
                feature.StringIndexer(inputCols=_TEXTS, outputCols=indexed, handleInvalid="keep"),
                feature.VectorAssembler(inputCols=_NUMBERS + indexed, outputCol="features"),
                classification.DecisionTreeClassifier(labelCol="y", maxDepth=8, maxBins=64),
            ]
            return Pipeline(stages=steps).fit(filled("train"))

        def quality(pipeline):
            share = functions.vector_to_array("probability")[1].alias("share")
            found = pipeline.transform(filled("test")).select("y", share).toArrow()
            return f"AUC {roc_auc_score(found['y'], found['share']):.4f}"

        wh = sqlminer.connect(session, progress=False)
        contenders = [_ours(wh), Contender("MLlib, with indexing", fit, quality)]
        race(f"Train a tree of depth 8 on {rows:,} rows in Spark", contenders, repeats)


def postgres_costs(rows, repeats):
    with orders_in_postgres(rows) as url:
        print_costs(url, f"{rows:,} rows in PostgreSQL")


def spark_costs(rows, repeats):
    with orders_in_spark(rows) as session:
        print_costs(session, f"{rows:,} rows in Spark")


def print_costs(database, title):
    """Counts, which do not depend on the machine."""
    print(f"\nTraining on {title}: statements, scans of the source, values and bytes fetched")
    trace = []
    with sqlminer.connect(database, trace=trace.append, progress=False) as wh:
        for algorithm, options in _COSTED.items():
            trace.clear()
            before = _bytes_received(wh)
            wh.train("train", "y", algorithm, **options)
            scans, values = sum(map(_scans, trace)), sum(each.values for each in trace)
            received = "" if before is None else f"{_bytes_received(wh) - before:14,}"
            print(f"  {algorithm:<22}{len(trace):6}{scans:4}{values:12,}{received}", flush=True)


def _bytes_received(wh):
    """Linux's count for the connection to PostgreSQL: tcpi_bytes_received."""
    if wh.dialect != "postgres" or sys.platform != "linux":
        return None
    with socket.socket(fileno=os.dup(wh.connection.fileno())) as connection:
        counters = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 136)
    return struct.unpack_from("Q", counters, 128)[0]


def _scans(statement):
    """How often it names the source, unless it only describes it or stops after the first rows."""
    is_brief = re.search(r"^(DESCRIBE|EXPLAIN)|(LIMIT 0|AS first_rows?)$", statement.sql)
    return 0 if is_brief else len(re.findall(r'FROM ["`]train["`]', statement.sql))


def _ours(wh):
    return Contender("sqlminer", lambda: wh.train("train", "y", max_depth=8), our_quality)
