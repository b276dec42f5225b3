"""A linear model's penalised loss, in the form that Newton's method takes.

Here every slot is centred, so the bias is the average row's score. Where columns are collinear, the
smallest weights are then the answer: the effects of a column's categories add up to zero. Calendar
parts are also detrended, so that a date keeps the whole of its trend.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Literal

import numpy as np

from sqlminer.counting.statistics import Floats
from sqlminer.data.encoding import Encoding
from sqlminer.engines.engine import Engine
from sqlminer.learners.detrending import Detrending
from sqlminer.learners.linear_sums import LinearSums, sums_by_lists
from sqlminer.learners.newton import Solver
from sqlminer.models.coefficients import own_units

MOST_FOR_ERRORS = 2_000
_MOST_CELLS = 20_000_000
_MOST_WORK = 2e10
_ROWS_PER_WEIGHT = 30
_SHRINKAGE, _SHARES = 1e-3, (0, 1 / 8, 1 / 4, 1 / 2, 1)
_FLAT = 1e-11  # a direction with less than this share of the greatest curvature has none


@dataclass(frozen=True)
class Curvature:
    """How much of the matrix of second derivatives is measured."""

    shape: Literal["whole", "once", "by output", "diagonal"]
    """"once" is the whole of a single output's, too costly to measure again at the optimum."""
    work: float
    """For one row, in about nanoseconds."""
    least_rows: int


def affordable_curvature(
    engine: Engine, encoding: Encoding, outputs: int, rows: int, sampled: int
) -> Curvature:
    """Of a table of `rows`, of which `sampled` are at hand."""
    terms, size, dense = len(encoding.names()) + 1, encoding.width + 1, encoding.dense
    used, pairs = int((encoding.variances > 0).sum()) + 1, outputs * (outputs + 1) / 2
    block = plain = 3.0 * terms * (dense + 5) + 15.0 * len(encoding.categories) ** 2
    if sums_by_lists(engine, encoding):
        block -= 2.5 * dense**2
    whole = Curvature("whole", block * pairs, min(rows, _ROWS_PER_WEIGHT * used * outputs))
    shape: Literal["once", "by output"] = "once" if outputs == 1 else "by output"
    by_output = Curvature(shape, block * outputs, min(sampled, _ROWS_PER_WEIGHT * used))
    # The whole is measured several times, so the saving of lists does not stretch its limit.
    if used * outputs <= MOST_FOR_ERRORS and plain * pairs * whole.least_rows <= _MOST_WORK:
        return whole
    fits = used <= MOST_FOR_ERRORS and outputs * size**2 <= _MOST_CELLS
    if fits and by_output.work * by_output.least_rows <= _MOST_WORK:
        return by_output
    return Curvature("diagonal", 20.0 * terms * outputs, by_output.least_rows)


class LinearProblem:
    """Its weights are those of the slots that training rows use, and the bias."""

    def __init__(
        self, encoding: Encoding, detrending: Detrending, outputs: int, l2: float, standardize: bool
    ) -> None:
        self._encoding, self.outputs = encoding, outputs
        self._used = np.flatnonzero(np.append(encoding.variances, 1))
        self._means = np.append(encoding.means, 0)[self._used]
        self._detrending = detrending.of_slots(self._used)
        factors = np.ones(encoding.width + 1) if standardize else own_units(encoding)[0]
        self._penalties = np.append(l2 * factors[:-1] ** 2, 0)[self._used]

    def start(self, scores: Floats) -> Floats:
        weights = np.zeros((self.outputs, len(self._used)))
        weights[:, -1] = scores
        return weights

    def discriminant(self, sums: LinearSums, judge: LinearSums, start: Floats) -> Floats:
        """A better start for many classes: the model that is right if each class is a bell curve.

        At `start`, the slopes give the classes' means, and any one curvature gives the covariance.
        That model tends to be too sure, so `judge` picks how far to go towards it.
        """
        priors = np.exp(start[:, -1]) / np.exp(start[:, -1]).sum()
        slope = self.slopes(sums, start)[1]
        gram = self._blocks(sums, start, [(0, 0)])[0] / (priors[0] * (1 - priors[0]))
        sizes = priors * gram[-1, -1]
        means = -slope[:, :-1] / sizes[:, None]
        within = gram[:-1, :-1] - (means.T * sizes) @ means
        ridge = _SHRINKAGE * np.diag(gram)[:-1] + self._penalties[:-1] * self.outputs
        weights = means @ np.linalg.pinv(within + np.diag(ridge), hermitian=True) * gram[-1, -1]
        step = np.column_stack([weights, -(weights * means).sum(axis=1) / 2])
        tried: list[Floats] = [start + share * (step - step.mean(axis=0)) for share in _SHARES]
        return min(tried, key=lambda each: self.slopes(judge, each)[0])

    def layer(self, weights: Floats) -> Floats:
        """The weights of every slot as it is in SQL, not centred."""
        layer = np.zeros((len(weights), self._encoding.width + 1))
        layer[:, self._used] = self._detrending.plain_weights(weights)
        layer[:, -1] -= weights @ self._means
        return layer

    def penalty(self, weights: Floats) -> float:
        return float((self._penalties * weights**2).sum()) / 2

    def slopes(self, sums: LinearSums, weights: Floats) -> tuple[float, Floats]:
        loss, slopes = sums.slopes(self.layer(weights))
        centred = self._centred(slopes[:, self._used])
        return loss + self.penalty(weights), centred + self._penalties * weights

    def hessian(self, sums: LinearSums, weights: Floats) -> Floats:
        """Whole, without the penalty."""
        pairs = list(combinations_with_replacement(range(self.outputs), 2))
        blocks = dict(zip(pairs, self._blocks(sums, weights, pairs), strict=True))
        outputs = range(self.outputs)
        return np.block([[blocks[min(a, b), max(a, b)] for b in outputs] for a in outputs])

    def whole_solver(self, hessian: Floats, damping: float) -> Solver:
        inverse = self._inverse(hessian, self.outputs, damping)
        return self._balanced(lambda slope: (inverse @ slope.ravel()).reshape(slope.shape))

    def partial_solver(
        self, sums: LinearSums, weights: Floats, shape: str, damping: float
    ) -> Solver:
        if shape == "diagonal":
            diagonal = sums.diagonal(self.layer(weights))[:, self._used]
            diagonal += self._penalties + max(damping, _FLAT) * diagonal[:, -1:]
            return self._balanced(lambda slope: slope / diagonal)
        blocks = self._blocks(sums, weights, [(k, k) for k in range(self.outputs)])
        if shape == "once" and damping:
            blocks[0] = _cleaned(blocks[0], 1 / damping)
        inverses = np.array([self._inverse(block, 1, damping) for block in blocks])
        return self._balanced(lambda slope: np.einsum("kij,kj->ki", inverses, slope))

    def standard_errors(self, hessian: Floats) -> tuple[Floats, int]:
        """In the columns' own units, with NaN where there is none, and the rank of the slots."""
        factors, shares = own_units(self._encoding)
        inverse = self._inverse(hessian, self.outputs, 0.0)
        covariance, size = inverse @ hessian @ inverse, len(self._used)
        intercept, to_plain = shares[self._used] - self._means, self._detrending.plain_weights
        variances = np.full((self.outputs, self._encoding.width + 1), np.nan)
        for output in range(self.outputs):
            own = slice(output * size, (output + 1) * size)
            plain = to_plain(to_plain(covariance[own, own]).T)
            variances[output, self._used] = np.diag(plain)
            variances[output, -1] = intercept @ plain @ intercept
        errors = np.sqrt(np.where(variances > 0, variances, np.nan)) * factors
        return errors, round(float(np.vdot(inverse, hessian)))

    def _blocks(self, sums: LinearSums, weights: Floats, pairs: list[tuple[int, int]]) -> Floats:
        blocks = sums.curvature(self.layer(weights), pairs)[:, self._used][:, :, self._used]
        return self._centred(self._centred(blocks).swapaxes(1, 2))

    def _centred(self, sums: Floats) -> Floats:
        return self._detrending.residual_sums(sums - sums[..., -1:] * self._means)

    def _inverse(self, hessian: Floats, outputs: int, damping: float) -> Floats:
        """`damping` is in shares of all the rows. It stands in for those that a sample missed."""
        added = np.tile(self._penalties, outputs) + damping * hessian[-1, -1]
        # A penalty in a tiny column's own units can dwarf every other curvature.
        scales = np.maximum(1.0, added / max(hessian.max(), 1e-300)) ** -0.5
        scaled = (hessian + np.diag(added)) * np.outer(scales, scales)
        return np.asarray(np.linalg.pinv(scaled, _FLAT, hermitian=True) * np.outer(scales, scales))

    def _balanced(self, solver: Solver) -> Solver:
        """Adding the same to every class's score changes nothing, so steps add up to zero."""
        if self.outputs == 1:
            return solver

        def balanced(slope: Floats) -> Floats:
            step = solver(slope - slope.mean(axis=0))
            return np.asarray(step - step.mean(axis=0))

        return balanced


def _cleaned(block: Floats, rows: float) -> Floats:
    """Evens out the eigenvalues that chance alone would spread, by the share that it explains.

    Those outside that band stay, or the flat directions of correlated columns would be hidden.
    """
    size, scales = len(block), np.maximum(np.diag(block), 1e-300) ** 0.5
    values, vectors = np.linalg.eigh(block / scales / scales[:, None])
    share = min(1.0, size / rows / max(float(values.var()), 1e-300))
    is_noise = np.abs(np.sqrt(np.abs(values)) - 1) < min((size / rows) ** 0.5, 0.5)
    values += share * is_noise * (1 - values)
    return np.asarray((vectors * values) @ vectors.T * scales * scales[:, None])
