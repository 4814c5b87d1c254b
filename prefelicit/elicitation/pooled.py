"""What all judges' answers say about named items, and what one more answer would add.

The model is Bradley-Terry under a normal prior, in Laplace's approximation. It only chooses
questions: results come from `PairedComparisonModel`.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.graded import GradedLikelihood
from prefelicit.core.linalg import Cholesky
from prefelicit.core.links import LINKS
from prefelicit.core.newton import Objective, find_mode
from prefelicit.rating.design import ItemDesign
from prefelicit.rating.graph import Graph

PRIOR_PRECISION = 1 / 2.5**2  # in logits
_TOLERANCE = 0.1  # of the Newton decrement, which is in squared standard errors


def fit_strengths(winners: Ints, losers: Ints, wins: Floats, start: Floats) -> Floats:
    """Return the posterior mode, for sorted `winners`. From the last one it takes few steps."""
    if not len(wins):
        return np.zeros(len(start))
    graph = Graph(winners, losers, np.zeros(len(start), dtype=int))
    objective = Objective(
        ItemDesign(graph, np.empty((len(wins), 0))),
        GradedLikelihood(LINKS["logit"], np.ones(len(wins), dtype=int), wins),
        np.full(len(start), PRIOR_PRECISION),
    )
    return find_mode(objective, start, tol=_TOLERANCE).coef


@dataclass(frozen=True)
class PooledBeliefs:
    """Strengths, and the Fisher information of each pair that was put."""

    strengths: Floats  # (n_items,)
    first: Ints  # (n_pairs,)
    second: Ints
    information: Floats
    variances: Floats  # (n_items,) of each strength, if all the others were known

    @classmethod
    def of(cls, strengths: Floats, first: Ints, second: Ints, counts: Floats) -> "PooledBeliefs":
        """Information does not depend on the outcome, so `counts` may include open questions."""
        information = counts * _information(strengths[first] - strengths[second])
        totals = np.bincount(np.r_[first, second], np.tile(information, 2), len(strengths))
        return cls(strengths, first, second, information, 1 / (PRIOR_PRECISION + totals))

    def gains(self, items: Ints) -> Floats:
        """Return how much an answer on each pair of `items` lowers the sum of their variances.

        For a pair with contrast d and information w, that is w |Σd|² / (1 + w d'Σd).
        """
        covariance = self.covariance(items)
        doubt = _of_differences(covariance)
        margins = np.subtract.outer(self.strengths[items], self.strengths[items])
        # Averaged over a normal margin, the logistic curve is flatter by about this factor.
        information = _information(margins / np.sqrt(1 + np.pi / 8 * doubt))
        centred = covariance - covariance.mean(axis=0)  # a common shift is of no interest
        return information * _of_differences(centred.T @ centred) / (1 + information * doubt)

    def covariance(self, items: Ints) -> Floats:
        """Return some strengths' covariance. The other items count as independent anchors."""
        size = len(items)
        places = np.full(len(self.strengths), size)
        places[items] = np.arange(size)
        precision = np.diag(np.full(size, PRIOR_PRECISION))
        for own, other in (self.first, self.second), (self.second, self.first):
            rows = np.flatnonzero(places[own] < size)
            here, there, weights = places[own[rows]], places[other[rows]], self.information[rows]
            inside = there < size
            np.subtract.at(precision, (here[inside], there[inside]), weights[inside])
            absorbed = weights * self.variances[other[rows]] * ~inside
            np.add.at(precision, (here, here), weights * (1 - absorbed))
        return Cholesky(precision).inverse()


def _information(margins: Floats) -> Floats:
    chances = special.expit(margins)
    return chances * (1 - chances)


def _of_differences(covariance: Floats) -> Floats:
    own = np.diagonal(covariance)
    return own + own[:, None] - 2 * covariance
