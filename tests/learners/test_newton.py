import numpy as np

from sqlminer.learners.newton import minimise


def test_one_output_without_curvature_does_not_stall_the_others():
    """Each output's loss is exp(w) - w, which is nearly flat far below its optimum of 0."""
    start, scans = -np.arange(30.0)[:, None], []

    def slopes(weights):
        scans.append(weights)
        bent = np.exp(np.minimum(weights, 500))
        return float((bent - weights).sum()), bent - 1

    best = minimise(slopes, lambda _, at: lambda slope: slope / np.exp(at), start, 1e-12)
    np.testing.assert_allclose(best.weights, 0, atol=1e-4)
    assert len(scans) < 25
