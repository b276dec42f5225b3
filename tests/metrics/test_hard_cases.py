import json
import math

import numpy as np
import pytest

from sqlminer import SqlminerError
from tests.metrics.scored_frames import class_rows, evaluated, number_rows


def binary(actual, scores, **options):
    shares = np.column_stack([1 - np.array(scores), scores])
    return evaluated(class_rows(actual, shares), (0.75, 0.25), positive=1, **options)


def assert_no_nan(quality):
    json.dumps(quality.to_dict(), allow_nan=False)
    assert "nan" not in repr(quality)
    if quality.confusion is not None:
        curves = quality.roc, quality.precision_recall, quality.calibration, quality.gains
        frames = [quality.per_class(), quality.averages(), quality.thresholds(0)]
        for frame in frames + [curve(label) for curve in curves for label in (0, 1)]:
            assert not any(v is not None and math.isnan(v) for v in frame.to_numpy().flat)


def test_a_class_that_is_never_predicted_has_precision_zero():
    quality = binary([0, 1], [0.1, 0.2])
    assert (quality.precision, quality.f1, quality.specificity, quality.auc) == (0, 0, 1, 1)
    assert_no_nan(quality)


def test_rows_that_lack_the_positive_class_have_no_ranking_figures():
    quality = binary([0, 0], [0.1, 0.9])
    assert (quality.auc, quality.average_precision, quality.recall) == (None, None, 0)
    assert set(quality.gains().lift) == set(quality.roc().true_positive_rate) == {None}
    assert_no_nan(quality)


def test_an_unseen_label_is_a_mistake_that_was_given_no_chance():
    quality = binary([0, 1, 7], [0.0, 1.0, 1.0])
    assert quality.log_loss == pytest.approx(-math.log(2**-52) / 3)
    assert (quality.brier, quality.precision) == pytest.approx((1 / 3, 1 / 2))
    assert list(quality.per_class().auc) == [1, 0.75, None]
    assert_no_nan(quality)
    assert_no_nan(binary([7], [0.5]))


def test_no_rows_give_no_figures():
    for rows, baseline in (
        (class_rows([0], [[1, 0]]), (0.5, 0.5)),
        (number_rows([1.0], [1.0]), (0,)),
    ):
        quality = evaluated(rows[:0], baseline)
        assert (quality.rows, quality.accuracy, quality.f1, quality.rmse) == (0, None, None, None)
        json.dumps(quality.to_dict(), allow_nan=False)
        assert "0 rows" in repr(quality)


def test_a_constant_or_infinite_target_has_no_r2():
    constant = evaluated(number_rows([0.1] * 3, [0.2] * 3), [0])
    assert (constant.rmse, constant.r2) == (pytest.approx(0.1), None)
    infinite = evaluated(number_rows([1, math.inf], [1.0, 1.0]), [0])
    assert (infinite.rmse, infinite.mae, infinite.r2) == (None, None, None)
    assert_no_nan(infinite)


def test_rows_that_stand_for_several_have_no_mae():
    grouped = evaluated(number_rows([2.0, 7.0], [1.0, 7.0], [2.0, 1.0], [2.0, 0.0]), [4])
    single = evaluated(number_rows([1.0, 3.0, 7.0], [1.0, 1.0, 7.0]), [4])
    assert (grouped.rmse, grouped.r2) == pytest.approx((single.rmse, single.r2))
    assert (grouped.mae, grouped.baseline_mae) == (None, None)


def test_one_score_for_all_rows_has_no_lift():
    gains = binary([0, 0, 1], [0.3] * 3).gains()
    assert [*gains.lift, *gains.decile_lift] == pytest.approx([1] * 20)


def test_thresholds_flag_scores_that_reach_them_and_price_the_mistakes():
    quality = binary([1, 0, 1, 0], [0.9, 0.6, 0.6, 0.1])
    table = quality.thresholds(costs={1: {0: 5, 1: -1}})
    assert table[["threshold", "flagged", "tp", "fp", "fn", "tn", "cost"]].to_numpy().tolist() == [
        [math.inf, 0, 0, 0, 2, 2, 2.5],
        [0.9, 1, 1, 0, 1, 2, 1],
        [0.6, 3, 2, 1, 0, 1, -0.25],
        [0.1, 4, 2, 2, 0, 0, 0],
    ]
    for costs in ({1: {0: 5}}, [[0, 1], [5, 0]]):
        assert list(quality.thresholds(0, costs=costs).cost) == [0.5, 0.25, 1.25, 2.5]
    assert "cost" not in quality.thresholds()


def test_the_baseline_stands_beside_every_figure():
    quality = binary([0, 0, 0, 1], [0.1, 0.2, 0.3, 0.9])
    found = quality.to_dict()
    names = "accuracy", "f1", "specificity", "auc", "average_precision", "brier"
    assert [found["baseline_" + name] for name in names] == [0.75, 0, 1, 0.5, 0.25, 0.1875]
    assert "accuracy 1.0000 0.7500" in " ".join(repr(quality).split())


def test_500_scores_are_all_kept():
    assert len(binary(np.arange(500) % 9 // 8, np.arange(500) / 500).precision_recall()) == 500


@pytest.mark.parametrize("classes", [2, 50])
def test_what_is_fetched_is_bounded(classes):
    rng, statements = np.random.default_rng(0), []
    rows = class_rows(rng.integers(0, classes, 4000), rng.dirichlet(np.ones(classes), 4000))
    evaluated(rows, [1 / classes] * classes, trace=statements.append)
    points = min(500 * classes, 5000) + 30 * classes
    assert len(statements) == 7  # five to measure, and two to read settings
    assert sum(statement.values for statement in statements) < 10 * points + 5 * classes**2


def test_skipping_the_curves_keeps_every_scalar():
    case = [1, 0, 1, 0], [0.9, 0.6, 0.6, 0.1]
    brief = binary(*case, curves=False)
    assert brief.to_dict() == binary(*case).to_dict()
    with pytest.raises(SqlminerError, match="without curves"):
        brief.roc()


def test_mistakes_say_what_to_do():
    two, number = binary([0, 1], [0.1, 0.9]), evaluated(number_rows([1.0], [1.0]), [0])
    three = evaluated(class_rows([0, 1, 2], np.eye(3)), [0.5, 0.25, 0.25])
    for call, message in (
        (three.roc, "label=0"),
        (lambda: three.thresholds(0, costs={}), "two classes"),
        (lambda: two.gains("yes"), "not a class"),
        (lambda: two.thresholds(costs={1: 5}), "actual: "),
        (lambda: two.thresholds(costs={1: {2: 5}}), "not a class"),
        (lambda: two.thresholds(costs={1: {0: math.nan}}), "finite"),
        (lambda: two.f_beta(-1), "beta must"),
        (lambda: two.f_beta(1, "micro"), "'macro'"),
        (number.per_class, "need classes"),
        (number.calibration, "need classes"),
        (lambda: binary(np.arange(1500), [0.5] * 1500), "same column"),
    ):
        with pytest.raises(SqlminerError, match=message):
            call()
