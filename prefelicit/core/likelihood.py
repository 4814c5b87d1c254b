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


@dataclass(frozen=True)
class Coupling:
    """A low-rank part of the Hessian by the margins: -F F.T for each group of rows.

    F holds the group's rows of `scales[:, None] * directions`.
    """

    groups: Ints  # (n,), numbered from 0 in ascending order
    directions: Floats  # (n, rank)
    scales: Floats  # (n,)

    @property
    def rank(self) -> int:
        return self.directions.shape[1]

    def matrix(self, rows: slice = slice(None)) -> sparse.csc_array:
        """Return the F.T of every group among some rows, as one block-diagonal matrix."""
        groups = self.groups[rows] - self.groups[rows][0]
        values = self.directions[rows] * self.scales[rows, None]
        places = groups[:, None] * self.rank + np.arange(self.rank)
        starts = np.arange(len(groups) + 1) * self.rank
        shape = ((groups[-1] + 1) * self.rank, len(groups))
        return sparse.csc_array((values.ravel(), places.ravel(), starts), shape)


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

    def curvature_along(self, moves: Floats) -> float:
        """Return the loss's second derivative as the margins move along `moves`."""
        coupled = sum(np.sum((each.matrix() @ moves) ** 2) for each in self.couplings)
        return float(self.curvature @ moves**2 - coupled)


class Likelihood(Protocol):
    n_rows: int

    def initial_thresholds(self) -> Floats:
        """Return positive, ascending thresholds to start from. There may be none."""

    def evaluate(self, margins: Floats, thresholds: Floats) -> Terms: ...
