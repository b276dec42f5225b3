"""A threshold or a cost matrix is stored with the model and built into every form of its SQL."""

import numpy as np
import pytest

from tests.agreement import assert_agrees, refused

ALGORITHMS = ["cart", "c45", "naive_bayes"]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    "options", [{"threshold": 1 / 6}, {"costs": {True: {False: 5}}}, {"costs": [[0, 1], [5, 0]]}]
)
def test_a_miss_that_costs_five_false_alarms(retail, algorithm, options):
    retail.train("customers", "churned", algorithm, name="m", **options)
    model = retail.model("m")
    scored = assert_agrees(retail, model, "customers")
    clear = scored[abs(scored.probability_true - 1 / 6) > 1e-9]
    assert clear.prediction.equals(clear.probability_true > 1 / 6)
    assert (scored.prediction & (scored.confidence < 0.5)).any()
    assert model.training.confusion[True].sum() == scored.prediction.sum()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_costs_pick_the_cheapest_of_many_classes(retail, algorithm):
    costs = np.array([[0, 4.1, 1], [1.3, 0, 1], [1, 2.7, 0]])
    scored = assert_agrees(
        retail, retail.train("customers", "plan", algorithm, costs=costs), "customers"
    )
    cheapest = (scored.filter(like="probability").to_numpy() @ costs).argmin(axis=1)
    assert list(scored.prediction) == list(np.array(["family", "monthly", "yearly"])[cheapest])


def test_a_probability_at_the_threshold_is_flagged(wh):
    source = "SELECT i % 2 AS x, x = 1 AND i % 8 = 1 AS y FROM range(800) r(i)"
    assert list(wh.train(source, "y", threshold=0.25).rules().prediction) == [False, True]


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("plan", {"threshold": 0.3}, "positive="),
        ("spend", {"threshold": 0.3}, "needs classes"),
        ("churned", {"threshold": 0.3, "costs": [[0, 1], [1, 0]]}, "not both"),
        ("churned", {"costs": [[0, 1]]}, "2 rows of 2"),
        ("churned", {"costs": {"maybe": {True: 1}}}, "not a class"),
    ],
)
def test_a_decision_rule_that_does_not_fit_is_refused(retail, target, options, message):
    with refused(retail, message):
        retail.train("customers", target, **options)
