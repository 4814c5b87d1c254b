"""Prior variances of coefficients, learned from the evidence and pooled through shared factors.

Each coefficient has a spike-and-slab prior: it is either zero or drawn from N(0, v). Its log v, and
its log-odds of not being zero, are both base + loadings @ factors, with a standard normal prior on
the factors. Columns that share a factor borrow strength from each other, so a basis can turn out
dense or sparse. The factors follow the evidence (empirical Bayes), by damped Fisher scoring.

The solver needs a Gaussian prior, so each coefficient gets the effective variance that shrinks it
exactly as much as that mixture would, given what the data and the other coefficients say.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special
from scipy.sparse.linalg import splu

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.linalg import Cholesky

_LOG_VARIANCE_RANGE = (-30.0, 16.0)
_LONGEST_STEP = 3.0
_DAMPING = 0.7
_DENSE_FACTORS = 600


@dataclass(frozen=True)
class Hyperprior:
    """For k coefficients: k rows for the log-variances, then k for the log-odds."""

    base: Floats
    loadings: sparse.csr_array

    def at(self, factors: Floats) -> tuple[Floats, Floats]:
        """Return the variances and the log-odds."""
        log_variances, log_odds = (self.base + self.loadings @ factors).reshape(2, -1)
        return np.exp(np.clip(log_variances, *_LOG_VARIANCE_RANGE)), log_odds

    def factors_of(self, count: int) -> Ints:
        """Return the factors on which the first `count` coefficients load."""
        starts, places, half = self.loadings.indptr, self.loadings.indices, len(self.base) // 2
        return np.union1d(places[: starts[count]], places[starts[half] : starts[half + count]])


@dataclass(frozen=True)
class CoefficientPosterior:
    """The Gaussian posterior of the coefficients under their effective variances."""

    variances: Floats
    mean: Floats
    covariance: Floats
    freedom: Floats  # each coefficient's degrees of freedom, from 0 (all prior) to 1 (all data)

    @classmethod
    def of(cls, gram: Floats, target: Floats, variances: Floats) -> "CoefficientPosterior":
        """Combine the prior with the likelihood exp(target·w - ½ w·gram·w)."""
        covariance = Cholesky(gram + np.diag(1 / variances)).inverse()
        freedom = np.clip(np.einsum("ij,ij->i", covariance, gram), 1e-40, 1)
        return cls(variances, covariance @ target, covariance, freedom)


@dataclass(frozen=True)
class SpikeAndSlab:
    """Each coefficient's posterior under its own prior, the others being integrated out."""

    inclusion: Floats  # the posterior probability of not being zero
    shrinkage: Floats  # the share of the estimate that is kept, if so
    variances: Floats  # effective

    @classmethod
    def of(
        cls, information: Floats, z2: Floats, variances: Floats, log_odds: Floats
    ) -> "SpikeAndSlab":
        """`information` and `z2` are each estimate's precision and its squared z-score."""
        ratio = variances * information
        shrinkage = ratio / (1 + ratio)
        log_posterior_odds = log_odds + 0.5 * (z2 * shrinkage - np.log1p(ratio))
        inclusion = special.expit(log_posterior_odds)
        effective = inclusion * variances / (1 + ratio * special.expit(-log_posterior_odds))
        return cls(inclusion, shrinkage, np.maximum(effective, np.exp(_LOG_VARIANCE_RANGE[0])))


def tune_variances(
    gram: Floats,
    target: Floats,
    hyperprior: Hyperprior,
    factors: Floats,
    variances: Floats,
    rejected: Floats,
    *,
    tol: float = 0.01,
    max_iter: int = 25,
) -> tuple[Floats, CoefficientPosterior]:
    """Return the factors that the evidence favours, and the posterior that they give.

    `rejected`, of shape (2, m), holds the information and z² of the hyperprior's last m
    coefficients, which were screened and not admitted. Without them, the admitted ones would make
    their whole kind look important.
    """
    loadings = hyperprior.loadings
    transposed = loadings.T.tocsr()
    squares, weighted = transposed.power(2), transposed.copy()
    posterior = CoefficientPosterior.of(gram, target, variances)
    for _ in range(max_iter):
        own = np.diagonal(posterior.covariance)
        information = np.r_[posterior.freedom / own, rejected[0]]
        z2 = np.r_[np.minimum(posterior.mean**2 / own / posterior.freedom, 1e12), rejected[1]]
        slab, log_odds = hyperprior.at(factors)
        mixture = SpikeAndSlab.of(information, z2, slab, log_odds)
        kept = mixture.shrinkage
        surplus = mixture.inclusion - special.expit(log_odds)
        score = np.r_[mixture.inclusion * 0.5 * kept * (z2 * (1 - kept) - 1), surplus]
        fisher = np.r_[mixture.inclusion * 0.5 * kept**2, surplus**2]
        # Fisher's information vanishes as a variance does. Adding |score| bounds the step there.
        weighted.data = transposed.data * fisher[transposed.indices]
        ridge = 1 + np.abs(squares @ score)
        step = _solve(weighted @ loadings, ridge, transposed @ score - factors)
        factors = factors + step * min(
            _DAMPING, _LONGEST_STEP / (np.abs(loadings @ step).max() + 1e-9)
        )
        wanted = SpikeAndSlab.of(information, z2, *hyperprior.at(factors)).variances[: len(own)]
        variances = variances * (wanted / variances) ** _DAMPING
        before, posterior = posterior, CoefficientPosterior.of(gram, target, variances)
        if np.abs(posterior.freedom - before.freedom).max() < tol:
            break
    return factors, posterior


def _solve(matrix: sparse.csr_array, ridge: Floats, right: Floats) -> Floats:
    """Solve (matrix + diag(ridge)) x = right. Most factors meet only a few others."""
    if len(ridge) <= _DENSE_FACTORS:
        return Cholesky(matrix.toarray() + np.diag(ridge)).solve(right)
    whole = (matrix + sparse.diags_array(ridge)).tocsc()
    return splu(whole, permc_spec="COLAMD", diag_pivot_thresh=0).solve(right)
