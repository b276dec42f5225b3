"""Estimates a number's normal densities, and tests whether they describe it as well as its bins."""

import math

import numpy as np

from sqlminer.counting.statistics import Floats
from sqlminer.data.bins import Ranges
from sqlminer.data.features import Feature
from sqlminer.models.bayes import Normal

# A class's variance is at least this share of the overall one, so a constant has a density.
_LEAST_VARIANCE = 1e-9
_FURTHEST = 1e50  # in deviations; squares of these still fit a double


def fit_normal(
    feature: Feature, centre: float, known: Floats, sums: Floats, squares: Floats
) -> Normal | None:
    """Sample variances. A class with too few values to have one takes the overall figures."""
    if known.sum() <= 1:
        return None
    mean = sums.sum() / known.sum()
    variance = (squares.sum() - mean * sums.sum()) / (known.sum() - 1)
    if variance <= 1e-14 * squares.sum() / known.sum() or variance < 1e-280:
        return None
    means = np.divide(sums, known, out=np.full(len(known), mean), where=known > 0)
    scatter = squares - means * sums
    variances = np.divide(
        scatter, known - 1, out=np.full(len(known), variance), where=known > 1.001
    )
    deviations = np.sqrt(np.maximum(variances, _LEAST_VARIANCE * variance))
    return Normal(
        feature, tuple((means + centre).tolist()), tuple(deviations.tolist()), float(variance**0.5)
    )


def prefers_bins(normal: Normal | None, bins: Ranges, counts: Floats, smoothing: float) -> bool:
    """Whether the bins tell the classes apart better than the densities do, by log loss.

    `counts` are by class and range. The bins are judged with each row left out of its own count,
    so they win only by more than chance gives them.
    """
    if normal is None:
        return bool(counts.any(axis=0).sum() > 1)
    sizes = counts.sum(axis=1, keepdims=True)
    priors = np.log(np.maximum(sizes, 1e-300))
    scores = priors + _log_likelihoods(normal, bins)
    normal_loss = np.logaddexp.reduce(scores, axis=0) - scores

    added, width = max(smoothing, 0.5), counts.shape[1]
    scores = priors + np.log((counts + added) / (sizes + added * width))
    own = priors + np.log(
        (np.maximum(counts - 1, 0) + added) / (np.maximum(sizes - 1, 0) + added * width)
    )
    others = np.maximum(np.exp(scores).sum(axis=0) - np.exp(scores), 1e-300)
    binned_loss = np.logaddexp(np.log(others), own) - own
    return bool((counts * binned_loss).sum() < (counts * normal_loss).sum())


def _log_likelihoods(normal: Normal, bins: Ranges) -> Floats:
    """By class and range, up to a constant for each range: the log of its mean density there."""
    means, deviations = np.array(normal.means)[:, None], np.array(normal.deviations)[:, None]
    bounds = np.clip(np.array([bins.lows, bins.highs], dtype=float), -1e100, 1e100)
    low, high = (np.clip((each - means) / deviations, -_FURTHEST, _FURTHEST) for each in bounds)
    # Both ends are mirrored into the upper tail, where the mass between them keeps its digits.
    near, far = np.where(low + high < 0, (-high, -low), (low, high))
    tail = np.vectorize(math.erfc)
    mass = (tail(near / 2**0.5) - tail(far / 2**0.5)) / 2
    has_mass = (far - near > 1e-6) & (mass > 1e-300)
    mean_density = np.log(np.where(has_mass, mass, 1) / np.where(has_mass, far - near, 1))
    at_near_end = -(near**2 + math.log(2 * math.pi)) / 2
    return np.asarray(np.where(has_mass, mean_density, at_near_end) - np.log(deviations))
