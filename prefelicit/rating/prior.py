"""Fitting strengths under a Gaussian prior, and learning its width from the evidence.

With precision τ = 1 / width², and a posterior of mean μ and covariance Σ, the evidence is
stationary where

    τ |μ|² = γ,    γ = (items - groups) - τ tr Σ.

γ counts the directions that the data determine. A weak gamma hyperprior on τ, worth one item of
a typical strength, keeps the width from collapsing or diverging. With a trend, the
strengths here are the departures from it.
"""

import math
from dataclasses import dataclass

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.core.linalg import Cholesky
from prefelicit.core.links import Link
from prefelicit.core.newton import Mode, Objective, find_mode
from prefelicit.rating.design import ItemDesign
from prefelicit.rating.modes import SlowModes, slow_modes
from prefelicit.rating.moments import ItemLikelihood, StrengthMoments, approximate_posterior
from prefelicit.rating.plackett_luce import RankingLikelihood
from prefelicit.rating.trend import learn_scales, wide_trend

# Widths are in logits; other links are matched at their upper quartile.
_TYPICAL_WIDTH = 0.72
_PSEUDO_ITEMS = 1.0
_SIDE_WIDTH = 5.0
_NO_WIDTH = 0.01
_FEWEST_MATCHED, _LIKE_SHARES = 8, 0.7
_WIDTH_TOLERANCE = 0.02
_PROBE = 0.2  # in log(width)
# The observed information on the width is taken as at least this share of the expected.
_LEAST_INFORMATION = 1 / 8
_NEGLIGIBLE = 0.02  # as a share of the strengths' variance
_MAX_ROUNDS = 30
# Newton's method takes one more step after reaching this decrement, which squares the error.
_DECREMENT = 1e-7


@dataclass(frozen=True)
class ItemFit:
    design: ItemDesign  # with the trend that was learned
    mode: Mode
    precision: Floats  # of each coefficient
    extra_variance: Floats  # of each strength: from skew, and from the error of a learned width
    inflation: float = 1.0  # of clustered variances, where the judges' weights were learned


def fit_items(design: ItemDesign, likelihood: ItemLikelihood, width: float | None) -> ItemFit:
    """Return the mode under a prior of this width: infinite for none, or None to learn it.

    Side effects must be scaled to about unit size.
    """
    unit = logit_size(likelihood.link)
    weights = likelihood.weights
    tol = _DECREMENT * (1.0 if weights is None else min(1.0, float(weights.mean())))
    start = _starting_point(design, likelihood)
    if width is None:
        # Shares of wins understate the spread of strengths.
        squares = 1.5 * start @ start + _PSEUDO_ITEMS * (_TYPICAL_WIDTH * unit) ** 2
        width, least = math.sqrt(squares / (design.n_items + _PSEUDO_ITEMS)), 0.0
        if modes := slow_modes(design.graph, meetings(likelihood)):
            design, start, least = _add_trend(design, likelihood, modes, start, width)
        fit = _learn_width(design, likelihood, start, width, tol)
        if fit.precision[0] * least**2 <= 1:
            return fit
        width, start = least, fit.mode.coef
    precision = _precision(design, width, unit)
    mode = find_mode(Objective(design, likelihood, precision), start, tol=tol)
    return ItemFit(design, mode, precision, np.zeros(design.n_items))


def _add_trend(
    design: ItemDesign, likelihood: ItemLikelihood, modes: SlowModes, coef: Floats, width: float
) -> tuple[ItemDesign, Floats, float]:
    """Return the design with a trend, coefficients to go on from, and the prior's least width."""
    unit, start = logit_size(likelihood.link), design.trend_start
    wide = ItemDesign(design.graph, design.sides, wide_trend(modes, unit))
    objective = Objective(wide, likelihood, _precision(wide, width, unit))
    mode = find_mode(objective, np.pad(coef, (0, len(modes.rates))), tol=1e-3)
    if _follows_results(wide, likelihood, mode, coef):
        return design, coef, 0.0
    gram, ridge = _trend_blocks(wide, mode, width**-2)
    information = gram - gram @ np.linalg.solve(gram + ridge, gram)
    covariance = Cholesky(information + np.eye(len(gram))).inverse()
    scales, least = learn_scales(modes, wide.trend, mode.coef[start:], covariance, unit)
    coef = np.concatenate([mode.coef[:start], mode.coef[start:] / scales])
    return (
        ItemDesign(design.graph, design.sides, wide.trend * scales),
        coef,
        min(least, _SIDE_WIDTH * unit),
    )


def _follows_results(wide: ItemDesign, likelihood: ItemLikelihood, fit: Mode, coef: Floats) -> bool:
    """Whether opponents were matched by their earlier results, as in a Swiss tournament.

    The slow modes then repeat the items' luck, and a trend would count it twice. The signs are
    that a trend alone is much like the shares of wins, which `coef` holds, and that it foretells
    each item's wins better than the true strengths would.
    """
    graph, shares = wide.graph, coef[: wide.n_items]
    if graph.n_items < _FEWEST_MATCHED:
        return False
    precision = _precision(wide, _NO_WIDTH, logit_size(likelihood.link))
    mode = find_mode(Objective(wide, likelihood, precision), fit.coef, fit.thresholds, tol=1.0)
    trend, curvature = wide.strengths(mode.coef), mode.terms.curvature
    if trend @ shares <= _LIKE_SHARES * np.linalg.norm(trend) * np.linalg.norm(shares):
        return False
    information = np.add(*graph.totals(curvature)) + 1e-9
    pulls = graph.laplacian_times(curvature, wide.trend)
    fitted = Cholesky(wide.trend.T @ pulls + np.eye(pulls.shape[1])).solve(pulls.T).T
    freedom = (1 - np.vecdot(pulls, fitted) / information).sum()
    squares = (np.subtract(*graph.totals(mode.terms.slope)) ** 2 / information).sum()
    return bool(squares < freedom)


def _trend_blocks(design: ItemDesign, mode: Mode, ridge: float) -> tuple[Floats, Floats]:
    """Return the Hessians of the loss and of the items' prior, along the trend's columns.

    Those are nearly eigenvectors of both, so what lies in their span can be worked out there.
    """
    trend = design.trend
    gram = trend.T @ design.graph.laplacian_times(mode.terms.curvature, trend)
    return gram, ridge * trend.T @ trend


def _taken_by_trend(design: ItemDesign, mode: Mode, ridge: float) -> float:
    """Return how many of the directions that the data determine fall to the trend."""
    gram, prior = _trend_blocks(design, mode, ridge)
    left = np.linalg.solve(gram + np.eye(len(gram)), gram)
    return float(
        np.trace(np.linalg.solve(gram + prior, gram) - np.linalg.solve(left + prior, left))
    )


def _learn_width(
    design: ItemDesign, likelihood: ItemLikelihood, coef: Floats, width: float, tol: float
) -> ItemFit:
    """Find the root of the stationarity condition in log(width), by guarded secant steps."""
    n, unit, log_width = design.n_items, logit_size(likelihood.link), math.log(width)
    pseudo_squares = _PSEUDO_ITEMS * (_TYPICAL_WIDTH * unit) ** 2
    thresholds, last = None, None
    low, high = -np.inf, np.inf

    def posterior_at(log_width: float) -> tuple[Mode, StrengthMoments, float, float]:
        """Return the posterior, and both sides of the stationarity condition."""
        precision = _precision(design, math.exp(log_width), unit)
        mode = find_mode(Objective(design, likelihood, precision), coef, thresholds, tol=1e-3 * n)
        found = approximate_posterior(design.graph, likelihood, mode, ridge := precision[0])
        if design.trend.size:
            left = max(1 - _taken_by_trend(design, mode, ridge) / found.shares.sum(), 0)
            found = found._replace(shares=found.shares * left)
        spread = ridge * (found.mean @ found.mean + pseudo_squares)
        return mode, found, spread, found.shares.sum() + _PSEUDO_ITEMS

    for _ in range(_MAX_ROUNDS):
        mode, (mean, shares, pull, extra), spread, determined = posterior_at(log_width)
        ridge, strengths = math.exp(-2 * log_width), mode.coef[:n]
        information = 2 * float(shares @ shares + ridge * pseudo_squares)
        gap = 0.5 * np.log(spread / determined)
        slope = information / (2 * determined)
        if last is not None and (last[1] - gap) / (log_width - last[0]) > 0:
            slope = (last[1] - gap) / (log_width - last[0])
        low, high = (log_width, high) if gap > 0 else (low, log_width)
        step = float(np.clip(gap / slope, -1, 1))
        if step and not low < log_width + step < high:
            step = (low + high) / 2 - log_width
        last, log_width = (log_width, gap), log_width + step
        sensitivity = 2 * ridge * pull  # of the strengths to log(width)
        coef = np.concatenate([strengths + step * sensitivity, mode.coef[n:]])
        thresholds = mode.thresholds
        if abs(step) < _WIDTH_TOLERANCE:
            break
    least = _LEAST_INFORMATION * information
    if ridge * sensitivity @ sensitivity / least > _NEGLIGIBLE * (n - shares.sum()):
        # The expected information holds only if who meets whom ignores the results, and if there
        # are upsets. So measure the evidence's curvature, towards the wider prior.
        _, wider, wider_spread, wider_determined = posterior_at(log_width - step + _PROBE)
        information = max((spread - determined - wider_spread + wider_determined) / _PROBE, least)
        sensitivity = (wider.mean - mean) / _PROBE
    precision = _precision(design, math.exp(log_width), unit)
    mode = find_mode(Objective(design, likelihood, precision), coef, thresholds, tol=tol)
    return ItemFit(design, mode, precision, extra + sensitivity**2 / information)


def meetings(likelihood: ItemLikelihood) -> Floats:
    """Return how many comparisons each row is worth."""
    if isinstance(likelihood, RankingLikelihood):
        return likelihood.weights * 2 / likelihood.lengths()
    return np.ones(likelihood.n_rows) if likelihood.weights is None else likelihood.weights


def _starting_point(design: ItemDesign, likelihood: ItemLikelihood) -> Floats:
    """Return strengths from each item's share of wins. No level may be negative."""
    weights = likelihood.weights
    weights = np.ones(len(likelihood.levels)) if weights is None else weights
    wins, losses = design.graph.totals(weights)
    games = wins + losses
    if likelihood.ties:
        wins, losses = design.graph.totals(weights * (likelihood.levels > 0))
    strengths = likelihood.link.quantile(0.5 + 0.5 * (wins - losses) / (games + 2))
    return np.concatenate([design.graph.centre(strengths), np.zeros(design.sides.shape[1])])


def _precision(design: ItemDesign, width: float, unit: float) -> Floats:
    precision = np.full(design.n_coefficients, width**-2.0)
    if np.isfinite(width):
        precision[design.n_items :] = (_SIDE_WIDTH * unit) ** -2
        precision[design.trend_start :] = 1
    return precision


def logit_size(link: Link) -> float:
    """Return one logit in the units of a link. The two are matched at their upper quartile."""
    return float(link.quantile(np.array(0.75)) / np.log(3))
