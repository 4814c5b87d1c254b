"""Gaussian populations with a learned centre and width: of authors, offsets and spreads."""

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.panel.jury import Jury

# Three-point Gauss-Hermite rule.
NODES = np.sqrt(3) * np.array([-1.0, 0.0, 1.0])
WEIGHTS = np.array([1.0, 4.0, 1.0]) / 6

# All nodes update in parallel and each corrects a shared residual, so undamped steps overshoot.
DAMPING = 0.6
_LONGEST_LOG_STEP = 0.5


def step_size(learn: bool) -> float:
    """Return the step size. It shrinks once the priors are fixed, to stop any oscillation."""
    return 1.0 if learn else 0.4


class Width:
    """A standard deviation under a log-normal prior, which keeps it from collapsing to 0."""

    def __init__(self, guess: float, prior_sd: float = 1.0) -> None:
        self.value = guess
        self._guess, self._prior_sd = guess, prior_sd
        self.log_variance = prior_sd**2

    def step(self, slope: float, information: float) -> None:
        """Take a Fisher scoring step, given the likelihood's slope and information in log width."""
        slope -= np.log(self.value / self._guess) / self._prior_sd**2
        self.log_variance = 1 / (information + self._prior_sd**-2)
        step = np.clip(slope * self.log_variance, -_LONGEST_LOG_STEP, _LONGEST_LOG_STEP)
        self.value *= float(np.exp(DAMPING * step))


class Population:
    """Members drawn from N(centre, width²), with likelihoods exp(shift·x - precision·x²/2)."""

    def __init__(self, centre: float, centre_sd: float, width: Width) -> None:
        self.centre, self.width = centre, width
        self._guess, self._prior_sd = centre, centre_sd
        self.centre_variance = centre_sd**2

    def learn(self, precision: Floats, shift: Floats) -> None:
        """Move the centre and the width towards the maximum of their marginal posterior."""
        variance = self.width.value**2
        shrink = 1 / (1 + precision * variance)
        curvature = precision * shrink
        self.centre_variance = 1 / (curvature.sum() + self._prior_sd**-2)
        self.centre = self.centre_variance * (shift @ shrink + self._guess / self._prior_sd**2)
        slope = (shift - precision * self.centre) * shrink
        # Allow for the estimated centre, as restricted maximum likelihood does.
        free = curvature * (1 - curvature * self.centre_variance)
        excess, expected = slope @ slope - free.sum(), free @ free
        self.width.step(variance * excess, variance * max(2 * variance * expected, abs(excess)))

    def posterior(self, precision: Floats, shift: Floats) -> tuple[Floats, Floats]:
        """Return each member's mean and variance."""
        prior_precision = self.width.value**-2
        variance = 1 / (precision + prior_precision)
        return variance * (shift + self.centre * prior_precision), variance


class Spreads:
    """Each expert's log spread, as a Gaussian that the scores' likelihood is integrated over.

    A point estimate would collapse to 0 for an expert who happens to match the fitted levels.
    """

    def __init__(self, n_experts: int, guess: float) -> None:
        self.population = Population(np.log(guess), 0.5, Width(0.3, 0.6))
        self.mean = np.full(n_experts, np.log(guess))
        self.variance = np.full(n_experts, 0.3**2)
        self._last_moves = np.zeros((2, n_experts))

    @property
    def typical(self) -> float:
        return float(np.exp(self.population.centre))

    def nodes(self) -> Floats:
        """Return the spreads to evaluate the likelihood at, of shape (3, n_experts)."""
        return np.exp(self.mean + NODES[:, None] * np.sqrt(self.variance))

    def learn(self, log_evidence: Floats, jury: Jury, learn_prior: bool) -> None:
        """Update from the parabola through each expert's log-likelihood at `nodes()`.

        `log_evidence` holds each score's log probability at those nodes.
        """
        below, middle, above = jury.by_expert(log_evidence)
        reach = NODES[-1] * np.sqrt(self.variance)
        slope = (above - below) / (2 * reach)
        # Far from its peak the likelihood is nearly straight, and a parabola would overshoot.
        # So the curvature is at least a quarter of the empirical Fisher information.
        squares = jury.by_expert((log_evidence[-1] - log_evidence[0]) ** 2) / 4
        precision = np.maximum(2 * middle - above - below, squares / 4) / reach**2
        shift = slope + precision * self.mean
        if learn_prior:
            self.population.learn(precision, shift)
        mean, variance = self.population.posterior(precision, shift)
        moves = np.array([mean - self.mean, variance - self.variance])
        # Halve the step size where the direction has reversed, to damp oscillation.
        rates = DAMPING * step_size(learn_prior) * np.where(moves * self._last_moves < 0, 0.5, 1)
        self._last_moves = moves
        self.mean += rates[0] * moves[0].clip(-_LONGEST_LOG_STEP, _LONGEST_LOG_STEP)
        self.variance += rates[1] * moves[1]
