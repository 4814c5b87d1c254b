"""What the solvers ask of a likelihood.

Each row of the data has a margin m = u(a) - u(b). A likelihood is a convex function of all the
margins and of a few thresholds, the cut points between grades. Rows need not be independent: those
of one choice, or of one user whose tastes are integrated out, are coupled in the Hessian.
"""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from scipy import sparse

from prefelicit.core.arrays import Floats, Ints


class Coupling:
    """A low-rank part of the Hessian by the margins: -F F.T for each group of rows.

    F holds the group's rows of `scales[:, None] * directions`.
    """

    def __init__(self, groups: Ints, directions: Floats, scales: Floats) -> None:
        """The shapes are (n,), (n, rank) and (n,). Groups count from 0 in ascending order."""
        self.groups, self.directions, self.scales = groups, directions, scales
        self.rank = directions.shape[1]
        self._wholes: dict[np.dtype, sparse.csc_array] = {}

    def matrix(self, rows: slice, dtype: np.dtype) -> sparse.csc_array:
        """Return the F.T of every group among some rows, as one block-diagonal matrix."""
        groups = self.groups[rows] - self.groups[rows][0]
        values = (self.directions[rows] * self.scales[rows, None]).astype(dtype, copy=False)
        places = (groups * self.rank).astype(np.int32)[:, None] + np.arange(
            self.rank, dtype=np.int32
        )
        starts = np.arange(len(groups) + 1, dtype=np.int32) * self.rank
        shape = ((groups[-1] + 1) * self.rank, len(groups))
        return sparse.csc_array((values.ravel(), places.ravel(), starts), shape)

    def whole(self, dtype: np.dtype) -> sparse.csc_array:
        """Return `matrix` for all the rows, built once."""
        if dtype not in self._wholes:
            self._wholes[dtype] = self.matrix(slice(None), dtype)
        return self._wholes[dtype]


def _no_thresholds() -> Floats:
    return np.empty((0, 0))


@dataclass(frozen=True)
class Terms:
    """The weighted negative log-likelihood and its derivatives, for n rows and t thresholds.

    The Hessian by the margins is diag(curvature), less the couplings.
    """

    loss: float
    slope: Floats  # (n,), by each row's margin
    curvature: Floats  # (n,)
    couplings: tuple[Coupling, ...] = ()
    threshold_slopes: Floats = field(default_factory=_no_thresholds)  # (n, t), each row's
    threshold_hessian: Floats = field(default_factory=_no_thresholds)  # (t, t)
    cross: Floats = field(default_factory=_no_thresholds)  # (n, t), by a margin and a threshold

    def times(self, moves: Floats) -> Floats:
        """Return the Hessian by the margins times each row of (m, n) moves."""
        product = moves * self.curvature.astype(moves.dtype)
        if self.couplings:
            columns = np.ascontiguousarray(moves.T)
            first, *others = (coupling.whole(moves.dtype) for coupling in self.couplings)
            absorbed = first.T @ (first @ columns)
            for matrix in others:
                absorbed += matrix.T @ (matrix @ columns)
            product -= absorbed.T
        return product

    def curvature_along(self, moves: Floats) -> Floats:
        """Return the loss's second derivative as the margins move along each of (..., n) moves."""
        curvature = np.square(moves) @ self.curvature.astype(moves.dtype, copy=False)
        columns = np.ascontiguousarray(moves.T) if self.couplings else moves
        for coupling in self.couplings:
            absorbed = coupling.whole(moves.dtype) @ columns
            curvature -= np.einsum("g...,g...->...", absorbed, absorbed)
        return curvature


class Likelihood(Protocol):
    n_rows: int

    def initial_thresholds(self) -> Floats:
        """Return positive, ascending thresholds to start from. There may be none."""

    def evaluate(self, margins: Floats, thresholds: Floats) -> Terms: ...
