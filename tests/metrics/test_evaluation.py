import numpy as np
import pytest
from sklearn import metrics

from tests.agreement import refused


@pytest.mark.parametrize("target", ["churned", "plan"])
def test_class_figures_equal_scikit_learns(retail, target):
    model = retail.train("customers", target, holdout="age < 30", max_depth=4, prune="none")
    for quality, rows in (
        (model.evaluate(), "age < 30"),
        (model.training, "age >= 30 OR age IS NULL"),
    ):
        scored = model.predict(f"FROM customers WHERE {rows}")
        shares = scored.filter(like="probability").to_numpy()
        auc = metrics.roc_auc_score(
            scored[target], shares[:, 1] if target == "churned" else shares, multi_class="ovr"
        )
        assert quality.auc == pytest.approx(auc, abs=1e-9)
        assert quality.accuracy == pytest.approx((scored[target] == scored.prediction).mean())
        assert quality.baseline_accuracy == pytest.approx(
            scored[target].value_counts(normalize=True).max()
        )
        np.testing.assert_array_equal(
            quality.confusion, metrics.confusion_matrix(scored[target], scored.prediction)
        )


def test_rmse_stands_beside_that_of_the_training_mean(retail):
    model = retail.train("customers", "spend")
    scored = model.predict("customers")
    for quality in (model.training, model.evaluate("customers")):
        assert quality.rmse == pytest.approx(
            metrics.root_mean_squared_error(scored.spend, scored.prediction)
        )
        assert quality.baseline_rmse == pytest.approx(scored.spend.std(ddof=0))
        assert (quality.accuracy, quality.confusion) == (None, None)


def test_an_unseen_label_is_an_error_of_its_own_and_one_class_has_no_auc(wh):
    model = wh.train("SELECT i % 2 AS x, ['a', 'b'][x + 1] AS y FROM range(99) r(i)", "y")
    quality = model.evaluate("FROM (VALUES (0, 'a'), (0, 'new')) v(x, y)")
    assert (quality.accuracy, quality.auc, quality.confusion.loc["new", "a"]) == (0.5, None, 1)
    with refused(wh, "no holdout"):
        model.evaluate()
    with refused(wh, "no column 'y'"):
        model.evaluate("SELECT 1 AS x")
