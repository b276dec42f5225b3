import numpy as np
import pytest

from tests import reference

pytestmark = reference.needs_reference


@pytest.mark.parametrize(
    ("table", "peer"),
    [(table, "j48") for table in reference.CLASSIFIED]
    + [(table, "j48_unpruned") for table in ("credit_g", "soybean", "vote")],
)
def test_exact_c45_is_j48(wh, table, peer):
    target = reference.load(wh.connection, table)
    prune = "none" if peer == "j48_unpruned" else None
    model = wh.train("train", target, "c45", exact=True, exclude=["row_id"], prune=prune)
    ours = model.predict("test").set_index("row_id").prediction
    assert (ours == reference.predictions(table, peer)[ours.index]).mean() >= 0.995
    assert len(model.rules()) == reference.result(table, peer)["leaves"]


def default_cart(wh, table):
    target = reference.load(wh.connection, table)
    return wh.train("train", target, exclude=["row_id"]).evaluate("test")


def test_default_cart_is_as_accurate_as_rpart(wh):
    ours = [default_cart(wh, table).accuracy for table in reference.CLASSIFIED]
    theirs = [reference.result(table, "rpart")["accuracy"] for table in reference.CLASSIFIED]
    assert np.mean(ours) >= np.mean(theirs)


@pytest.mark.parametrize("table", reference.NUMERIC)
def test_default_cart_has_no_more_error_than_rpart(wh, table):
    assert default_cart(wh, table).rmse <= reference.result(table, "rpart")["rmse"] + 1e-6
