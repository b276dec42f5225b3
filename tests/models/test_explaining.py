import numpy as np
import pandas as pd
import pytest

from tests.agreement import refused

OPTIONS = {
    "gbdt": {"trees": 5},
    "adaboost": {"trees": 5},
    "random_forest": {"trees": 4},
    "naive_bayes": {},
}


@pytest.mark.parametrize("algorithm", OPTIONS)
@pytest.mark.parametrize("positive", [True, False])
def test_contributions_add_up_to_the_positive_classs_score(retail, algorithm, positive):
    model = retail.train("customers", "churned", algorithm, positive=positive, **OPTIONS[algorithm])
    rows = model.explain("FROM customers LIMIT 300")
    parts = rows.filter(like="contribution_")
    np.testing.assert_allclose(rows.base + parts.sum(axis=1), rows.score, atol=1e-9)
    share = rows.score if algorithm == "random_forest" else 1 / (1 + np.exp(-rows.score))
    np.testing.assert_allclose(share, rows[f"probability_{str(positive).lower()}"], atol=1e-9)
    support = parts.mul(np.where(rows.prediction == positive, 1, -1), axis=0)
    strongest = (
        support.idxmax(axis=1).str.removeprefix("contribution_").where(support.max(axis=1) > 0)
    )
    assert list(rows.reason_1.fillna("")) == list(strongest.fillna(""))


@pytest.mark.parametrize("algorithm", ["gbdt", "random_forest"])
def test_contributions_add_up_to_a_predicted_number(retail, algorithm):
    rows = retail.train("customers", "spend", algorithm, **OPTIONS[algorithm]).explain("customers")
    np.testing.assert_allclose(rows.score, rows.prediction, rtol=1e-9)
    assert rows.reason_1.mode().item() == "purchases"


@pytest.mark.parametrize("algorithm", ["random_forest", "naive_bayes"])
def test_with_many_classes_the_predicted_one_is_explained(retail, algorithm):
    rows = retail.train("customers", "plan", algorithm, **OPTIONS[algorithm]).explain("customers")
    expected = rows.confidence
    if algorithm == "naive_bayes":
        logs = np.log(rows.filter(like="probability_"))
        expected = logs.max(axis=1) - (logs.sum(axis=1) - logs.max(axis=1)) / 2
    np.testing.assert_allclose(rows.score, expected, atol=1e-9)


def test_a_tree_gives_the_rule_that_fired(retail):
    model = retail.train("customers", "churned", max_depth=2)
    rows = model.explain("customers")
    assert list(rows.rule) == list(model.rules().set_index("rule_id").rule[rows.rule_id])


def test_reasons_are_columns_of_a_view(retail):
    model = retail.train("customers", "churned", "gbdt", trees=3)
    model.create_view("customers", "why", keep="customer_id", explain=True)
    viewed = retail.connection.execute("FROM why").df()
    pd.testing.assert_frame_equal(viewed, model.explain("customers", keep="customer_id"))
    assert list(viewed)[-3:] == ["reason_1", "reason_2", "reason_3"]
    with refused(retail, "'score'.*prefix="):
        model.explain("SELECT *, 1 AS score FROM customers")
