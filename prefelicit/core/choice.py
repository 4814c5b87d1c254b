"""The multinomial logit: the likelihood of choosing one option among several.

A choice is a group of rows, one for each option that was passed over. With m_j the chosen option's
margin over option j,

    P(choice) = 1 / (1 + Σ_j exp(-m_j)).
"""

import numpy as np

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.likelihood import Coupling, Terms


class ChoiceLikelihood:
    """
    Parameters
    ----------
    choices : (n,) the choice of each row, numbered from 0 in ascending order.
    weights : (n,) the weight of each row's choice. None means 1.
    """

    def __init__(self, choices: Ints, weights: Floats | None = None) -> None:
        self.choices, self.n_rows = choices, len(choices)
        self.weights = np.ones(self.n_rows) if weights is None else weights
        self._starts = np.flatnonzero(np.diff(choices, prepend=-1))

    def initial_thresholds(self) -> Floats:
        return np.empty(0)

    def evaluate(self, margins: Floats, thresholds: Floats) -> Terms:
        largest = np.maximum(np.maximum.reduceat(-margins, self._starts), 0)
        odds = np.exp(-margins - largest[self.choices])
        totals = np.exp(-largest) + np.add.reduceat(odds, self._starts)
        loss = float(self.weights[self._starts] @ (largest + np.log(totals)))
        # With p the probabilities of the options passed over, the Hessian is diag(p) - p p.T.
        shares = odds / totals[self.choices]
        coupling = Coupling(self.choices, shares[:, None], np.sqrt(self.weights))
        weighted = self.weights * shares
        return Terms(loss, -weighted, weighted, (coupling,))
