import numpy as np
import pytest
from scipy import optimize, sparse, stats

from prefelicit.core.variances import Hyperprior, tune_variances

NONE_LEFT_OUT = np.zeros((2, 0))


def test_a_shared_variance_maximises_the_exact_evidence():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(60, 12))
    observed = matrix @ rng.normal(0, 0.4, 12) + rng.normal(size=60)

    def cost(factor):
        covariance = np.eye(60) + np.exp(3 * factor) * matrix @ matrix.T
        return 0.5 * factor**2 - stats.multivariate_normal(cov=covariance).logpdf(observed)

    hyperprior = Hyperprior(
        np.repeat([0.0, 30.0], 12), sparse.csr_array(np.repeat([[3.0], [0]], 12, axis=0))
    )
    factors, _ = tune_variances(
        matrix.T @ matrix,
        matrix.T @ observed,
        hyperprior,
        np.zeros(1),
        np.ones(12),
        NONE_LEFT_OUT,
        tol=1e-7,
        max_iter=99,
    )
    assert factors[0] == pytest.approx(optimize.minimize_scalar(cost, bounds=(-3, 3)).x, abs=1e-3)


def test_independent_coefficients_get_the_exact_spike_and_slab_mean():
    estimates = np.array([0.0, 1, 2.5, 4, -9])
    hyperprior = Hyperprior(np.repeat([np.log(4), -2.0], 5), sparse.csr_array((10, 1)))
    _, posterior = tune_variances(
        np.eye(5),
        estimates,
        hyperprior,
        np.zeros(1),
        np.ones(5),
        NONE_LEFT_OUT,
        tol=1e-9,
        max_iter=99,
    )
    slab = np.exp(-2) * stats.norm.pdf(estimates, scale=5**0.5)
    assert posterior.mean == pytest.approx(
        0.8 * estimates * slab / (slab + stats.norm.pdf(estimates))
    )
