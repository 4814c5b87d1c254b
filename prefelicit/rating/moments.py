"""The mean and spread of the strengths' posterior, as far as learning the prior needs them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.core.graded import GradedLikelihood
from prefelicit.core.likelihood import Terms
from prefelicit.core.newton import Mode
from prefelicit.rating.graph import DENSE_ITEMS, Graph
from prefelicit.rating.plackett_luce import RankingLikelihood

ItemLikelihood = GradedLikelihood | RankingLikelihood

# With this much curvature for each item, the posterior is Gaussian to about a percent.
_WELL_MEASURED = 25.0
_LARGEST_SHIFT = 0.5  # in standard deviations


class StrengthMoments(NamedTuple):
    mean: Floats
    shares: Floats  # how far the data, not the prior, determine each item: from 0 to 1
    pull: Floats  # the covariance times the mode
    extra_variance: Floats  # the mean squared error about the mode, less Laplace's variance


class _Averages(NamedTuple):
    """Each row's derivatives, averaged over the posterior."""

    slope: Floats
    curvature: Floats
    growth: Callable[[Floats], Floats]  # of log(curvature), for a move of the margins


def approximate_posterior(
    graph: Graph, likelihood: ItemLikelihood, mode: Mode, ridge: float
) -> StrengthMoments:
    """Correct Laplace's approximation by one step of Gaussian variational inference.

    Where items have few comparisons the posterior is skewed away from zero, and wider than the
    curvature at its mode says. So each row's slope and curvature are averaged over a few points
    around the mode.
    """
    terms, strengths = mode.terms, mode.coef[: graph.n_items]
    laplace = _Covariance(graph, terms.curvature, ridge)
    pull = laplace.times(strengths)
    if np.mean(1 - laplace.shares) < ridge / _WELL_MEASURED:
        return StrengthMoments(strengths, laplace.shares, pull, np.zeros(graph.n_items))
    if isinstance(likelihood, RankingLikelihood):
        slope, curvature, growth = _average_rankings(likelihood, mode, laplace.margin_variances())
    else:
        slope, curvature, growth = _average_pairs(likelihood, mode, laplace.margin_variances())
    shift = laplace.times(np.subtract(*graph.totals(terms.slope - slope)))
    # One step overshoots on data with no upsets, where the curvature at the mode vanishes.
    limit = _LARGEST_SHIFT * np.sqrt(np.maximum(1 - laplace.shares, 0) / ridge)
    shift = np.clip(shift, -limit, limit)
    curvature = curvature * np.exp(np.clip(growth(graph.differences(shift)), -1, 1))
    shares = _Covariance(graph, curvature, ridge).shares
    extra = np.maximum(shift**2 + (laplace.shares - shares) / ridge, 0)
    return StrengthMoments(strengths + shift, shares, pull, extra)


def _average_pairs(likelihood: GradedLikelihood, mode: Mode, variances: Floats) -> _Averages:
    """Average over two points, one standard deviation of each margin to either side."""
    reach = np.sqrt(variances) + 1e-9
    up, down = (likelihood.evaluate(mode.margins + s, mode.thresholds) for s in (reach, -reach))
    total = up.curvature + down.curvature
    trend = (up.curvature - down.curvature) / (total * reach + 1e-300)
    return _Averages((up.slope + down.slope) / 2, total / 2, lambda moves: trend * moves)


def _average_rankings(likelihood: RankingLikelihood, mode: Mode, variances: Floats) -> _Averages:
    def at(moves: Floats) -> Terms:
        return likelihood.evaluate(mode.margins + moves, mode.thresholds)

    def growth(moves: Floats) -> Floats:
        return np.log(at(moves).curvature + 1e-300) - np.log(mode.terms.curvature + 1e-300)

    totals, count = np.zeros((2, likelihood.n_rows)), 0
    for terms in map(at, likelihood.sigma_points(variances)):
        totals, count = totals + np.array([terms.slope, terms.curvature]), count + 1
    return _Averages(totals[0] / count, totals[1] / count, growth)


def local_variances(graph: Graph, curvature: Floats, ridge: float) -> Floats:
    """Return about the diagonal of (Laplacian + ridge)⁻¹.

    It allows for the variance of an item's opponents, but not for that of theirs.
    """
    diagonal = np.add(*graph.totals(curvature)) + ridge
    squares, alone = graph.adjacency(curvature**2), 1 / diagonal
    return 1 / (diagonal - squares @ alone - squares.T @ alone)


class _Covariance:
    """The covariance (Laplacian + ridge)⁻¹: exact for few items, and local for many."""

    def __init__(self, graph: Graph, curvature: Floats, ridge: float) -> None:
        self._graph, self._curvature, self._ridge = graph, curvature, ridge
        self._exact = graph.n_items <= DENSE_ITEMS
        self._hessian = graph.solver(curvature, ridge, 1e-3)
        if self._exact:
            self._inverse = self._hessian.inverse()
            variances = self._inverse.diagonal()
            self.shares = 1 - 1 / graph.group_sizes[graph.groups] - ridge * variances
        else:
            self.shares = 1 - ridge * local_variances(graph, curvature, ridge)

    def times(self, values: Floats) -> Floats:
        return self._hessian.solve(values)

    def margin_variances(self) -> Floats:
        first, second = self._graph.first, self._graph.second
        if self._exact:
            own = self._inverse.diagonal()
            return np.maximum(own[first] + own[second] - 2 * self._inverse[first, second], 0)
        curvature = self._curvature
        diagonal = np.add(*self._graph.totals(curvature)) + self._ridge
        rest = 1 / (diagonal[first] - curvature) + 1 / (diagonal[second] - curvature)
        return rest / (1 + curvature * rest)
