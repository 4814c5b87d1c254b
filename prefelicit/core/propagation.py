"""Expectation propagation (Minka 2001), for Gaussian weights behind the rows' margins.

Each answer's likelihood is replaced by a Gaussian *site* in its margins. A sweep:

1. Refits all sites in parallel, each against the current posterior (`graded_sites`,
   `choice_sites`).
2. Conditions the weights on the new sites.
3. Takes a scoring step on the thresholds.

Unlike Laplace's approximation, this stays close to exact integration with only a few answers.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.core.likelihood import Coupling, Terms

# Parallel updates can oscillate, so they are damped, and twice as much from a late sweep on.
_DAMPING, LATE_SWEEP = 0.8, 12


class Sites(ABC):
    """exp(shift · m - ½ m · S m) in place of the likelihood of the margins m.

    S m is `precision * centred(m)`, so S is diagonal unless an answer has several rows.
    """

    def __init__(self, n_rows: int, weights: Floats | None) -> None:
        self.precision, self.shift = np.zeros((2, n_rows))
        self.weights = weights
        self.loss = np.inf  # an estimate, as of the last refit

    @abstractmethod
    def refit(self, approximation: "Approximation", thresholds: Floats, damping: float) -> Floats:
        """Take a damped step towards the sites' fixed point. Return (n, t) slopes by thresholds."""

    def centred(self, values: Floats) -> Floats:
        return values

    def couplings(self) -> tuple[Coupling, ...]:
        """Return what S lacks of diag(precision)."""
        return ()

    def slope(self, margins: Floats) -> Floats:
        return self.precision * self.centred(margins) - self.shift

    def rescale(self, factor: float) -> None:
        """Say the same of margins that are `factor` times as large."""
        self.precision, self.shift = self.precision / factor**2, self.shift / factor

    def start_from(self, terms: Terms, margins: Floats) -> None:
        """Make the sites equal the likelihood's quadratic model around some margins."""
        self.precision = terms.curvature.copy()
        self.shift = self.precision * self.centred(margins) - terms.slope


class Approximation(ABC):
    """A Gaussian posterior of weights under some sites, seen through the margins that it gives."""

    sites: Sites
    mean: Floats  # (n,) of the margins; replaced, never changed in place
    variance: Floats  # (n,)
    roots: Floats  # (n, d), with roots @ roots.T the covariance within an answer of several rows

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

    def rescale(self, factor: float) -> None:
        self.values, self._log_gaps = factor * self.values, self._log_gaps + np.log(factor)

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
    damping: float = _DAMPING,
) -> bool:
    """Sweep until margins and thresholds move by less than `tol`; return whether they did.

    `revise` is called before each sweep. It may update the rest of the model, such as the prior,
    and returns whether that too has converged.
    """
    for sweep in range(max_sweeps):
        is_steady = revise(sweep)
        sites, before = approximation.sites, approximation.mean
        step = damping if sweep < LATE_SWEEP else damping / 2
        slopes = sites.refit(approximation, thresholds.values, step)
        approximation.condition()
        shares = approximation.row_shares(thresholds.values)
        moved = thresholds.update(slopes, shares, sites.weights)
        if is_steady and max(moved, approximation.movement(before, sweep)) < tol:
            return True
    return False
