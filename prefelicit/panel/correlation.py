"""The correlation of two sets of levels that are both measured with error."""

import numpy as np

from prefelicit.core.arrays import Floats

_GRID = np.linspace(-1, 1, 2001)


def level_correlation(first: Floats, second: Floats, confidence: float) -> Floats:
    """Return the posterior median of the true levels' correlation, and its interval.

    Each argument holds posterior means and variances, of shape (2, n). The plain correlation of
    the means is attenuated: person i's estimates correlate by ρ √(r_i r'_i), where a reliability
    r is the share of the levels' variance that the scores have explained. ρ has a flat prior.
    """
    (x, x_reliability), (y, y_reliability) = _standardise(first), _standardise(second)
    attenuation = np.sqrt(x_reliability * y_reliability)
    log_likelihood = np.empty(len(_GRID) - 1)
    for cell, rho in enumerate((_GRID[1:] + _GRID[:-1]) / 2):
        seen = rho * attenuation
        terms = np.log1p(-(seen**2)) + (x**2 - 2 * seen * x * y + y**2) / (1 - seen**2)
        # Centring and scaling cost two degrees of freedom.
        log_likelihood[cell] = -0.5 * terms.mean() * (len(x) - 2)
    below = np.append(0, np.exp(log_likelihood - log_likelihood.max()).cumsum())
    return np.interp([0.5, (1 - confidence) / 2, (1 + confidence) / 2], below / below[-1], _GRID)


def _standardise(levels: Floats) -> tuple[Floats, Floats]:
    means, variances = levels
    explained = means.var()
    if explained < 1e-18:
        return np.zeros(len(means)), np.zeros(len(means))
    total = explained + variances.mean()
    reliability = np.maximum(1 - variances / total, explained / total / 4)
    values = (means - means.mean()) / np.sqrt(reliability)
    return values / np.sqrt((values**2).mean()), reliability
