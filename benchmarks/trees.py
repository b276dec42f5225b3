"""One tree of depth 8: training, and scoring into a table."""

import sqlminer
from benchmarks.peers import (
    ONE_TREE,
    fit_lightgbm,
    lightgbm_contenders,
    our_quality,
    score_outside,
)
from benchmarks.tables import orders, scores_database
from benchmarks.timing import Contender, race


def train(rows, repeats, macro="orders", target="y"):
    with orders(rows, macro) as con:
        wh = sqlminer.connect(con, progress=False)

        def ours(name, **options):
            return Contender(
                name, lambda: wh.train("train", target, max_depth=8, **options), our_quality
            )

        peers = lightgbm_contenders(con, rows, wh.train("train", target, max_depth=8), ONE_TREE, 1)
        contenders = [ours("sqlminer"), *peers, ours('sqlminer, sample="all"', sample="all")]
        race(f"Train a tree of depth 8 on {rows:,} rows of {macro}", contenders, repeats)


def regression(rows, repeats):
    train(rows, repeats, "order_amounts", "amount")


def score(rows, repeats):
    with orders(rows) as con, scores_database(con):
        model = sqlminer.connect(con, progress=False).train("train", "y", max_depth=8)
        booster = fit_lightgbm(con, "FROM test", "y", ONE_TREE, 1)

        for what, keep in (("every source column", None), ("one key column", ["x10"])):
            contenders = [
                Contender(
                    "sqlminer", lambda keep=keep: model.score("train", "scored.ours", keep=keep)
                ),
                Contender(
                    "export + LightGBM predict + write back",
                    lambda keep=keep: score_outside(con, booster, keep),
                ),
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
