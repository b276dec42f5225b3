"""Trains one default learner and its peer on one table, and measures both on its test rows."""

import gc
import time
import warnings
from dataclasses import dataclass

import lightgbm
import numpy as np
import pandas as pd
from sklearn import ensemble, metrics

import sqlminer
from benchmarks.peers import ONE_TREE, export

OPTIONS = {"cart": {"max_depth": 8}}
# The most that a learner may be behind its peer: in AUC, in accuracy, and as a share of the RMSE.
TOLERANCES = {
    "gbdt": {"AUC": 0.002, "Accuracy": 0.003, "RMSE": 0.01},
    "auto": {"AUC": 0.002, "Accuracy": 0.003, "RMSE": 0.01},
    "cart": {"AUC": 0.004, "Accuracy": 0.004, "RMSE": 0.01},
    "random_forest": {"AUC": 0.005, "Accuracy": 0.005, "RMSE": 0.03},
}


@dataclass(frozen=True)
class Result:
    metric: str
    quality: float
    loss: float
    """Log loss or RMSE."""
    accuracy: float | None
    seconds: float
    cpu_seconds: float
    leaves: int
    statements: int | None = None


def is_level(algorithm, ours, theirs):
    tolerance = TOLERANCES[algorithm][ours.metric]
    if ours.metric == "RMSE":
        return ours.quality <= theirs.quality * (1 + tolerance)
    return ours.quality >= theirs.quality - tolerance


def run_ours(table, algorithm, source="train"):
    trace = []
    wh = sqlminer.connect(table.connection, progress=False, trace=lambda _: trace.append(None))
    task = "regression" if table.is_regression else "classification"
    with warnings.catch_warnings(action="ignore", category=sqlminer.SqlminerWarning):
        model, *times = _timed(
            lambda: wh.train(
                source, table.target, algorithm, task=task, **OPTIONS.get(algorithm, {})
            )
        )
    sizes = model.size, len(trace)
    found = model.evaluate("test")
    if table.is_regression:
        return Result("RMSE", found.rmse, found.rmse, None, *times, *sizes)
    metric = ("AUC", found.auc) if len(model.classes) == 2 else ("Accuracy", found.accuracy)
    return Result(*metric, found.log_loss, found.accuracy, *times, *sizes)


def run_peer(table, algorithm, threads):
    """Its time includes the export."""
    fit = _fit_forest if algorithm == "random_forest" else _fit_lightgbm

    def train():
        frame = export(table.connection, "FROM train")
        labels = frame.pop(table.target)
        classes = None
        if not table.is_regression:
            labels, classes = pd.factorize(labels, sort=True)
        return *fit(frame, labels, classes, algorithm, threads), classes

    (predict, count_leaves, classes), *times = _timed(train)
    frame = export(table.connection, "FROM test")
    labels = frame.pop(table.target)
    predicted = predict(frame)
    if classes is None:
        rmse = metrics.root_mean_squared_error(labels, predicted)
        return Result("RMSE", rmse, rmse, None, *times, count_leaves())
    labels = pd.Index(list(classes)).get_indexer(labels.astype(object))
    shares = predicted if predicted.ndim == 2 else np.c_[1 - predicted, predicted]
    accuracy = np.mean(shares.argmax(axis=1) == labels)
    own = np.where(labels < 0, 0, shares[np.arange(len(labels)), labels])
    metric = "Accuracy", accuracy
    if len(classes) == 2:
        metric = "AUC", metrics.roc_auc_score(labels, shares[:, 1])
    return Result(*metric, -np.log(own.clip(1e-15)).mean(), accuracy, *times, count_leaves())


def _fit_lightgbm(frame, labels, classes, algorithm, threads):
    settings = {"objective": "regression", "verbose": -1, "num_threads": threads}
    if classes is not None:
        many = {"objective": "multiclass", "num_class": len(classes)}
        settings |= many if len(classes) > 2 else {"objective": "binary"}
    own, rounds = (ONE_TREE, 1) if algorithm == "cart" else ({}, 100)
    booster = lightgbm.train(settings | own, lightgbm.Dataset(frame, labels), rounds)
    return booster.predict, lambda: sum(t["num_leaves"] for t in booster.dump_model()["tree_info"])


def _fit_forest(frame, labels, classes, _, threads):
    """Categories are numbered in sorted order."""
    known = {c: sorted(frame[c].dropna().unique()) for c in frame.select_dtypes("category")}

    def numbered(rows):
        codes = {c: pd.Index(known[c]).get_indexer(rows[c].astype(object)) for c in known}
        return rows.assign(**codes).astype("float32")

    kind = ensemble.RandomForestRegressor if classes is None else ensemble.RandomForestClassifier
    forest = kind(n_jobs=threads, random_state=0).fit(numbered(frame), labels)
    predict = forest.predict if classes is None else forest.predict_proba
    return lambda rows: predict(numbered(rows)), lambda: sum(t.get_n_leaves() for t in forest)


def _timed(work):
    gc.collect()
    started, cpu = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - started, time.process_time() - cpu
