"""Fitting strengths under a Gaussian prior, and learning its width from the Laplace evidence.

With precision τ = 1 / width², mode m and posterior covariance Σ, the evidence is stationary where

    τ (|m|² + 2 m·δ) = γ,    γ = (items - groups) - τ tr Σ.

γ counts the directions that the data determine, and δ is the shift from the posterior's mode to
its mean; without δ the width comes out too small where items have few comparisons. A weak
hyperprior adds a few imaginary items of a typical width to both sides, so that the width can
neither collapse nor run away.
"""

from dataclasses import dataclass

import numpy as np

from prefelicit.core.dense import inverse_and_log_det
from prefelicit.core.graph import DENSE_ITEMS, Graph
from prefelicit.core.items import ItemDesign
from prefelicit.core.likelihood import GradedLikelihood
from prefelicit.core.links import Floats, Link
from prefelicit.core.newton import Mode, find_mode

# Widths are in logits; other links are matched at their upper quartile.
_TYPICAL_WIDTH = 0.7
_IMAGINARY_ITEMS = 2.0
_SIDE_WIDTH = 5.0
_WIDTH_TOLERANCE = 0.02
_MAX_ROUNDS = 30
# Newton's method takes one more step after reaching this decrement, which squares the error.
_DECREMENT = 1e-7


@dataclass(frozen=True)
class ItemFit:
    mode: Mode
    precision: Floats  # of each coefficient
    width_variance: Floats  # what doubt about the width adds to each strength's variance


def fit_items(design: ItemDesign, likelihood: GradedLikelihood, width: float | None) -> ItemFit:
    """Return the mode under a prior of this width: infinite for none, or None to learn it.

    Side effects must be scaled to about unit size.
    """
    unit = _unit(likelihood.link)
    weights = likelihood.weights
    tol = _DECREMENT * (1.0 if weights is None else min(1.0, float(weights.mean())))
    start = _starting_point(design, likelihood)
    if width is None:
        return _learn_width(design, likelihood, start, unit, tol)
    precision = _precision(design, width, unit)
    mode = find_mode(design, likelihood, precision, coef=start, tol=tol)
    return ItemFit(mode, precision, np.zeros(design.n_items))


def _learn_width(
    design: ItemDesign, likelihood: GradedLikelihood, coef: Floats, unit: float, tol: float
) -> ItemFit:
    """Find the root of the stationarity condition in log(width), by guarded secant steps."""
    n = design.n_items
    imaginary = _IMAGINARY_ITEMS * (_TYPICAL_WIDTH * unit) ** 2
    log_width = 0.5 * np.log((1.5 * coef @ coef + imaginary) / (n + _IMAGINARY_ITEMS))
    thresholds, last = None, None
    low, high = -np.inf, np.inf
    for _ in range(_MAX_ROUNDS):
        precision = _precision(design, np.exp(log_width), unit)
        mode = find_mode(
            design, likelihood, precision, coef=coef, thresholds=thresholds, tol=1e-3 * n
        )
        ridge, strengths = precision[0], mode.coef[:n]
        shares, margin_variances, pull = _posterior(design.graph, mode, ridge)
        spread = ridge * (_second_moment(design, likelihood, mode, margin_variances, pull))
        determined = shares.sum() + _IMAGINARY_ITEMS
        information = 2 * (shares @ shares + ridge * imaginary)
        gap = 0.5 * np.log((spread + ridge * imaginary) / determined)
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
    precision = _precision(design, np.exp(log_width), unit)
    mode = find_mode(design, likelihood, precision, coef=coef, thresholds=thresholds, tol=tol)
    return ItemFit(mode, precision, sensitivity**2 / information)


def _posterior(graph: Graph, mode: Mode, ridge: float) -> tuple[Floats, Floats, Floats]:
    """Return each item's share of γ, each margin's variance, and Σ m."""
    curvature, strengths = mode.terms.curvature, mode.coef[: graph.n_items]
    first, second = graph.first, graph.second
    if graph.n_items <= DENSE_ITEMS:
        matrix, excess = graph.dense(curvature, ridge)
        covariance = inverse_and_log_det(matrix)[0]
        own = covariance.diagonal()
        shares = 1 - 1 / graph.group_sizes[graph.groups] - ridge * (own - excess)
        margins = own[first] + own[second] - 2 * covariance[first, second]
        return shares, margins, covariance @ strengths
    # With many items, each sees its opponents' doubt but not their opponents'.
    pairs = graph.adjacency(curvature)
    pairs = pairs + pairs.T
    degrees = pairs @ np.ones(graph.n_items)
    total = degrees + ridge
    pairs.data **= 2
    known = np.maximum(degrees - pairs @ (1 / total), 0)
    rest = 1 / (total.take(first) - curvature) + 1 / (total.take(second) - curvature)
    pull = graph.solver(curvature, ridge, 1e-3)(strengths[:, None])[:, 0]
    return known / (known + ridge), rest / (1 + curvature * rest), pull


def _second_moment(
    design: ItemDesign, likelihood: GradedLikelihood, mode: Mode, variances: Floats, pull: Floats
) -> float:
    """Return |m|² + 2 m·δ, where m·δ is found from the curvature's change along Σ m."""
    strengths = mode.coef[: design.n_items]
    direction = design.graph.differences(pull)
    size = max(direction.max(), -direction.min())
    if not size:
        return 0.0
    nudge = 1e-4 / size
    moved = likelihood.evaluate(mode.margins + nudge * direction, mode.thresholds).curvature
    skew = variances @ (mode.terms.curvature - moved) / nudge
    plain = strengths @ strengths
    # The correction is a first-order one, and is not trusted beyond doubling.
    return float(plain + np.clip(skew, -plain / 2, plain))


def _starting_point(design: ItemDesign, likelihood: GradedLikelihood) -> Floats:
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
    return precision


def _unit(link: Link) -> float:
    return float(link.quantile(np.array(0.75)) / np.log(3))
