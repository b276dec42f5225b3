"""For each feature of the survey, the quickest usual way to do it after an export."""

import lightgbm
import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier

from benchmarks.numeric import Encoded
from benchmarks.peers import ONE_TREE, export
from benchmarks.shapes import test_rows

FOREST = {
    "boosting": "rf",
    "max_depth": 10,
    "num_leaves": 1024,
    "bagging_fraction": 0.632,
    "bagging_freq": 1,
    "feature_fraction_bynode": 0.3,
}
_TEST = test_rows("cart")
# LightGBM is far quicker than scikit-learn's own bagging and AdaBoost, so it stands in for them.
_BOOSTERS = {
    "cart": (ONE_TREE, 1),
    "bagging": (FOREST | {"feature_fraction_bynode": 1}, 25),
    "random_forest": (FOREST, 50),
    "adaboost": ({"max_depth": 3, "learning_rate": 0.5}, 50),
    "gbdt": ({}, 100),
}


def job(con, feature):
    """What to time, and for a learner a function that gives its test AUC afterwards."""
    if feature == "evaluate_bayes":
        tested = _bayes(con, _TEST)
        return lambda: _figures(*tested("FROM train")), None
    if feature in _USES:
        booster = _boost(*_labelled(con, "FROM test"), ONE_TREE, 1)
        return lambda: _USES[feature](con, booster), None
    fitted = []

    def quality():
        labels, shares = fitted[0]()
        return _auc(labels, shares)

    return lambda: fitted.append(_fit(con, feature)), quality


def _fit(con, feature):
    """Returns a function that gives the test labels and their probabilities."""
    if feature in _BOOSTERS:
        booster = _boost(*_labelled(con, "FROM train"), *_BOOSTERS[feature])
        return lambda: (lambda rows, labels: (labels, booster.predict(rows)))(
            *_labelled(con, _TEST)
        )
    if feature == "naive_bayes":
        return _bayes(con, "FROM train")
    known = "FROM train USING SAMPLE 200000" if feature == "knn" else "FROM train"
    encoded = Encoded(con, known, "y", dense=feature == "knn")
    estimator = {
        "logistic_regression": LogisticRegression(),
        "mlp": MLPClassifier(max_iter=1),
        "knn": KNeighborsClassifier(25),
    }[feature].fit(encoded.matrix, encoded.labels)

    def tested():
        matrix, labels = encoded.of(test_rows(feature))
        return np.searchsorted(estimator.classes_, labels), estimator.predict_proba(matrix)

    return tested


def _labelled(con, query):
    frame = export(con, query)
    labels = frame.pop("y")
    if isinstance(labels.dtype, pd.CategoricalDtype):
        labels = labels.cat.reorder_categories(sorted(labels.cat.categories)).cat.codes
    return frame, labels.to_numpy()


def _boost(frame, labels, parameters, rounds):
    classes = int(labels.max()) + 1
    task = (
        {"objective": "binary"}
        if classes <= 2
        else {"objective": "multiclass", "num_class": classes}
    )
    return lightgbm.train(
        task | {"verbose": -1} | parameters, lightgbm.Dataset(frame, labels), rounds
    )


def _bayes(con, known):
    frame, labels = _labelled(con, known)
    text = frame.select_dtypes("category")
    means = frame.drop(columns=text.columns).mean()

    def parts(rows):
        codes = [rows[n].cat.set_categories(text[n].cat.categories).cat.codes.clip(0) for n in text]
        return [
            rows[means.index].fillna(means).to_numpy(float),
            *([np.column_stack(codes)] if codes else []),
        ]

    models = [
        kind().fit(part, labels)
        for kind, part in zip((GaussianNB, CategoricalNB), parts(frame), strict=False)
    ]

    def tested(query=_TEST):
        rows, truth = _labelled(con, query)
        joint = sum(m.predict_joint_log_proba(p) for m, p in zip(models, parts(rows), strict=True))
        return truth, softmax(joint - (len(models) - 1) * np.log(models[0].class_prior_), axis=1)

    return tested


def _auc(labels, shares):
    if shares.ndim == 1 or shares.shape[1] == 2:
        return metrics.roc_auc_score(labels, shares if shares.ndim == 1 else shares[:, 1])
    return np.mean([metrics.roc_auc_score(labels == k, shares[:, k]) for k in np.unique(labels)])


def _figures(labels, shares):
    shares = shares[:, 1] if shares.ndim == 2 and shares.shape[1] == 2 else shares
    predicted = shares > 0.5 if shares.ndim == 1 else shares.argmax(axis=1)
    return (
        _auc(labels, shares),
        metrics.confusion_matrix(labels, predicted),
        metrics.log_loss(labels, shares),
    )


def _evaluate(con, booster):
    frame, labels = _labelled(con, "FROM train")
    return _figures(labels, booster.predict(frame))


def _score(con, booster, explain=False):
    frame, _ = _labelled(con, "FROM train")
    outputs = pd.DataFrame(booster.predict(frame)).add_prefix("p").assign(x10=frame.x10)
    outputs["prediction"] = outputs.p0 > 0.5
    if explain:
        outputs["leaf"] = booster.predict(frame, pred_leaf=True)[:, 0]
    con.register("outputs", outputs)
    con.execute("CREATE TABLE scores AS FROM outputs").fetchall()


def _drift(con, booster):
    frame, labels = _labelled(con, "FROM train")
    shares, counts = booster.predict(frame), []
    for _, values in frame.items():
        if isinstance(values.dtype, pd.CategoricalDtype):
            counts.append(np.bincount(values.cat.codes))
        else:
            edges = np.nanquantile(values[:10_000], np.linspace(0.1, 0.9, 9))
            counts.append(np.bincount(np.searchsorted(edges, values)))
    return counts, _auc(labels, shares)


def _cross_validate(con, _):
    frame, labels = _labelled(con, "FROM train")
    for known, asked in StratifiedKFold(3, shuffle=True).split(labels, labels):
        booster = _boost(frame.iloc[known], labels[known], ONE_TREE, 1)
        _figures(labels[asked], booster.predict(frame.iloc[asked]))


_USES = {
    "evaluate": _evaluate,
    "score": _score,
    "explain": lambda con, booster: _score(con, booster, explain=True),
    "drift": _drift,
    "cross_validate": _cross_validate,
}
