"""The mean and spread of the strengths' posterior, as far as learning the prior needs them."""

from typing import NamedTuple

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.core.graded import GradedLikelihood
from prefelicit.core.newton import Mode
from prefelicit.rating.graph import DENSE_ITEMS, Graph

# With this much curvature for each item, the posterior is Gaussian to about a percent.
_WELL_MEASURED = 25.0
_LARGEST_SHIFT = 0.5  # in standard deviations


class StrengthMoments(NamedTuple):
    mean: Floats
    shares: Floats  # how far the data, not the prior, determine each item: from 0 to 1
    pull: Floats  # the covariance times the mode
    extra_variance: Floats  # the mean squared error about the mode, less Laplace's variance


def approximate_posterior(
    graph: Graph, likelihood: GradedLikelihood, mode: Mode, ridge: float
) -> StrengthMoments:
    """Correct Laplace's approximation by one step of Gaussian variational inference.

    Where items have few comparisons the posterior is skewed away from zero, and wider than the
    curvature at its mode says. So each row's slope and curvature are averaged over two points,
    one standard deviation of its margin to either side.
    """
    terms, strengths = mode.terms, mode.coef[: graph.n_items]
    laplace = _Covariance(graph, terms.curvature, ridge)
    pull = laplace.times(strengths)
    if np.mean(1 - laplace.shares) < ridge / _WELL_MEASURED:
        return StrengthMoments(strengths, laplace.shares, pull, np.zeros(graph.n_items))
    reach = np.sqrt(laplace.margin_variances()) + 1e-9
    up, down = (likelihood.evaluate(mode.margins + s, mode.thresholds) for s in (reach, -reach))
    shift = laplace.times(np.subtract(*graph.totals(terms.slope - (up.slope + down.slope) / 2)))
    # One step overshoots on data with no upsets, where the curvature at the mode vanishes.
    limit = _LARGEST_SHIFT * np.sqrt(np.maximum(1 - laplace.shares, 0) / ridge)
    shift = np.clip(shift, -limit, limit)
    total = up.curvature + down.curvature
    trend = (up.curvature - down.curvature) / (total * reach + 1e-300)
    curvature = total / 2 * np.exp(np.clip(trend * graph.differences(shift), -1, 1))
    shares = _Covariance(graph, curvature, ridge).shares
    extra = np.maximum(shift**2 + (laplace.shares - shares) / ridge, 0)
    return StrengthMoments(strengths + shift, shares, pull, extra)


class _Covariance:
    """The covariance (Laplacian + ridge)⁻¹: exact for few items, and local for many.

    The local form allows for the variance of an item's opponents, but not for that of theirs.
    """

    def __init__(self, graph: Graph, curvature: Floats, ridge: float) -> None:
        self._graph, self._curvature = graph, curvature
        self._exact = graph.n_items <= DENSE_ITEMS
        self._hessian = graph.solver(curvature, ridge, 1e-3)
        if self._exact:
            self._inverse = self._hessian.inverse()
            variances = self._inverse.diagonal()
            self.shares = 1 - 1 / graph.group_sizes[graph.groups] - ridge * variances
        else:
            degrees = np.add(*graph.totals(curvature))
            self._diagonal = degrees + ridge
            squares, variances = graph.adjacency(curvature**2), 1 / self._diagonal
            known = degrees - squares @ variances - squares.T @ variances
            self.shares = known / (known + ridge)

    def times(self, values: Floats) -> Floats:
        return self._hessian.solve(values)

    def margin_variances(self) -> Floats:
        first, second = self._graph.first, self._graph.second
        if self._exact:
            own = self._inverse.diagonal()
            return np.maximum(own[first] + own[second] - 2 * self._inverse[first, second], 0)
        curvature = self._curvature
        rest = 1 / (self._diagonal[first] - curvature) + 1 / (self._diagonal[second] - curvature)
        return rest / (1 + curvature * rest)
