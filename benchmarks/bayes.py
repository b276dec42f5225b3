"""Naive Bayes: training, and fitting ten folds."""

import numpy as np
from scipy.special import softmax
from sklearn.naive_bayes import CategoricalNB, GaussianNB

import sqlminer
from benchmarks.peers import export, our_quality, peer_quality
from benchmarks.tables import orders
from benchmarks.timing import Contender, race


def fit_scikit_learn(con):
    frame = export(con, "FROM train")
    labels = frame.pop("y").to_numpy()
    text = frame.select_dtypes("category")
    means = frame.drop(columns=text.columns).mean()

    def arrays(rows):
        codes = [
            rows[name].cat.set_categories(text[name].cat.categories).cat.codes for name in text
        ]
        return rows[means.index].fillna(means).to_numpy(float), np.column_stack(codes)

    numbers, codes = arrays(frame)
    gaussian, categorical = GaussianNB().fit(numbers, labels), CategoricalNB().fit(codes, labels)

    def predict(rows):
        numbers, codes = arrays(rows)
        joint = gaussian.predict_joint_log_proba(numbers) + categorical.predict_joint_log_proba(
            codes
        )
        return softmax(joint - categorical.class_log_prior_, axis=1)[:, 1]

    return predict


def train(rows, repeats):
    with orders(rows) as con:
        wh = sqlminer.connect(con, progress=False)
        contenders = [
            Contender("sqlminer", lambda: wh.train("train", "y", "naive_bayes"), our_quality),
            Contender(
                "export + scikit-learn",
                lambda: fit_scikit_learn(con),
                lambda predict: peer_quality(con, "y", predict),
            ),
        ]
        race(f"Train naive Bayes on {rows:,} rows", contenders, repeats)


def folds(rows, repeats):
    with orders(rows) as con:
        wh = sqlminer.connect(con, progress=False)
        contenders = [
            Contender("sqlminer, one training", lambda: wh.train("train", "y", "naive_bayes")),
            Contender(
                "sqlminer, 10 folds fitted, scored and measured",
                lambda: wh.cross_validate("train", "y", "naive_bayes"),
                lambda result: f"AUC {result.auc:.4f}, fitting took {result.seconds:.2f} s",
            ),
        ]
        race(f"Cross-validate naive Bayes on {rows:,} rows", contenders, repeats)
