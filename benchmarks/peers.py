"""The other way to do the job: export through Arrow, with text as categories, then fit."""

import lightgbm
import numpy as np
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
