"""The multinomial logit: the likelihood of choosing one option among several.

A choice is a group of rows, one for each option that was passed over. With m_j the chosen option's
margin over option j,

    P(choice) = 1 / (1 + Σ_j exp(-m_j)).

With p_j the probability of option j, the loss has the slope -p and the Hessian diag(p) - p p.T.
"""

from dataclasses import dataclass

import numpy as np

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.draws import BLOCK_CELLS, drawn_odds
from prefelicit.core.groups import Groups
from prefelicit.core.likelihood import Coupling, Terms
from prefelicit.core.threads import map_blocks

_MARGINAL_DRAWS = 128
_LEAST_SHARPNESS = 0.02
_SAFE_EXPONENT = 500.0


class ChoiceLikelihood:
    """The likelihood of some choices, as a function of their rows' margins.

    Parameters
    ----------
    choices : (n,) the choice of each row, numbered from 0 in ascending order.
    weights : (n,) the weight of each row's choice. None means 1.
    """

    ties = False

    def __init__(self, choices: Ints, weights: Floats | None = None) -> None:
        self.choices, self.n_rows = Groups(choices), len(choices)
        self.weights = np.ones(self.n_rows) if weights is None else weights
        self.choice_weights = self.weights[self.choices.starts]

    def initial_thresholds(self) -> Floats:
        return np.empty(0)

    def evaluate(self, margins: Floats, thresholds: Floats) -> Terms:
        choices, codes = self.choices, self.choices.codes
        largest: Floats | float = 0.0
        if margins.min(initial=0) < -_SAFE_EXPONENT:
            largest = np.maximum(choices.max(-margins), 0)
            margins = margins + largest[codes]
        odds = np.exp(-margins)
        totals = np.exp(-largest) + choices.sum(odds)
        return self._terms(largest + np.log(totals), odds / totals[codes], self.weights)

    def marginal(self, roots: Floats) -> "ChoiceLikelihood":
        """Return the likelihood averaged over margins that vary by (n, d) roots @ N(0, I)."""
        return _MarginalChoices(self.choices.codes, self.weights, roots)

    def simulate(self, margins: Floats, roots: Floats, n_draws: int, tilted: bool) -> "Averages":
        """Average the derivatives over normal margins: as they are, or given each choice."""

        def average(block: tuple[slice, Groups]) -> tuple[Floats, Floats, Floats]:
            rows, choices = block
            return _average(margins[rows], roots[rows], choices, n_draws, tilted)

        blocks = map_blocks(average, self.choices.blocks(BLOCK_CELLS // n_draws))
        return Averages(*(np.concatenate(part, dtype=float) for part in zip(*blocks, strict=True)))

    def _terms(self, losses: Floats, shares: Floats, weights: Floats) -> Terms:
        """The rows' `weights` are those of the Hessian."""
        coupling = Coupling(self.choices.codes, shares[:, None], np.sqrt(weights))
        loss = float(self.choice_weights @ losses)
        return Terms(loss, -self.weights * shares, weights * shares, (coupling,))


@dataclass(frozen=True)
class Averages:
    """The Hessian is taken as sharpness · (diag(shares) - shares shares.T), matched by trace."""

    losses: Floats  # (choices,) minus the log of the mean probability
    shares: Floats  # (n,) the mean probability of each option passed over
    sharpness: Floats  # (choices,) from 0 to 1


class _MarginalChoices(ChoiceLikelihood):
    def __init__(self, choices: Ints, weights: Floats, roots: Floats) -> None:
        super().__init__(choices, weights)
        self._roots = roots

    def evaluate(self, margins: Floats, thresholds: Floats) -> Terms:
        averages = self.simulate(margins, self._roots, _MARGINAL_DRAWS, tilted=True)
        weights = self.weights * averages.sharpness[self.choices.codes]
        return self._terms(averages.losses, averages.shares, weights)


def _average(
    margins: Floats, roots: Floats, choices: Groups, n_draws: int, tilted: bool
) -> tuple[Floats, Floats, Floats]:
    passed = drawn_odds(-margins, roots, n_draws)
    chosen = np.reciprocal(1 + choices.sum(passed))
    passed *= chosen.take(choices.codes, axis=0)
    even = np.full(chosen.shape[1], 1 / chosen.shape[1], np.float32)  # products beat short sums
    probability = chosen @ even
    weighted_passed, weighted_chosen = passed, chosen
    if tilted:
        tilt = chosen / probability[:, None]
        weighted_passed, weighted_chosen = passed * tilt.take(choices.codes, axis=0), chosen * tilt
    shares, own = weighted_passed @ even, weighted_chosen @ even
    # Traces over all the options of a choice, the chosen one included.
    at_mean = choices.sum(shares * (1 - shares)) + own * choices.sum(shares)
    variance = choices.sum((weighted_passed * passed) @ even - shares**2)
    variance += np.maximum((weighted_chosen * chosen) @ even - own**2, 0)
    # The Hessian of a log-average also loses the variance of the slope.
    sharpness = 1 - (1 + tilted) * variance / (at_mean + 1e-5)
    return -np.log(probability), shares, sharpness.clip(_LEAST_SHARPNESS, 1)
