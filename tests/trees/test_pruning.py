import pytest

from tests.agreement import refused


@pytest.fixture
def noisy(wh, run):
    """One real split, on x, under 15% label noise."""
    for name, first, last in (("t", 0, 3000), ("v", 3000, 6000), ("big", 6000, 126000)):
        run(f"""CREATE TABLE {name} AS SELECT hash(i, 'x') % 100 AS x, hash(hash(i, 'z')) % 1000 / 7 AS z,
            (x < 40) <> (hash(hash(i, 'y')) % 100 < 15) AS y FROM range({first}, {last}) r(i)""")
    return wh


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("t", {}),
        ("t", {"validation": "v"}),
        ("t", {"validation": "v", "prune": "reduced_error", "max_depth": 3}),
        ("t", {"prune": "reduced_error", "max_depth": 3}),
        ("t", {"prune": "error_based", "min_leaf_rows": 10}),
        ("t", {"algorithm": "c45"}),
        ("t", {"prune": "none", "min_gain": 0.05}),
        ("t", {"prune": "none", "max_purity": 0.8}),
        ("big", {}),
        ("big", {"sample": "all"}),
        ("big", {"sample": 20_000}),
        ("big", {"exact": True}),
    ],
)
def test_noise_is_pruned_away(noisy, source, options):
    model = noisy.train(source, "y", **options)
    assert list(model.rules().rule) == ["IF x <= 39 THEN y = true", "IF x > 39 THEN y = false"]
    assert model.rules().rows.sum() == model.rows


def test_the_path_reports_each_candidates_true_validation_loss(noisy):
    path = noisy.train("t", "y", validation="v", max_leaves=12).pruning_path()
    assert list(path.leaves) == sorted(set(path.leaves), reverse=True)
    assert path.validation_loss[path.chosen].item() == path.validation_loss.min()
    for candidate in path.itertuples():
        model = noisy.train("t", "y", alpha=candidate.alpha, max_leaves=12)
        scored = model.predict("v")
        assert len(model.rules()) == candidate.leaves
        brier = 2 * ((scored.probability_true - scored.y) ** 2).mean()
        assert candidate.validation_loss == pytest.approx(brier)


def test_a_rare_class_keeps_its_rule_though_it_is_never_the_majority(wh, run):
    run("""CREATE TABLE t AS SELECT i % 10 AS x, hash(hash(i)) % 100 < if(x = 9, 30, 2) AS y
        FROM range(8000) r(i)""")
    rules = wh.train("t", "y").rules()
    assert not rules.prediction.any()
    assert rules.rule[rules.lift.idxmax()].startswith("IF x > 8")


def test_xor_is_learned_though_its_first_split_gains_nothing(wh):
    source = "SELECT i % 2 AS a, i // 2 % 2 AS b, a <> b AS y FROM range(400) r(i)"
    assert wh.train(source, "y").training.accuracy == 1


def test_the_summary_says_when_the_default_cap_ended_the_growth(wh):
    source = "SELECT i % 200 AS x, x * x AS y FROM range(4000) r(i)"
    capped, deeper = wh.train(source, "y"), wh.train(source, "y", max_depth=12)
    assert len(capped.rules()) == 64 < 190 < len(deeper.rules())
    assert "cap of 64 leaves" in str(capped)
    assert "cap of" not in str(deeper)


def test_a_chain_of_a_hundred_classes_can_be_scored(wh, run):
    run("CREATE TABLE t AS SELECT 'c' || k AS c, 'y' || k AS y FROM range(120) r(k), range(k + 10)")
    model = wh.train("t", "y", max_leaves=120, prune="none")
    assert model.to_dict()["depth"] > 100
    assert model.evaluate("t").accuracy == 1


def test_validation_rows_with_other_labels_are_refused(noisy):
    with refused(noisy, "No row of .* has one of the training classes"):
        noisy.train("SELECT x, y::VARCHAR AS y FROM t", "y", validation="SELECT 1 AS x, 'no' AS y")


@pytest.mark.parametrize("seed", range(3))
def test_outliers_do_not_use_up_a_regression_trees_leaves(wh, seed):
    uniform = "(hash(hash(i, {})) % 1000000 + 0.5) / 1e6".format
    source = f"""SELECT {uniform(1)} AS a, {uniform(2)} AS b,
        exp(4 * a + 2 * sqrt(-2 * ln({uniform(3)})) * cos(2 * pi() * {uniform(4)})) AS y FROM range(300000) r(i)"""
    assert (wh.train(source, "y", seed=seed).rules().rows > 20_000).sum() >= 2


def test_a_small_clean_effect_survives_beside_a_huge_one(wh):
    source = "SELECT i % 100 = 0 AS big, i % 3 = 0 AS x, if(big, 1e7, 10 * x::DOUBLE) AS y FROM range(3000) r(i)"
    assert wh.train(source, "y").training.rmse == 0


def test_blended_validation_rows_of_an_unknown_class_are_passed_over(wh):
    rows = "SELECT nullif(i % 9, 0) AS a, i % 7 AS b, (i % 9 > 4)::INT + (i % 7 > 4)::INT AS y FROM range(400) r(i)"
    with_strangers = rows + " UNION ALL SELECT NULL, i % 7, 9 FROM range(50) r(i)"
    first, second = (wh.train(rows, "y", "c45", validation=v) for v in (rows, with_strangers))
    assert first.size > 2
    assert first.pruning_path().equals(second.pruning_path())
