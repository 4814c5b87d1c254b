"""Expectation propagation (Minka 2001), for Gaussian weights behind the rows' margins.

Each row's likelihood is replaced by a Gaussian *site* in its margin. A sweep updates all sites in
parallel:

1. Divide the row's site out of its margin's posterior, which leaves the *cavity*.
2. Choose the site with which the cavity gets the mean and variance that the true likelihood gives.
3. Condition the weights on the new sites.
4. Take a scoring step on the thresholds, from the likelihood averaged over the cavities.

Unlike Laplace's approximation, this stays close to exact integration with only a few answers.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from prefelicit.core.arrays import Floats, Mask
from prefelicit.core.graded import GradedLikelihood
from prefelicit.core.likelihood import Terms
from prefelicit.core.threads import map_blocks, row_blocks

# Parallel updates can oscillate, so they are damped, and twice as much from a late sweep on.
_DAMPING, LATE_SWEEP = 0.8, 12
_LEAST_PRECISION = 1e-7
_BLOCK_ROWS = 16_384


class Sites:
    """For each row, exp(shift · margin - ½ precision · margin²) in place of its likelihood."""

    def __init__(self, likelihood: GradedLikelihood) -> None:
        self.likelihood = likelihood
        self.precision, self.shift = np.zeros((2, likelihood.n_rows))
        self.weights = likelihood.weights
        self.loss = np.inf  # of each row given the others, as of the last refit

    def take(self, rows: Mask) -> "Sites":
        sites = Sites(self.likelihood.take(np.flatnonzero(rows)))
        sites.precision, sites.shift = self.precision[rows], self.shift[rows]
        return sites

    def cavity(
        self, mean: Floats, variance: Floats, rows: slice = slice(None)
    ) -> tuple[Floats, Floats]:
        """Return the mean and variance of some rows' margins without their own sites."""
        # A row of weight 3 is three equal sites, of which one is taken out.
        share = variance if self.weights is None else variance / np.maximum(self.weights[rows], 1)
        kept = np.maximum(1 - self.precision[rows] * share, 1e-9)
        return (mean - self.shift[rows] * share) / kept, variance / kept

    def refit(self, mean: Floats, variance: Floats, thresholds: Floats, damping: float) -> Floats:
        """Match moments, given the margins' posterior. Return the (n, t) slopes by thresholds."""
        blocks = list(
            map_blocks(
                lambda rows: self._refit(rows, mean[rows], variance[rows], thresholds, damping),
                row_blocks(len(mean), _BLOCK_ROWS),
            )
        )
        self.loss = sum(terms.loss for terms in blocks)
        return np.concatenate([terms.threshold_slopes for terms in blocks])

    def _refit(
        self, rows: slice, mean: Floats, variance: Floats, thresholds: Floats, damping: float
    ) -> Terms:
        weight = 1.0 if self.weights is None else self.weights[rows]
        precision, shift = self.precision[rows], self.shift[rows]
        cavity_mean, cavity_variance = self.cavity(mean, variance, rows)
        # The tilted moments follow from the derivatives of the likelihood averaged over the cavity.
        averaged = self.likelihood.take(rows, cavity_variance)
        terms = averaged.evaluate(cavity_mean, thresholds)
        kept = np.maximum(1 - terms.curvature / weight * cavity_variance, 1e-3)
        more_precision = terms.curvature / kept - precision
        more_shift = (terms.curvature * cavity_mean - terms.slope) / kept - shift
        share: Floats | float = damping
        if self.weights is not None:
            # The copies of a weighted row all move at once, and would overshoot. Limit them to
            # moving their margin by about one standard deviation a sweep.
            pull = np.abs(more_shift - more_precision * mean) * np.sqrt(variance)
            leap, copies = (
                np.maximum(np.abs(more_precision) * variance, pull),
                np.maximum(weight, 1),
            )
            share = damping / np.clip(leap, 1 + np.log(copies), copies)
        np.maximum(precision + share * more_precision, _LEAST_PRECISION * weight, out=precision)
        shift += share * more_shift
        return terms


class Approximation(ABC):
    """A Gaussian posterior of weights under some sites, seen through the margins that it gives."""

    sites: Sites
    mean: Floats  # (n,) of the margins; replaced, never changed in place
    variance: Floats  # (n,)

    @abstractmethod
    def condition(self) -> None:
        """Compute the posterior from the sites."""

    def row_shares(self, thresholds: Floats) -> Floats:
        """Return how far each row counts towards the thresholds."""
        return np.ones(len(self.mean))

    def movement(self, before: Floats, sweep: int) -> float:
        """Return how far the margins' means have moved in a sweep."""
        return float(np.abs(self.mean - before).max())


class Thresholds:
    """The thresholds between grades, which stay ordered because their log gaps are learned.

    Each log gap has a normal prior of variance 1 around its starting value.
    """

    def __init__(self, start: Floats, learned: bool = True) -> None:
        self.values, self._learned = start, learned and len(start) > 0
        self._log_gaps = self._centre = np.log(np.diff(start, prepend=0))
        self._last_step, self._step_size = np.zeros(len(start)), 1.0

    def update(self, slopes: Floats, shares: Floats, weights: Floats | None) -> float:
        """Take a scoring step, given the rows' (n, t) weighted slopes; return its length."""
        if not self._learned:
            return 0.0
        scores = slopes[:, ::-1].cumsum(axis=1)[:, ::-1] * np.exp(self._log_gaps)
        gradient = shares @ scores + self._log_gaps - self._centre
        information = scores.T * (shares if weights is None else shares / weights) @ scores
        step = np.clip(np.linalg.solve(information + np.eye(len(gradient)), gradient), -0.5, 0.5)
        # The sites lag behind the thresholds, so both can oscillate.
        self._step_size *= 0.6 if step @ self._last_step < 0 else 1.0
        self._last_step = step * self._step_size
        self._log_gaps = self._log_gaps - self._last_step
        self.values = np.exp(self._log_gaps).cumsum()
        return float(np.abs(self._last_step).max())


def propagate(
    approximation: Approximation,
    thresholds: Thresholds,
    revise: Callable[[int], bool] = lambda sweep: True,
    *,
    tol: float,
    max_sweeps: int,
) -> bool:
    """Sweep until margins and thresholds move by less than `tol`; return whether they did.

    `revise` is called before each sweep. It may update the rest of the model, such as the prior,
    and returns whether that too has converged.
    """
    for sweep in range(max_sweeps):
        is_steady = revise(sweep)
        sites, before = approximation.sites, approximation.mean
        damping = _DAMPING if sweep < LATE_SWEEP else _DAMPING / 2
        slopes = sites.refit(before, approximation.variance, thresholds.values, damping)
        approximation.condition()
        shares = approximation.row_shares(thresholds.values)
        moved = thresholds.update(slopes, shares, sites.weights)
        if is_steady and max(moved, approximation.movement(before, sweep)) < tol:
            return True
    return False
