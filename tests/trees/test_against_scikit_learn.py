"""scikit-learn's CART is an independent implementation of the same growth and pruning."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


@pytest.fixture
def table():
    rng = np.random.default_rng(5)
    frame = pd.DataFrame(rng.normal(size=(900, 4)).astype("float32"), columns=list("abcd"))
    signal = frame.a * frame.b + np.sin(3 * frame.c) + rng.normal(size=900) / 2
    return frame.assign(
        amount=signal, grade=np.digitize(signal, [-0.5, 0.6]), w=rng.uniform(0.1, 3, 900)
    )


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"max_depth": 4}, {"max_depth": 4}),
        ({"max_leaves": 12}, {"max_leaf_nodes": 12}),
        ({"min_leaf_rows": 40}, {"min_samples_leaf": 40}),
        ({"min_split_rows": 150}, {"min_samples_split": 150}),
        (
            {"max_depth": 3, "class_weight": {0: 5}},
            {"max_depth": 3, "class_weight": {0: 5, 1: 1, 2: 1}},
        ),
    ],
)
def test_weighted_classification_trees_match(wh, table, criterion, ours, theirs):
    model = wh.train(
        table,
        "grade",
        exclude="amount",
        weight="w",
        exact=True,
        prune="none",
        criterion=criterion,
        **ours,
    )
    features = table[list("abcd")]
    oracle = DecisionTreeClassifier(criterion=criterion, random_state=0, **theirs)
    oracle.fit(features, table.grade, sample_weight=table.w)
    shares = model.predict(table).filter(like="probability")
    np.testing.assert_allclose(shares, oracle.predict_proba(features), atol=1e-9)


def test_regression_tree_its_path_and_importance_match(wh, table):
    options = {
        "features": list("abcd"),
        "weight": "w",
        "exact": True,
        "max_depth": 5,
        "min_leaf_rows": 10,
    }
    features, fit = table[list("abcd")], {"sample_weight": table.w}
    oracle = DecisionTreeRegressor(max_depth=5, min_samples_leaf=10, ccp_alpha=0.01, random_state=0)
    oracle.fit(features, table.amount, **fit)
    model = wh.train(table, "amount", alpha=0.01, **options)
    np.testing.assert_allclose(model.predict(table).prediction, oracle.predict(features), atol=1e-9)
    importance = model.importance().set_index("feature").importance[list("abcd")]
    np.testing.assert_allclose(importance, oracle.feature_importances_, atol=1e-9)
    path = oracle.cost_complexity_pruning_path(features, table.amount, **fit)
    np.testing.assert_allclose(model.pruning_path().alpha, path.ccp_alphas, atol=1e-9)
    np.testing.assert_allclose(model.pruning_path().training_loss, path.impurities, atol=1e-9)


def test_missing_values_take_the_same_learned_side(wh, table):
    table.loc[(table.amount + table.w > 2.5), "a"] = np.nan
    table.loc[(table.amount + table.w < 0.5), "c"] = np.nan
    features = table[list("abcd")]
    model = wh.train(table, "grade", features=list("abcd"), exact=True, prune="none", max_leaves=9)
    oracle = DecisionTreeClassifier(max_leaf_nodes=9, random_state=0).fit(features, table.grade)
    shares = model.predict(table).filter(like="probability")
    np.testing.assert_allclose(shares, oracle.predict_proba(features), atol=1e-9)
