"""One tree of depth 8: training, and scoring into a table."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

import sqlminer
from benchmarks.peers import ONE_TREE, export, fit_lightgbm, our_quality, peer_quality
from benchmarks.tables import orders
from benchmarks.timing import Contender, race


def train(rows, repeats, macro="orders", target="y"):
    with orders(rows, macro) as con:
        wh = sqlminer.connect(con, progress=False)

        def ours(name, **options):
            return Contender(
                name, lambda: wh.train("train", target, max_depth=8, **options), our_quality
            )

        def peer(name, query):
            return Contender(
                name,
                lambda: fit_lightgbm(con, query, target, ONE_TREE, 1),
                lambda booster: peer_quality(con, target, booster.predict),
            )

        notes = " ".join(wh.train("train", target, max_depth=8).notes)
        sampled = int(re.search(r"sample of ([\d,]+)", notes)[1].replace(",", ""))
        contenders = [
            ours("sqlminer"),
            peer("export + LightGBM", "FROM train"),
            peer(
                f"export + LightGBM on a sample of {sampled:,}",
                f"FROM train USING SAMPLE {100 * sampled / rows}% (bernoulli, 1)",
            ),
            ours('sqlminer, sample="all"', sample="all"),
        ]
        race(f"Train a tree of depth 8 on {rows:,} rows of {macro}", contenders, repeats)


def regression(rows, repeats):
    train(rows, repeats, "order_amounts", "amount")


def score(rows, repeats):
    with orders(rows) as con, TemporaryDirectory() as folder:
        con.execute(f"ATTACH '{Path(folder, 'scored.duckdb')}' AS scored")
        model = sqlminer.connect(con, progress=False).train("train", "y", max_depth=8)
        booster = fit_lightgbm(con, "FROM test", "y", ONE_TREE, 1)

        def peer(keep):
            frame = export(con, "FROM train")
            share = booster.predict(frame.drop(columns="y"))
            outputs = (frame if keep is None else frame[keep]).assign(
                prediction=(share > 0.5).astype(np.int32),
                confidence=np.maximum(share, 1 - share),
                probability_0=1 - share,
                probability_1=share,
            )
            con.register("outputs", pa.Table.from_pandas(outputs))
            con.execute("CREATE OR REPLACE TABLE scored.theirs AS FROM outputs").fetchall()
            con.unregister("outputs")

        for what, keep in (("every source column", None), ("one key column", ["x10"])):
            contenders = [
                Contender(
                    "sqlminer", lambda keep=keep: model.score("train", "scored.ours", keep=keep)
                ),
                Contender("export + LightGBM predict + write back", lambda keep=keep: peer(keep)),
            ]
            race(f"Score {rows:,} rows into a table with {what}", contenders, repeats)


def memory(rows, repeats):
    with orders(rows) as con:
        con.execute("SET memory_limit = '2GB'")
        trace = []
        wh = sqlminer.connect(con, trace=trace.append, progress=False)

        def run():
            trace.clear()
            return wh.train("train", "y", max_depth=8)

        def quality(model):
            return f"{sum(statement.values for statement in trace):,} values fetched, {our_quality(model)}"

        race(f"Train on {rows:,} rows in 2 GB", [Contender("sqlminer", run, quality)], repeats)
