"""Linear models, the network and nearest neighbours, beside export and scikit-learn."""

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier

import sqlminer
from benchmarks.peers import export
from benchmarks.tables import orders
from benchmarks.timing import Contender, race

_MOST_DENSE_ROWS = 5_000_000  # more do not fit in memory
_MOST_EPOCHS = 30
_MOST_CATEGORIES = 255


class Encoded:
    """The encoding that sqlminer uses, written for speed: ColumnTransformer takes far longer."""

    def __init__(self, con, query, target, dense=True):
        self._con, self._target, self._dense = con, target, dense
        frame = export(con, query)
        self.labels = frame.pop(target).to_numpy()
        self._categories = {
            name: frame[name].value_counts().index[:_MOST_CATEGORIES].astype(str)
            for name in frame.select_dtypes("category")
        }
        head = frame.drop(columns=list(self._categories)).head(200_000)
        self._scales = {n: (head[n].mean(), head[n].std(ddof=0)) for n in head}
        self._flagged = [n for n in head if head[n].isna().any()]
        self.matrix = self._encode(frame)

    def of(self, query):
        frame = export(self._con, query)
        labels = frame.pop(self._target).to_numpy()
        return self._encode(frame), labels

    def _encode(self, frame):
        columns = [
            np.nan_to_num((frame[name].to_numpy(np.float32) - np.float32(mean)) / np.float32(scale))
            for name, (mean, scale) in self._scales.items()
        ] + [frame[name].isna().to_numpy(np.float32) for name in self._flagged]
        slots, width = [], len(columns)
        for name, categories in self._categories.items():
            codes = frame[name].cat.set_categories(categories).cat.codes.to_numpy(np.int32)
            slots.append(codes + (width + 1))  # all other values have the code -1
            width += len(categories) + 1
        rows = len(frame)
        places = np.column_stack(
            [*(np.full(rows, i, np.int32) for i in range(len(columns))), *slots]
        )
        values = np.column_stack(columns + [np.ones(rows, np.float32)] * len(slots))
        starts = np.arange(rows + 1, dtype=np.int32) * places.shape[1]
        matrix = sparse.csr_array((values.ravel(), places.ravel(), starts), shape=(rows, width))
        return matrix.toarray() if self._dense else matrix


def _peer(con, name, target, estimator, dense):
    def run():
        encoded = Encoded(con, "FROM train", target, dense)
        estimator.fit(encoded.matrix, encoded.labels)
        del encoded.matrix
        return encoded

    def quality(encoded):
        matrix, labels = encoded.of("FROM test")
        if target == "y":
            return f"log loss {log_loss(labels, estimator.predict_proba(matrix)):.5f}"
        return f"RMSE {np.sqrt(np.mean((labels - estimator.predict(matrix)) ** 2)):.4f}"

    return Contender("export + " + name, run, quality)


def logistic(rows, repeats):
    with orders(rows) as con:
        wh = sqlminer.connect(con, progress=False)
        newton = LogisticRegression(solver="newton-cholesky")
        contenders = [
            Contender(
                "sqlminer",
                lambda: wh.train("train", "y", "logistic_regression"),
                lambda model: f"log loss {model.evaluate('test').log_loss:.5f}",
            ),
            _peer(con, "L-BFGS, sparse", "y", LogisticRegression(), dense=False),
        ]
        if rows <= _MOST_DENSE_ROWS:
            contenders.append(_peer(con, "Newton, dense", "y", newton, dense=True))
        race(f"Train logistic regression on {rows:,} rows", contenders, repeats)


def linear(rows, repeats):
    with orders(rows, "order_amounts") as con:
        wh = sqlminer.connect(con, progress=False)
        contenders = [
            Contender(
                "sqlminer",
                lambda: wh.train("train", "amount", "linear_regression"),
                lambda model: f"RMSE {model.evaluate('test').rmse:.4f}",
            ),
            _peer(con, "conjugate gradients, sparse", "amount", Ridge(), dense=False),
        ]
        if rows <= _MOST_DENSE_ROWS:
            contenders.append(
                _peer(con, "Cholesky, dense", "amount", Ridge(copy_X=False), dense=True)
            )
        race(f"Train linear regression on {rows:,} rows", contenders, repeats)


def network(rows, repeats):
    """The peer runs the fewest whole epochs that reach our AUC, less 0.001."""
    with orders(rows) as con:
        wh = sqlminer.connect(con, progress=False)
        goal = wh.train("train", "y", "mlp").evaluate("test").auc - 0.001

        def epochs_of(count):
            encoded, peer = Encoded(con, "FROM train", "y"), MLPClassifier(random_state=0)
            for _ in range(count):
                yield encoded, peer.partial_fit(encoded.matrix, encoded.labels, classes=[0, 1])

        def auc_of(fitted):
            matrix, labels = fitted[0].of("FROM test")
            return roc_auc_score(labels, fitted[1].predict_proba(matrix)[:, 1])

        reached = (
            n for n, fitted in enumerate(epochs_of(_MOST_EPOCHS), 1) if auc_of(fitted) >= goal
        )
        epochs = next(reached, _MOST_EPOCHS)
        contenders = [
            Contender(
                "sqlminer",
                lambda: wh.train("train", "y", "mlp"),
                lambda model: f"AUC {model.evaluate('test').auc:.4f}",
            ),
            Contender(
                f"export + MLPClassifier, epochs: {epochs}",
                lambda: list(epochs_of(epochs))[-1],
                lambda fitted: f"AUC {auc_of(fitted):.4f}",
            ),
        ]
        race(f"Train mlp on {rows:,} rows", contenders, repeats)


def neighbours(rows, repeats):
    """A tenth of the rows are the reference, and a hundredth are scored."""
    known, asked = f"FROM train LIMIT {rows // 10}", f"FROM test LIMIT {rows // 100}"
    with orders(rows) as con:
        wh = sqlminer.connect(con, progress=False)

        def ours():
            model = wh.train(f"SELECT * {known}", "y", "knn", k=5, sample="all")
            scored = model.predict(f"SELECT * {asked}", keep="y")
            return scored.prediction, scored.y

        def theirs():
            encoded = Encoded(con, known, "y")
            matrix, labels = encoded.of(asked)
            peer = KNeighborsClassifier(5, n_jobs=-1).fit(encoded.matrix, encoded.labels)
            return peer.predict(matrix), labels

        def accuracy(pair):
            return f"accuracy {np.mean(pair[0] == pair[1]):.4f}"

        contenders = [
            Contender("sqlminer", ours, accuracy),
            Contender("export + KNeighborsClassifier", theirs, accuracy),
        ]
        race(f"Score {rows // 100:,} rows against {rows // 10:,}", contenders, repeats)
