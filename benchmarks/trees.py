"""One tree of depth 8: scoring into a table, and training in little memory."""

import sqlminer
from benchmarks.peers import (
    ONE_TREE,
    fit_lightgbm,
    our_quality,
    score_outside,
)
from benchmarks.tables import orders, scores_database
from benchmarks.timing import Contender, race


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
