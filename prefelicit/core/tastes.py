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
from prefelicit.core.threads import map_blocks, row_blocks

_BLOCK_ROWS = 16_384
# The spread's correlations are shrunk as if this many more users had shown none.
_PRIOR_USERS = 3.0
# Soft bounds on a taste's standard deviation, for users too few or too consistent to set it.
_NARROW_TASTE, _WIDE_TASTE = 0.05, 3.0
_LONGEST_STEP = 1.1  # in the logarithm of a variance
_LENGTHENING, _LONGEST_STRIDE, _LEAST_COSINE = 1.4, 3.0, 0.5
_FLATTENING = 0.35


@dataclass(frozen=True)
class _Block:
    """Some consecutive users. Those with equally many rows are a run, whose matrices stack."""

    rows: slice
    users: slice
    runs: list[tuple[slice, slice]]  # rows and users, counted from the block's start

    def products(self, left: Floats, right: Floats) -> Floats:
        """Return each user's left.T @ right, for the block's rows of shapes (n, p) and (n, q)."""
        out = np.empty((self.users.stop - self.users.start, left.shape[1], right.shape[1]))
        for rows, users in self.runs:
            np.matmul(_stacked(left[rows], users).mT, _stacked(right[rows], users), out[users])
        return out

    def apply(self, values: Floats, matrices: Floats, out: Floats) -> None:
        """Write each of the block's rows of `values` times its user's matrix."""
        for rows, users in self.runs:
            np.matmul(_stacked(values[rows], users), matrices[users], _stacked(out[rows], users))


class Tastes(Approximation):
    """The posterior of every user's tastes.

    Parameters
    ----------
    offsets : (n,) the population's margins.
    features : (n, d) differences of the taste features. Every array of that shape takes its type.
    users : (n,) codes 0, 1, 2... in ascending order. Sorting users by their number of rows first
        is faster.
    spread : (d, d) prior covariance.
    """

    def __init__(
        self, sites: Sites, offsets: Floats, features: Floats, users: Ints, spread: Floats
    ) -> None:
        self.sites, self.offsets, self.features = sites, offsets, np.ascontiguousarray(features)
        self.users, self.spread = users, spread
        counts = np.bincount(users)
        self._blocks = _blocks(counts)
        width = features.shape[1]
        # Tastes are whitened by the prior. These are each user's mean and covariance root, and
        # `roots` holds each row's features times its user's root.
        self._means = np.zeros((len(counts), width))
        self._user_roots = np.zeros((len(counts), width, width))
        self.roots = np.empty_like(self.features)
        self._last_change, self._stride = np.zeros_like(spread), 1.0
        self.condition()

    def condition(self) -> None:
        self.prior_root = root = spread_root(self.spread)
        centred = self.sites.centred(self.features)
        # What is left of the rows' roots once each answer's own mean is taken out.
        self._explained = self.roots if centred is self.features else centred

        def condition(block: _Block) -> None:
            features = self.features[block.rows].astype(float, copy=False)
            weighted = centred[block.rows] * self.sites.precision[block.rows, None]
            precision = root.T @ block.products(weighted, features) @ root
            precision += np.eye(len(root))
            self._user_roots[block.users] = roots = _inverse_lower(np.linalg.cholesky(precision)).mT
            block.apply(features, roots := root @ roots, self.roots[block.rows])
            if centred is not self.features:
                block.apply(centred[block.rows].astype(float), roots, centred[block.rows])

        list(map_blocks(condition, self._blocks))
        self.variance = np.einsum("ij,ij->i", self.roots, self.roots).astype(float, copy=False)
        self.move_to(self.offsets)

    def move_to(self, offsets: Floats) -> None:
        """Take other margins for the population, which changes the posterior means alone."""
        residual, moves = -self.sites.slope(offsets)[:, None], np.empty((len(offsets), 1))

        def update(block: _Block) -> None:
            roots = self.roots[block.rows].astype(float, copy=False)
            pulled = block.products(roots, residual[block.rows])
            self._means[block.users] = (self._user_roots[block.users] @ pulled)[..., 0]
            block.apply(roots, pulled, moves[block.rows])

        list(map_blocks(update, self._blocks))
        self.offsets, self.mean = offsets, offsets + moves[:, 0]

    def size(self) -> float:
        """Return the norm of the margins, with their uncertainty."""
        return float(np.sqrt(self.mean @ self.mean + self.variance.sum()))

    def rescale(self, factor: float) -> None:
        """Multiply every margin and taste. Only the sites may be refitted before `condition`."""
        self.offsets, self.mean = factor * self.offsets, factor * self.mean
        self.roots *= factor
        self.variance *= factor**2
        self.spread = factor**2 * self.spread
        self.sites.rescale(factor)

    def learn_spread(self) -> float:
        """Take one fixed-point step on the spread's evidence; return about the nats gained.

        The posterior follows at the next `condition`.
        """
        width = len(self.spread)
        roots = self._user_roots.transpose(0, 2, 1).reshape(-1, width)
        prior_root, inverse_root = self.prior_root, np.linalg.inv(self.prior_root)
        restraint = _PRIOR_USERS / np.diagonal(self.spread) + 1 / _WIDE_TASTE**2
        expected = (len(self._means) - 1) * (np.eye(width) - roots.T @ roots / len(self._means))
        expected += (prior_root.T * restraint) @ prior_root
        # What users share belongs to the population, and must not pass for spread.
        deviations = self._means - self._means.mean(axis=0)
        observed = deviations.T @ deviations + _PRIOR_USERS * np.eye(width)
        observed += _NARROW_TASTE**2 * inverse_root @ inverse_root.T
        # The change X solves X · expected · X = observed; its square is MacKay's update.
        half = _matrix_power(expected, 0.5)
        inverse_half = np.linalg.inv(half)
        values, vectors = np.linalg.eigh(
            inverse_half @ _matrix_power(half @ observed @ half, 0.5) @ inverse_half
        )
        logs = np.clip(2 * np.log(np.maximum(values, 1e-9)), -_LONGEST_STEP, _LONGEST_STEP)
        change = vectors * logs @ vectors.T
        # The sites follow the spread only slowly, so steps lengthen while they keep one direction.
        last = self._last_change
        agrees = np.vdot(change, last) > _LEAST_COSINE * np.linalg.norm(change) * np.linalg.norm(
            last
        )
        self._stride = min(_LENGTHENING * self._stride, _LONGEST_STRIDE) if agrees else 1.0
        self._last_change = change
        logs = np.clip(self._stride * logs, -_LONGEST_STEP, _LONGEST_STEP)
        root = self.prior_root @ vectors * np.exp(logs / 2)
        self.spread = root @ root.T
        return 0.5 * float(np.vdot(observed - expected, change))

    def terms(self) -> Terms:
        """Return the loss's derivatives by the population's margins, with tastes integrated out."""
        sites = self.sites
        explained = Coupling(self.users, self._explained, sites.precision)
        couplings = (*sites.couplings(), explained)
        return Terms(sites.loss, sites.slope(self.mean), sites.precision, couplings)

    def curvature_along(self, moves: Floats) -> float:
        """As for `terms`, but without building its sparse matrices."""
        pulls = self.sites.precision * self.sites.centred(moves)
        absorbed = (b.products(self.roots[b.rows], pulls[b.rows, None]) for b in self._blocks)
        return float(pulls @ moves - sum(np.vdot(each, each) for each in absorbed))

    def scale_error(self) -> float:
        """Return the relative error in the population's utility that comes from the spread's own.

        Tastes of variance v flatten the logistic curve by √(1 + 0.35 v), and the fit steepens the
        utility to match. Each direction's variance is in doubt as far as the prior set it.
        """
        roots = self._user_roots.transpose(0, 2, 1).reshape(-1, len(self.spread))
        unknown, vectors = np.linalg.eigh(roots.T @ roots / len(self._means))
        information = len(self._means) * (1 - unknown) ** 2 / 2
        axes = (self.prior_root @ vectors).T
        variances = np.vecdot(axes, axes @ (self.features.T @ self.features)) / len(self.mean)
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


def _blocks(counts: Ints) -> list[_Block]:
    starts = np.r_[0, np.cumsum(counts)]
    cuts = [rows.start for rows in row_blocks(int(starts[-1]), _BLOCK_ROWS)]
    blocks = []
    for first, last in pairwise(np.unique([*np.searchsorted(starts, cuts), len(counts)]).tolist()):
        own = (starts[first : last + 1] - starts[first]).tolist()
        edges = np.flatnonzero(np.diff(counts[first:last], prepend=0, append=0)).tolist()
        runs = [(slice(own[low], own[high]), slice(low, high)) for low, high in pairwise(edges)]
        blocks.append(_Block(slice(starts[first], starts[last]), slice(first, last), runs))
    return blocks


def _stacked(rows: Floats, users: slice) -> Floats:
    return rows.reshape(users.stop - users.start, -1, rows.shape[1])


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
