from itertools import pairwise

import numpy as np
import pytest

from sqlminer.data.dataset import prepare
from sqlminer.data.encoder import fit_encoder
from sqlminer.data.options import DataOptions
from sqlminer.data.sources import open_source
from sqlminer.engines.workspace import workspace
from sqlminer.learners import backpropagation
from sqlminer.learners.backpropagation import Backpropagation, shuffled_rows
from sqlminer.learners.encoded_parts import standard_labels
from sqlminer.models.network import output_count
from tests import reference
from tests.agreement import assert_agrees, refused
from tests.learners.mixed_tables import FEATURES, mixed_rows


@pytest.mark.parametrize(
    ("target", "hidden"), [("flag", [3]), ("grade", [4, 3]), ("amount", [2, 3, 2])]
)
@pytest.mark.parametrize("most_for_one_thread", [0, 10**9])
def test_gradients_match_finite_differences(wh, monkeypatch, target, hidden, most_for_one_thread):
    monkeypatch.setattr(backpropagation, "_PRODUCTS_FOR_TWO_THREADS", most_for_one_thread)
    frame, random = mixed_rows(60).assign(w=lambda f: 1 + f.index % 3), np.random.default_rng(1)
    with workspace(wh._engine, "") as space:
        options = DataOptions(features=tuple(FEATURES), weight="w")
        data = prepare(space, open_source(space, frame), target, options)
        encoder = fit_encoder(space, data, 60, None)
        rows = encoder.encoded(data.training, None, standard_labels(space, encoder).value)
        table = space.store(shuffled_rows(encoder.encoding, rows, 0))
        passes = Backpropagation(space.engine, encoder.encoding, data.target, table)
        widths = [encoder.encoding.width, *hidden, output_count(data.target)]
        layers = [random.normal(0.2, 0.5, (out, size + 1)) for size, out in pairwise(widths)]
        slopes = passes.slopes(layers, range(10, 50))
        for layer, slope in zip(layers, slopes, strict=True):
            assert np.abs(slope).max() > 1e-3
            for _ in range(4):
                nudge, losses = 1e-6 * random.normal(size=layer.shape), []
                for sign in (1, -1):
                    moved = [each + sign * nudge if each is layer else each for each in layers]
                    losses.append(passes.loss(moved, range(10, 50)))
                assert (losses[0] - losses[1]) / 2 == pytest.approx(np.vdot(slope, nudge), rel=1e-5)


def test_it_learns_xor(wh, run):
    run("CREATE TABLE t AS FROM (VALUES (0, 0, 0), (0, 1, 1), (1, 0, 1), (1, 1, 0)) v(a, b, y)")
    scored = assert_agrees(wh, wh.train("t", "y", "mlp", l2=0, hidden=8), "t")
    assert list(scored.prediction) == [0, 1, 1, 0]
    assert scored.confidence.min() > 0.95


def test_two_layers_fit_a_curve_in_the_target_s_own_units(wh):
    source = "SELECT i / 100 AS x, 5000 + 300 * sin(x) AS y FROM range(600) r(i)"
    model = wh.train(source, "y", "mlp", hidden=[12, 6], epochs=50, l2=0)
    assert_agrees(wh, model, source)
    assert model.training.r2 > 0.98


def test_early_stopping_ends_the_learning_of_noise(wh):
    columns = ", ".join(f"hash(i, {k}) % 1000 AS x{k}" for k in range(10))
    source = f"SELECT {columns}, hash(hash(i)) % 2 AS y FROM range(400) r(i)"
    statements = []
    wh._engine._trace = statements.append
    model = wh.train(source, "y", "mlp", early_stopping=True, epochs=5000, l2=0)
    assert "the validation loss stopped falling" in str(model)
    assert len(statements) < 400


@pytest.mark.parametrize("rows", [200, 6000])
def test_validation_loss_ends_training_at_any_size(wh, rows):
    model = wh.train(mixed_rows(rows), "flag", "mlp", features=FEATURES, hidden=8)
    assert "the validation loss stopped falling" in str(model)


@pytest.mark.parametrize(("rows", "options"), [(30, {}), (200, {"early_stopping": False})])
def test_training_loss_ends_it_where_no_rows_validate(wh, rows, options):
    model = wh.train(mixed_rows(rows), "flag", "mlp", features=FEATURES, hidden=8, **options)
    assert "the training loss stopped falling" in str(model)


def test_the_rows_that_validated_are_learned_from(wh):
    # Each category has one row, so what is set apart can be learned from nothing else.
    source = (
        "SELECT 'a' || i % 32 AS a, 'b' || i // 32 AS b, hash(hash(i)) % 2 AS y FROM range(64) r(i)"
    )
    assert wh.train(source, "y", "mlp", l2=0).training.accuracy == 1


def test_epochs_are_obeyed_and_a_loss_that_still_falls_is_reported(wh):
    statements = []
    wh._engine._trace = statements.append
    options = {"features": FEATURES, "hidden": 4, "epochs": 6, "batch_rows": 100}
    wh.train(mixed_rows(500), "amount", "mlp", **options)
    assert sum("AS slopes" in each.sql for each in statements) == 30
    model = wh.train(mixed_rows(500), "amount", "mlp", early_stopping=True, **options)
    assert sum("AS slopes" in each.sql for each in statements) == 60
    assert "still falling after 20 steps. Raise epochs" in str(model)


def test_whole_groups_validate(wh):
    # A row's twins give its label away, but nothing carries over to another group.
    columns = ", ".join(f"hash(hash(i // 8, {k})) % 1000 + sin(i) AS x{k}" for k in range(10))
    source = f"SELECT {columns}, i // 8 AS g, hash(hash(g)) % 2 AS y FROM range(800) r(i)"
    apart, together = (
        wh.train(source, "y", "mlp", hidden=16, **options).training.log_loss
        for options in ({"exclude": "g"}, {"group": "g"})
    )
    assert together > 2 * apart


def test_one_seed_gives_one_network_in_any_order_of_rows(wh):
    frame = mixed_rows(300)
    first, second, other = (
        wh.train(rows, "flag", "mlp", features=FEATURES, epochs=5, seed=seed)
        .predict(frame)
        .confidence
        for rows, seed in ((frame, 0), (frame[::-1], 0), (frame, 1))
    )
    np.testing.assert_allclose(first, second, atol=1e-5)
    assert np.abs(first - other).max() > 1e-3


def test_the_sql_grows_with_the_weights(wh, run):
    wh.connection.register("t", mixed_rows(100))
    small, deep = (
        wh.train("t", "flag", "mlp", features=FEATURES, hidden=[8] * depth, epochs=1)
        for depth in (2, 6)
    )
    assert len(deep.to_sql("t")) / len(small.to_sql("t")) < 1.5 * deep.size / small.size


@pytest.mark.parametrize(
    ("target", "algorithm", "options"),
    [
        ("amount", "linear_regression", {}),
        ("grade", "logistic_regression", {}),
        ("amount", "mlp", {"hidden": [5, 4], "epochs": 10}),
        ("flag", "mlp", {"hidden": 5, "epochs": 10, "positive": 0}),
        ("grade", "mlp", {"hidden": 5, "epochs": 10}),
    ],
)
def test_contributions_add_up_to_the_score(wh, target, algorithm, options):
    frame = mixed_rows(200)
    explained = wh.train(frame, target, algorithm, features=FEATURES, **options).explain(frame)
    total = explained.base + explained.filter(like="contribution_").sum(axis=1)
    logs = np.log(explained.filter(like="probability_").to_numpy())
    if target == "amount":
        expected = explained.prediction
    elif target == "flag":
        expected = logs[:, 0] - logs[:, 1]
    else:
        expected = logs.max(axis=1) - (logs.sum(axis=1) - logs.max(axis=1)) / 2
    np.testing.assert_allclose(total, expected, atol=1e-9)


def test_a_network_too_large_for_sql_is_refused(wh):
    with refused(wh, "limit is 50,000.*hidden"):
        wh.train(mixed_rows(60), "flag", "mlp", hidden=[512, 512])
    with refused(wh, "hidden=.*a list of 1 to 8"):
        wh.train(mixed_rows(60), "flag", "mlp", hidden=[0])


@reference.needs_reference
def test_mean_accuracy_is_within_a_point_of_the_peers(wh):
    gaps = []
    for table in reference.CLASSIFIED:
        model = wh.train("train", reference.load(wh.connection, table), "mlp", exclude="row_id")
        gaps.append(model.evaluate("test").accuracy - reference.result(table, "sk_mlp")["accuracy"])
    assert np.mean(gaps) >= -0.01
