"""Every figure equals scikit-learn's, on scored rows with ties, weights and many classes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.calibration import calibration_curve

from sqlminer.metrics import ranking
from tests.metrics.scored_frames import class_rows, evaluated, number_rows

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

seeds = st.integers(0, 2**32 - 1)


def same(ours, theirs):
    np.testing.assert_allclose(np.asarray(ours, float), theirs, 0, 1e-9, equal_nan=False)


@st.composite
def scored_classes(draw, classes=(2, 2, 3, 5, 14)):
    rng = np.random.default_rng(draw(seeds))
    count, rows = draw(st.sampled_from(classes)), draw(st.sampled_from([1, 4, 37, 300]))
    # Few levels give ties, and probabilities of exactly 0 and 1.
    votes = rng.integers(0, draw(st.sampled_from([2, 5, 10**9])), (rows, count)).astype(float)
    votes[votes.sum(axis=1) == 0, 0] = 1
    shares = votes / votes.sum(axis=1, keepdims=True)
    actual = np.where(rng.random(rows) < 0.5, shares.argmax(axis=1), rng.integers(0, count, rows))
    predicted = (shares * rng.uniform(0.5, 2, count)).argmax(axis=1)
    weights = rng.lognormal(0, 2, rows) if draw(st.booleans()) else np.ones(rows)
    return actual, predicted, shares, weights, rng.dirichlet(np.ones(count))


def quality_of(case):
    actual, predicted, shares, weights, priors = case
    positive = 1 if len(priors) == 2 else None
    return evaluated(class_rows(actual, shares, predicted, weights), priors, positive=positive)


@settings(max_examples=30)
@given(scored_classes(), st.sampled_from([0.5, 2]))
def test_figures_of_the_predictions(case, beta):
    actual, predicted, _, weights, priors = case
    quality, labels = quality_of(case), list(range(len(priors)))
    options = {"y_true": actual, "y_pred": predicted, "sample_weight": weights}

    def rates(**more):
        return metrics.precision_recall_fscore_support(**options, zero_division=0, **more)

    same(quality.confusion, metrics.confusion_matrix(**options, labels=labels))
    same([quality.accuracy, 1 - quality.error_rate], metrics.accuracy_score(**options))
    same(quality.baseline_accuracy, np.average(actual == priors.argmax(), weights=weights))
    main = "binary" if len(labels) == 2 else "macro"
    same([quality.precision, quality.sensitivity, quality.f1], rates(average=main)[:3])
    same(quality.f_beta(beta), rates(average=main, beta=beta)[2])
    table, columns = quality.per_class(beta), ["precision", "recall", "f_beta"]
    same(table[[*columns, "support"]].T, rates(labels=labels, beta=beta))
    tn, fp = metrics.multilabel_confusion_matrix(**options, labels=labels)[:, 0].T
    has_others = np.array([(actual != label).any() for label in labels])
    same(table.specificity[has_others], tn[has_others] / (tn + fp)[has_others])
    for average in ("macro", "weighted"):
        theirs = rates(average=average, beta=beta)[:3]
        same(quality.averages(beta).loc[average, columns], theirs)
        same(quality.f_beta(beta, average), theirs[2])


@settings(max_examples=30)
@given(scored_classes())
def test_figures_of_the_probabilities(case):
    actual, _, shares, weights, priors = case
    quality, labels = quality_of(case), list(range(len(priors)))
    options = {"sample_weight": weights, "labels": labels}
    for ours, given_shares in (
        ((quality.log_loss, quality.brier), shares),
        ((quality.baseline_log_loss, quality.baseline_brier), np.tile(priors, (len(actual), 1))),
    ):
        losses = metrics.log_loss, metrics.brier_score_loss
        same(ours, [loss(actual, given_shares, **options) for loss in losses])
    table = quality.per_class()
    for label in labels:
        inside = actual == label
        for name, score, is_defined in (
            ("auc", metrics.roc_auc_score, inside.any() and not inside.all()),
            ("average_precision", metrics.average_precision_score, inside.any()),
        ):
            if is_defined:
                same(table[name][label], score(inside, shares[:, label], sample_weight=weights))
            else:
                assert table[name][label] is None
    if len(labels) == 2:
        assert (quality.auc, quality.average_precision) == (
            table.auc[1],
            table.average_precision[1],
        )
    elif set(actual) == set(labels):
        for average in ("macro", "weighted"):
            auc = metrics.roc_auc_score(
                actual, shares, multi_class="ovr", average=average, **options
            )
            same(quality.averages().auc[average], auc)
        same(quality.auc, quality.averages().auc["macro"])
        same(
            quality.average_precision,
            metrics.average_precision_score(actual, shares, sample_weight=weights),
        )


@settings(max_examples=30)
@given(scored_classes())
def test_curves_calibration_and_gains(case):
    actual, _, shares, weights, _ = case
    quality, label = quality_of(case), int(actual[0])
    inside, score = actual == label, shares[:, label]
    options = {"sample_weight": weights, "drop_intermediate": False}
    if not inside.all():
        fpr, tpr, thresholds = metrics.roc_curve(inside, score, **options)
        same(quality.roc(label).T, [thresholds, fpr, tpr])
    precision, recall, thresholds = metrics.precision_recall_curve(inside, score, **options)
    same(quality.precision_recall(label)[::-1].T, [thresholds, precision[:-1], recall[:-1]])
    if (weights == 1).all():
        theirs = calibration_curve(inside, score, n_bins=10, pos_label=True)
        same(quality.calibration(label)[["actual", "predicted"]].T, theirs)
    same(quality.gains(label).share_of_positives, gains(inside, score, weights))


def gains(inside, score, weights):
    ties = pd.DataFrame({"all": weights, "hit": weights * inside}).groupby(-score).sum()
    before = ties["all"].cumsum() - ties["all"]
    taken = [((weights.sum() * d / 10 - before) / ties["all"]).clip(0, 1) for d in range(1, 11)]
    return [(share * ties.hit).sum() / ties.hit.sum() for share in taken]


@pytest.mark.parametrize("weighted", [False, True])
def test_a_thinned_curve_has_exact_points_and_leaves_the_other_figures_exact(weighted):
    rng = np.random.default_rng(0)
    score = rng.beta(0.5, 4, 20_000).round(4)
    inside = rng.random(len(score)) < score
    weights = rng.uniform(0.1, 3, len(score)) if weighted else np.ones(len(score))
    shares = np.column_stack([1 - score, score])
    quality = evaluated(class_rows(inside * 1, shares, weights=weights), (0.9, 0.1), positive=1)
    fpr, tpr, cuts = metrics.roc_curve(
        inside, score, sample_weight=weights, drop_intermediate=False
    )
    roc = quality.roc()
    kept = np.isin(cuts, roc.threshold)
    assert 400 < len(roc) < 540
    assert (kept[0], kept[-1]) == (True, True)
    same(roc.T, [cuts[kept], fpr[kept], tpr[kept]])
    same(quality.auc, metrics.roc_auc_score(inside, score, sample_weight=weights))
    same(
        quality.average_precision,
        metrics.average_precision_score(inside, score, sample_weight=weights),
    )
    same(quality.gains().share_of_positives, gains(inside, score, weights))
    bins = np.searchsorted(np.linspace(0, 1, 11)[1:-1], score)
    sums = np.array([np.bincount(bins, weights * value) for value in (1, score, inside)])
    sums = sums[:, sums[0] > 0]
    same(quality.calibration()[["predicted", "actual"]].T, sums[1:] / sums[0])


@settings(max_examples=30)
@given(seeds, st.integers(2, 200), st.sampled_from([0, -1e6]), st.booleans())
def test_figures_of_numbers(seed, rows, offset, weighted):
    rng = np.random.default_rng(seed)
    actual = offset + np.append(rng.integers(0, 9, rows - 1), 9.5)
    predicted = actual + rng.normal(0, 2, rows).round()
    weights = rng.lognormal(0, 1, rows) if weighted else np.ones(rows)
    quality = evaluated(number_rows(actual, predicted, weights), [offset + 3])
    scores = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    for ours, guess in (
        ((quality.rmse, quality.mae, quality.r2), predicted),
        (
            (quality.baseline_rmse, quality.baseline_mae, quality.baseline_r2),
            np.full(rows, offset + 3),
        ),
    ):
        same(ours, [score(actual, guess, sample_weight=weights) for score in scores])


@settings(max_examples=40)
@given(scored_classes(classes=(3, 14)), st.sampled_from([1, 40]))
def test_merging_the_scores_of_outsiders_changes_no_figure(case, sharpness):
    actual, predicted, shares, weights, priors = case
    shares = shares**sharpness / (shares**sharpness).sum(axis=1, keepdims=True)
    case = actual, predicted, shares, weights, priors
    usual = quality_of(case)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ranking, "_MANY_CLASSES", 0)
        patch.setattr(ranking, "_MANY_SCORES", 0)
        merged = quality_of(case)
    tables = [(merged.per_class(), usual.per_class())]
    for label in np.unique(actual).tolist():
        tables += [(merged.gains(label=label), usual.gains(label=label))]
        tables += [(merged.calibration(label=label), usual.calibration(label=label))]
        points = merged.thresholds(label=label)
        flagged = shares[:, label] >= points.threshold.to_numpy()[:, None]
        np.testing.assert_allclose(points.tp, flagged @ (weights * (actual == label)), 1e-9)
        np.testing.assert_allclose(points.fp, flagged @ (weights * (actual != label)), 1e-9)
    for pair in tables:
        pd.testing.assert_frame_equal(*pair, rtol=1e-8, atol=1e-9)
    assert merged.auc == pytest.approx(usual.auc, abs=1e-9)
    assert merged.average_precision == pytest.approx(usual.average_precision, abs=1e-9)
