"""Scoring with the default boosted model into a table."""

from importlib.util import find_spec

import sqlminer
from benchmarks.peers import export, fit_lightgbm, score_outside
from benchmarks.tables import orders, scores_database
from benchmarks.timing import Contender, race


def score(rows, repeats):
    with orders(rows) as con, scores_database(con):
        wh = sqlminer.connect(con, progress=False)
        model = wh.train("train", "y", "gbdt")
        booster = fit_lightgbm(con, "FROM test", "y", {}, 100)
        contenders = [
            Contender(
                "sqlminer",
                lambda: model.score("train", "scored.ours", keep="x10"),
                lambda _: f"{model.size:,} leaves",
            ),
            Contender(
                "export + LightGBM predict + write back",
                lambda: score_outside(con, booster, ["x10"]),
            ),
        ]
        if find_spec("orbital"):
            query, leaves = orbital_sql(con)
            statement = f"CREATE OR REPLACE TABLE scored.orbital AS {query}"
            contenders.append(
                Contender(
                    "orbital's SQL",
                    lambda: con.execute(statement).fetchall(),
                    lambda _: f"{leaves:,} leaves",
                )
            )
        race(f"Score {rows:,} rows with boosted trees into a table", contenders, repeats)


def orbital_sql(con):
    """For 100 trees of depth 5 on the numeric columns, which is orbital's easiest case."""
    import orbital
    from sklearn.ensemble import GradientBoostingClassifier
    from sklearn.pipeline import Pipeline

    frame = export(con, "FROM test LIMIT 20000")
    numbers = frame.filter(regex=r"^x\d").fillna(0).astype(float)
    booster = GradientBoostingClassifier(max_depth=5, max_leaf_nodes=31, max_features=4)
    pipeline = Pipeline([("trees", booster)]).fit(numbers, frame.y)
    parsed = orbital.parse_pipeline(
        pipeline, features=dict.fromkeys(numbers, orbital.types.DoubleColumnType())
    )
    leaves = sum(tree.get_n_leaves() for tree in booster.estimators_[:, 0])
    return orbital.export_sql("train", parsed, dialect="duckdb"), leaves
