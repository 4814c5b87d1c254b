"""Which pair to ask about, and how sure the best option is, given Gaussian beliefs."""

from dataclasses import dataclass

import numpy as np

from prefelicit.core.arrays import Floats, Ints

_LOGISTIC_VARIANCE = 2.9  # of the normal nearest to the logistic
_BELL = float(np.pi * np.log(2) / 2)
# Assume more noise than is estimated: a question that is too easy wastes less than one too hard.
_CAUTION = 1.6
_N_DRAWS = 2_000


@dataclass(frozen=True)
class Beliefs:
    """Some options' utilities: `mean`, plus `design` times uncertain weights, plus a private part.

    Options of one item share their private part, which no answer has touched yet.
    """

    mean: Floats  # (n,)
    design: Floats  # (n, k)
    weights_covariance: Floats  # (k, k)
    private: Floats  # (n,) variances
    items: Ints  # (n,)

    def take(self, rows: Ints) -> "Beliefs":
        return Beliefs(
            self.mean[rows],
            self.design[rows],
            self.weights_covariance,
            self.private[rows],
            self.items[rows],
        )

    def variances(self, design: Floats | None = None) -> Floats:
        design = self.design if design is None else design
        return np.maximum(np.vecdot(design @ self.weights_covariance, design), 0) + self.private

    def covariance(self) -> Floats:
        shared = self.design @ self.weights_covariance @ self.design.T
        return shared + self.private * (self.items == self.items[:, None])


def doubts(beliefs: Beliefs) -> Floats:
    """Return each option's variance, apart from a shift or a stretch, which reorder nothing."""
    design, mean = beliefs.design - beliefs.design.mean(axis=0), beliefs.mean - beliefs.mean.mean()
    if (size := mean @ mean) > 1e-12:
        design -= np.outer(mean, mean @ design / size)
    return beliefs.variances(design)


def gains(beliefs: Beliefs, noise: float) -> Floats:
    """Return, for each pair, the bits that its answer is expected to tell about the utilities.

    That is the answer's entropy, less what would remain if the utilities were known. A normal
    stands in for the logistic noise, and exp(-z² / (π ln 2)) for the entropy of Φ(z).
    """
    scale = _LOGISTIC_VARIANCE * (_CAUTION * noise) ** 2
    covariance = (beliefs.covariance() / scale).astype(np.float32)
    own = np.diagonal(covariance)
    variance = np.maximum(own + own[:, None] - 2 * covariance, 0)
    mean = ((beliefs.mean - beliefs.mean.mean()) / np.sqrt(scale)).astype(np.float32)
    # The limit keeps exp away from subnormal numbers, which are slow.
    squares = np.minimum(np.subtract.outer(mean, mean) ** 2 / 2, 60 * (variance + 1))
    entropy = np.exp(-squares / (_BELL * (variance + 1)))
    variance += _BELL
    return np.maximum(entropy - np.sqrt(_BELL / variance) * np.exp(-squares / variance), 0)


def chances_of_best(beliefs: Beliefs, rng: np.random.Generator) -> Floats:
    """Return the probability that no option is better than each, from posterior draws."""
    values, vectors = np.linalg.eigh(beliefs.weights_covariance)
    root = beliefs.design @ (vectors * np.sqrt(np.maximum(values, 0)))
    _, first, items = np.unique(beliefs.items, return_index=True, return_inverse=True)
    draws = rng.standard_normal((_N_DRAWS, len(values))) @ root[first].T + beliefs.mean[first]
    draws += rng.standard_normal(draws.shape, np.float32) * np.sqrt(beliefs.private[first])
    return np.bincount(draws.argmax(axis=1), minlength=len(first))[items] / _N_DRAWS
