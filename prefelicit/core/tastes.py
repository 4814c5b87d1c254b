"""Personal tastes: a mixed logit, whose random effects expectation propagation integrates out.

A row's margin is the population's plus ψ·v, where ψ is the row's taste features and v its user's
tastes, with the prior N(0, spread).
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.likelihood import Coupling, Terms
from prefelicit.core.propagation import Approximation, Sites
from prefelicit.core.threads import map_blocks

_BLOCK_ROWS = 16_384
# The spread's correlations are shrunk as if this many more users had shown none.
_PRIOR_USERS = 3.0
# Soft bounds on a taste's standard deviation, for users too few or too consistent to set it.
_NARROW_TASTE, _WIDE_TASTE = 0.05, 3.0
_LARGEST_CHANGE = 3.0
_FLATTENING = 0.35


@dataclass(frozen=True)
class _Batch:
    """Users with equally many rows, whose small matrices stack."""

    rows: slice
    users: slice


class Tastes(Approximation):
    """The posterior of every user's tastes.

    Parameters
    ----------
    offsets : (n,) the population's margins.
    features : (n, d) differences of the taste features.
    users : (n,) codes 0, 1, 2... in ascending order. Sorting users by their number of rows first
        is faster.
    spread : (d, d) prior covariance.
    """

    def __init__(
        self, sites: Sites, offsets: Floats, features: Floats, users: Ints, spread: Floats
    ) -> None:
        self.sites, self.offsets, self.features = sites, offsets, features
        self.users, self.spread = users, spread
        counts = np.bincount(users)
        self._batches = _batches(counts)
        n_rows, width = features.shape
        self.variance = np.zeros(n_rows)
        # Tastes are whitened by the prior. These are each user's mean and covariance root, and
        # `roots` holds each row's features times its user's root.
        self._means = np.zeros((len(counts), width))
        self._user_roots = np.zeros((len(counts), width, width))
        self.roots = np.zeros((n_rows, width))
        self.condition()

    def condition(self) -> None:
        width = len(self.spread)
        self.prior_root = spread_root(self.spread)
        centred = self.sites.centred(self.features)

        def condition(batch: _Batch) -> None:
            shape = (batch.users.stop - batch.users.start, -1)
            whitened = (self.features[batch.rows] @ self.prior_root).reshape(*shape, width)
            weighted = whitened
            if centred is not self.features:
                weighted = (centred[batch.rows] @ self.prior_root).reshape(*shape, width)
            weighted = weighted * self.sites.precision[batch.rows].reshape(*shape, 1)
            precision = weighted.mT @ whitened + np.eye(width)
            roots = _inverse_lower(np.linalg.cholesky(precision)).mT
            rooted = whitened @ roots
            self._user_roots[batch.users] = roots
            self.roots[batch.rows] = rooted = rooted.reshape(-1, width)
            self.variance[batch.rows] = np.einsum("ij,ij->i", rooted, rooted)

        list(map_blocks(condition, self._batches))
        self.move_to(self.offsets)

    def move_to(self, offsets: Floats) -> None:
        """Take other margins for the population, which changes the posterior means alone."""
        self.offsets, self.mean = offsets, offsets.copy()
        residual = -self.sites.slope(offsets)

        def update(batch: _Batch) -> None:
            shape = (batch.users.stop - batch.users.start, -1)
            rooted = self.roots[batch.rows].reshape(*shape, len(self.spread))
            pulled = rooted.mT @ residual[batch.rows].reshape(*shape, 1)
            self._means[batch.users] = (self._user_roots[batch.users] @ pulled)[..., 0]
            self.mean[batch.rows] += (rooted @ pulled).ravel()

        list(map_blocks(update, self._batches))

    def learn_spread(self) -> float:
        """Take one fixed-point step on the spread's evidence; return about the nats gained."""
        width = len(self.spread)
        roots = self._user_roots.transpose(0, 2, 1).reshape(-1, width)
        prior_root, inverse_root = self.prior_root, np.linalg.inv(self.prior_root)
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
        root = self.prior_root @ vectors * np.sqrt(values)
        self.spread = root @ root.T
        self.condition()
        return 0.5 * float(np.sum((observed - expected) * (vectors * np.log(values) @ vectors.T)))

    def terms(self) -> Terms:
        """Return the loss's derivatives by the population's margins, with tastes integrated out."""
        sites = self.sites
        explained = Coupling(self.users, sites.centred(self.roots), sites.precision)
        couplings = (*sites.couplings(), explained)
        return Terms(sites.loss, sites.slope(self.mean), sites.precision, couplings)

    def scale_error(self) -> float:
        """Return the relative error in the population's utility that comes from the spread's own.

        Tastes of variance v flatten the logistic curve by √(1 + 0.35 v), and the fit steepens the
        utility to match. Each direction's variance is in doubt as far as the prior set it.
        """
        roots = self._user_roots.transpose(0, 2, 1).reshape(-1, len(self.spread))
        unknown, vectors = np.linalg.eigh(roots.T @ roots / len(self._means))
        information = len(self._means) * (1 - unknown) ** 2 / 2
        variances = ((self.features @ (self.prior_root @ vectors)) ** 2).mean(axis=0)
        doubts = variances / (1 + information)
        error = np.sqrt(doubts.sum() ** 2 + doubts @ variances)
        return float(_FLATTENING * error / 2 / (1 + _FLATTENING * variances.sum()))

    def posterior(self) -> tuple[Floats, Floats]:
        """Return each user's mean, (users, d), and covariance, (users, d, d)."""
        roots = self.prior_root @ self._user_roots
        return self._means @ self.prior_root.T, roots @ roots.mT


def spread_root(spread: Floats) -> Floats:
    """Return the symmetric roots of (..., d, d) covariances.

    Such a root changes smoothly with its covariance, and so do draws made with it.
    """
    values, vectors = np.linalg.eigh(spread)
    sizes = np.sqrt(np.maximum(values, 1e-14 * values[..., -1:]))
    return vectors * sizes[..., None, :] @ vectors.mT


def _batches(counts: Ints) -> list[_Batch]:
    starts = np.r_[0, np.cumsum(counts)]
    edges = np.flatnonzero(np.diff(counts, prepend=0, append=0)).tolist()
    batches = []
    for first, last in pairwise(edges):
        size = max(_BLOCK_ROWS // counts[first], 1)
        for low in range(first, last, size):
            high = min(low + size, last)
            batches.append(_Batch(slice(starts[low], starts[high]), slice(low, high)))
    return batches


def _inverse_lower(lower: np.ndarray) -> np.ndarray:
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
