"""The other way to do the job: export through Arrow, with text as categories, then fit."""

import lightgbm
import numpy as np
import pyarrow as pa
from sklearn.metrics import roc_auc_score

ONE_TREE = {"max_depth": 8, "num_leaves": 256, "learning_rate": 1}


def export(con, query):
    table = con.sql(query).to_arrow_table()
    return table.to_pandas(strings_to_categorical=True, split_blocks=True)


def fit_lightgbm(con, query, target, parameters, rounds):
    frame = export(con, query)
    labels = frame.pop(target)
    objective = "binary" if target == "y" else "regression"
    settings = {"objective": objective, "verbose": -1, **parameters}
    return lightgbm.train(settings, lightgbm.Dataset(frame, labels), rounds)


def score_outside(con, booster, keep):
    """Export, predict, and write back the kept columns and the outputs."""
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


def peer_quality(con, target, predict):
    frame = export(con, "FROM test")
    labels = frame.pop(target)
    predicted = predict(frame)
    if target == "y":
        return f"AUC {roc_auc_score(labels, predicted):.4f}"
    return f"RMSE {np.sqrt(np.mean((labels - predicted) ** 2)):.3f}"


def our_quality(model):
    quality = model.evaluate("test")
    return f"AUC {quality.auc:.4f}" if model.classes else f"RMSE {quality.rmse:.3f}"
