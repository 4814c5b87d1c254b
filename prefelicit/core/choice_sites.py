"""Gaussian sites for choices among several options.

One site covers all the rows of a choice. Its precision has the form of a softmax's Hessian,

    diag(τ) - τ τ.T / total,

so that a choice among n options costs O(n). Moments of a softmax have no closed form, and a cavity
for each choice would cost a factorisation. So a site takes the loss's slope and curvature averaged
over the posterior itself, which is the variational limit of expectation propagation (Opper and
Archambeau 2009).
"""

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.core.choice import ChoiceLikelihood
from prefelicit.core.likelihood import Coupling, Terms
from prefelicit.core.propagation import Approximation, Sites

_N_DRAWS = 32
_LEAST_TOTAL = 1e-9


class ChoiceSites(Sites):
    def __init__(self, likelihood: ChoiceLikelihood) -> None:
        super().__init__(likelihood.n_rows, likelihood.weights)
        self.likelihood, self._choices = likelihood, likelihood.choices
        self._weights = likelihood.choice_weights
        self._totals = _LEAST_TOTAL * self._weights
        self._last_change, self._step_sizes = (
            np.zeros(likelihood.n_rows),
            np.ones(len(self._totals)),
        )

    def start_from(self, terms: Terms, margins: Floats) -> None:
        self._totals = self._weights
        super().start_from(terms, margins)

    def rescale(self, factor: float) -> None:
        self._totals = self._totals / factor**2
        super().rescale(factor)

    def centred(self, values: Floats) -> Floats:
        codes = self._choices.codes
        shares = (self.precision / self._totals[codes]).astype(values.dtype, copy=False)
        means = self._choices.sum(values, shares).take(codes, axis=0)
        return np.subtract(values, means, out=means)

    def couplings(self) -> tuple[Coupling, ...]:
        codes = self._choices.codes
        return (Coupling(codes, self.precision[:, None], self._totals[codes] ** -0.5),)

    def refit(self, approximation: Approximation, thresholds: Floats, damping: float) -> Floats:
        mean, choices = approximation.mean, self._choices
        averages = self.likelihood.simulate(mean, approximation.roots, _N_DRAWS, tilted=False)
        self.loss = float(self._weights @ averages.losses)
        slope = self.slope(mean)
        change = -self.likelihood.weights * averages.shares - slope
        # A choice whose updates keep reversing takes shorter steps.
        overshot = choices.sum(change * self._last_change) < -0.5 * choices.sum(
            self._last_change**2
        )
        self._step_sizes = np.minimum(self._step_sizes * np.where(overshot, 0.5, 1.2), 1)
        self._last_change = change
        steps, totals = damping * self._step_sizes, self._weights * averages.sharpness
        row_steps = steps[choices.codes]
        self.precision += row_steps * (totals[choices.codes] * averages.shares - self.precision)
        self._totals = self._totals + steps * (totals - self._totals)
        # Single precision could leave the shares' sum just above 1, and the site indefinite.
        self._totals = np.maximum(self._totals, choices.sum(self.precision) * (1 + 1e-6))
        self.shift = self.precision * self.centred(mean) - (slope + row_steps * change)
        return np.empty((len(mean), 0))
