"""Averaging a softmax over normal utilities, by quasi-Monte Carlo with fixed draws."""

from functools import cache

import numpy as np
from scipy import special

from prefelicit.core.arrays import Floats

BLOCK_CELLS = 250_000  # rows × draws, so that a block stays in cache
_LARGEST_EXPONENT = 40.0  # single precision holds sums and squares of such odds


@cache
def normal_draws(n_dimensions: int, n_draws: int) -> Floats:
    """Return shape (dimensions, draws): antithetic Sobol points with exactly unit covariance."""
    from scipy.stats import qmc

    half = max(n_draws // 2, 1 << n_dimensions.bit_length())
    points = qmc.Sobol(n_dimensions, scramble=False).random(2 * half)[half:]
    normal = special.ndtri(points).T
    whitened = np.linalg.solve(np.linalg.cholesky(normal @ normal.T / half), normal)
    return np.hstack([whitened, -whitened]).astype(np.float32)


def drawn_values(means: Floats, roots: Floats, draws: Floats) -> Floats:
    """Return means + roots @ draws in the precision of the draws, for (n, d) roots."""
    values = roots.astype(draws.dtype) @ draws
    values += means.astype(draws.dtype)[:, None]
    return values


def drawn_odds(means: Floats, roots: Floats, n_draws: int) -> Floats:
    """Return exp(means + roots @ z), of shape (n, draws), for (n, d) roots of the covariance."""
    exponents = drawn_values(means, roots, normal_draws(roots.shape[1], n_draws))
    return np.exp(exponents.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT, out=exponents), exponents)


def mean_softmax(utilities: Floats) -> Floats:
    """Return each option's chance, from (slates, options, draws) utilities, which it overwrites."""
    utilities -= utilities.max(axis=1, keepdims=True)
    odds = np.exp(utilities, out=utilities)
    totals = (odds @ (1 / odds.sum(axis=1))[..., None])[..., 0].astype(float)
    return totals / totals.sum(axis=1, keepdims=True)
