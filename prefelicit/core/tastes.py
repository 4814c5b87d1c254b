"""Personal tastes, by expectation propagation.

A row's margin is the population's plus ψ·v, where ψ is the row's taste features and v its user's
tastes, with the prior N(0, spread). Each row's likelihood is replaced by a Gaussian "site" in its
margin, chosen to match the mean and variance that the true likelihood gives. Unlike a Laplace
approximation, that stays close to exact integration when a user has only a few answers.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.likelihood import GradedLikelihood, Terms
from prefelicit.core.links import BlurredLogit
from prefelicit.core.threads import map_blocks, row_blocks

_BLOCK_ROWS = 16_384
_DAMPING = 0.8
_MAX_SWEEPS = 1_000
# The spread's correlations are shrunk as if this many more users had shown none.
_PRIOR_USERS = 3.0
# Soft bounds on a taste's standard deviation, for users too few or too consistent to set it.
_NARROW_TASTE, _WIDE_TASTE = 0.05, 3.0
_LARGEST_CHANGE = 3.0


@dataclass(frozen=True)
class _Batch:
    """Users with equally many rows, whose small matrices stack."""

    rows: slice
    users: slice


class Tastes:
    """The posterior of every user's tastes, given the population's margins.

    Parameters
    ----------
    features : (n, d) differences of the taste features.
    users : (n,) codes 0, 1, 2... in ascending order. Sorting users by their number of rows first
        is faster.
    spread : (d, d) prior covariance.
    """

    def __init__(
        self, likelihood: GradedLikelihood, features: Floats, users: Ints, spread: Floats
    ) -> None:
        self.likelihood = likelihood
        self.features = features
        self.users = users
        self.spread = spread
        counts = np.bincount(users)
        self._batches = _batches(counts)
        n_rows, width = features.shape
        # A site is exp(site_shift · margin - ½ site_precision · margin²).
        self.site_precision = np.zeros(n_rows)
        self.site_shift = np.zeros(n_rows)
        self.personal = np.zeros(n_rows)
        self._variance = np.zeros(n_rows)
        # In units of the prior: each user's mean and covariance root; each row's features by it.
        self._means = np.zeros((len(counts), width))
        self._roots = np.zeros((len(counts), width, width))
        self._rooted = np.zeros((n_rows, width))
        self._prior_root = np.eye(width)

    def condition(self, margins: Floats) -> None:
        """Compute each user's posterior from the sites, the spread and the population's margins."""
        width = len(self.spread)
        values, vectors = np.linalg.eigh(self.spread)
        self._prior_root = vectors * np.sqrt(np.maximum(values, 1e-14 * values[-1]))

        def condition(batch: _Batch) -> None:
            shape = (batch.users.stop - batch.users.start, -1)
            whitened = (self.features[batch.rows] @ self._prior_root).reshape(*shape, width)
            weighted = whitened * self.site_precision[batch.rows].reshape(*shape, 1)
            precision = weighted.mT @ whitened + np.eye(width)
            roots = _inverse_lower(np.linalg.cholesky(precision)).mT
            rooted = whitened @ roots
            self._roots[batch.users] = roots
            self._rooted[batch.rows] = rooted = rooted.reshape(-1, width)
            self._variance[batch.rows] = np.einsum("ij,ij->i", rooted, rooted)

        list(map_blocks(condition, self._batches))
        self.recentre(margins)

    def recentre(self, margins: Floats) -> None:
        """Update the posterior means alone, after the population's margins have moved."""
        residual = self.site_shift - self.site_precision * margins

        def recentre(batch: _Batch) -> None:
            shape = (batch.users.stop - batch.users.start, -1)
            rooted = self._rooted[batch.rows].reshape(*shape, len(self.spread))
            pulled = rooted.mT @ residual[batch.rows].reshape(*shape, 1)
            self._means[batch.users] = (self._roots[batch.users] @ pulled)[..., 0]
            self.personal[batch.rows] = (rooted @ pulled).ravel()

        list(map_blocks(recentre, self._batches))

    def match_sites(self, margins: Floats, thresholds: Floats) -> list[Terms]:
        """Refit every site against the rest of its user's evidence; return the rows' terms."""
        weights = self.likelihood.weights

        def match(rows: slice) -> Terms:
            weight = 1.0 if weights is None else weights[rows]
            # A row of weight 3 is three equal sites, of which one is taken out.
            copies = np.maximum(weight, 1)
            precision, shift = self.site_precision[rows], self.site_shift[rows]
            mean, variance = margins[rows] + self.personal[rows], self._variance[rows]
            kept = np.maximum(1 - precision / copies * variance, 1e-9)
            mean, variance = (mean - shift / copies * variance) / kept, variance / kept
            terms = self.likelihood.take(rows, BlurredLogit(variance)).evaluate(mean, thresholds)
            kept = np.maximum(1 - terms.curvature / weight * variance, 1e-3)
            more_precision = terms.curvature / kept - precision
            more_shift = (terms.curvature * mean - terms.slope) / kept - shift
            share: Floats | float = _DAMPING
            if weights is not None:
                # Copies all move at once, and would overshoot: they may move their margin only
                # about one standard deviation a sweep.
                spread = self._variance[rows]
                pull = more_shift - more_precision * (margins[rows] + self.personal[rows])
                leap = np.maximum(np.abs(more_precision) * spread, np.abs(pull) * np.sqrt(spread))
                share = _DAMPING / np.clip(leap, 1 + np.log(copies), copies)
            precision += share * more_precision
            shift += share * more_shift
            return terms

        return list(map_blocks(match, row_blocks(len(margins), _BLOCK_ROWS)))

    def learn_spread(self) -> float:
        """Take one fixed-point step on the spread's evidence; return about what it gained."""
        width = len(self.spread)
        roots = self._roots.transpose(0, 2, 1).reshape(-1, width)
        prior_root, inverse_root = self._prior_root, np.linalg.inv(self._prior_root)
        restraint = _PRIOR_USERS / np.diagonal(self.spread) + 1 / _WIDE_TASTE**2
        expected = len(self._means) * np.eye(width) - roots.T @ roots
        expected += (prior_root.T * restraint) @ prior_root
        observed = self._means.T @ self._means + _PRIOR_USERS * np.eye(width)
        observed += _NARROW_TASTE**2 * inverse_root @ inverse_root.T
        # The change X solves X · expected · X = observed; its square is MacKay's update.
        half = _matrix_power(expected, 0.5)
        inverse_half = np.linalg.inv(half)
        values, vectors = np.linalg.eigh(
            inverse_half @ _matrix_power(half @ observed @ half, 0.5) @ inverse_half
        )
        values = np.clip(values**2, 1 / _LARGEST_CHANGE, _LARGEST_CHANGE)
        root = self._prior_root @ vectors * np.sqrt(values)
        self.spread = root @ root.T
        return 0.5 * float(np.sum((observed - expected) * (vectors * np.log(values) @ vectors.T)))

    def slope(self, margins: Floats) -> Floats:
        """Return the loss's derivative by each population margin, the tastes integrated out."""
        return self.site_precision * (margins + self.personal) - self.site_shift

    def coupling(self, rows: slice) -> tuple[int, int, sparse.csc_array]:
        """Return the first and last user of some rows, and C with C.T C = what tastes explain."""
        users, width = self.users[rows], len(self.spread)
        values = self._rooted[rows] * self.site_precision[rows, None]
        places = (users - users[0])[:, None] * width + np.arange(width)
        starts = np.arange(len(users) + 1) * width
        shape = ((users[-1] - users[0] + 1) * width, len(users))
        return (
            users[0],
            users[-1],
            sparse.csc_array((values.ravel(), places.ravel(), starts), shape),
        )

    def posterior(self) -> tuple[Floats, Floats]:
        """Return each user's mean, (users, d), and covariance, (users, d, d)."""
        roots = self._prior_root @ self._roots
        return self._means @ self._prior_root.T, roots @ roots.mT


def one_posterior(
    likelihood: GradedLikelihood,
    thresholds: Floats,
    margins: Floats,
    features: Floats,
    mean: Floats,
    covariance: Floats,
) -> tuple[Floats, Floats, bool]:
    """Return one person's mean and covariance after some answers, and whether they converged."""
    tastes = Tastes(likelihood, features, np.zeros(len(margins), dtype=int), covariance)
    margins = margins + features @ mean
    tastes.condition(margins)
    converged = False
    for _ in range(_MAX_SWEEPS):
        before = tastes.personal.copy()
        tastes.match_sites(margins, thresholds)
        tastes.condition(margins)
        if converged := bool(np.abs(tastes.personal - before).max() < 1e-3):
            break
    means, covariances = tastes.posterior()
    return mean + means[0], covariances[0], converged


def _batches(counts: Ints) -> list[_Batch]:
    starts = np.r_[0, np.cumsum(counts)]
    edges = np.flatnonzero(np.diff(counts, prepend=0, append=0))
    batches = []
    for first, last in pairwise(edges):
        size = max(_BLOCK_ROWS // counts[first], 1)
        for low in range(first, last, size):
            high = min(low + size, last)
            batches.append(_Batch(slice(starts[low], starts[high]), slice(low, high)))
    return batches


def _inverse_lower(lower: Floats) -> Floats:
    """Invert stacked triangular matrices; for many small ones, substitution beats LAPACK."""
    width = lower.shape[-1]
    if len(lower) < 4 * width:
        return np.linalg.inv(lower)
    inverse = np.zeros_like(lower)
    for row in range(width):
        solved = -(lower[:, row, None, :row] @ inverse[:, :row])[:, 0]
        solved[:, row] += 1
        inverse[:, row] = solved / lower[:, row, row, None]
    return inverse


def _matrix_power(symmetric: Floats, power: float) -> Floats:
    values, vectors = np.linalg.eigh(symmetric)
    return vectors * np.maximum(values, 1e-300) ** power @ vectors.T
