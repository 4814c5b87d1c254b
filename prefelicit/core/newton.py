"""Newton's method for the posterior mode of any model.

The objective, over coefficients w and thresholds θ, is

    loss(D w, θ) + ½ Σ precision · w²,    subject to limits @ w ≥ 0.

Each iteration:

1. Solves the quadratic model in (w, θ). The few thresholds are eliminated by a Schur complement.
2. If that step would break a limit, solves the model under the limits instead, as a least-distance
   problem (`limits`).
3. Backtracks until the Armijo condition holds, since full steps diverge on nearly separable data.
4. Stops on a small Newton decrement (Boyd and Vandenberghe, *Convex Optimization*, section 9.5).
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from prefelicit.core.arrays import Floats
from prefelicit.core.likelihood import Likelihood, Terms
from prefelicit.core.limits import breaks, shortest_move
from prefelicit.core.linalg import Bordered, Solver

_ARMIJO = 1e-4
_ROUNDING = 1e-13
_SATURATED_MARGIN = 30.0
# Near a finite optimum the last step hardly moves the margins. On separable data it still does.
_DIVERGING_MARGIN = 0.05
# A step that promises _FAR of the objective is extended while _SLOPE_LEFT of its slope remains.
_FAR, _SLOPE_LEFT, _MAX_EXTENSIONS = 0.01, 0.04, 3


class Design(Protocol):
    """A matrix D, of n rows by k coefficients, that need never be formed."""

    n_coefficients: int

    def margins(self, coef: Floats) -> Floats:
        """Return D @ coef."""

    def project(self, values: Floats) -> Floats:
        """Return D.T @ values, for values of shape (n,)."""

    def project_groups(self, values: sparse.csc_array) -> Floats | sparse.sparray:
        """Return values @ D, for sparse values of shape (groups, n)."""

    def hessian(self, terms: Terms, precision: Floats, exact: bool) -> Solver:
        """Return the objective's Hessian by the coefficients.

        Unless it must be `exact`, an approximation will do: that costs iterations, not accuracy.
        """

    def hessian_terms(self, terms: Terms) -> Terms:
        """Return the terms that the last `hessian` was made from, when it was asked for these."""


@dataclass(frozen=True)
class Point:
    coef: Floats
    thresholds: Floats
    margins: Floats
    terms: Terms
    value: float  # of the objective


@dataclass(frozen=True)
class Mode(Point):
    n_iter: int
    converged: bool


@dataclass(frozen=True)
class NewtonStep:
    coef: Floats
    thresholds: Floats
    margins: Floats
    decrement: float  # minus the slope along the step: about twice the loss left to gain
    extensible: bool  # whether the objective is convex, and within its limits, beyond the step


class Objective:
    """The penalised loss of a design. One whose margins are not linear overrides the methods."""

    shortest_step = 1e-10

    def __init__(
        self,
        design: Design,
        likelihood: Likelihood,
        precision: Floats,
        limits: Floats | None = None,
    ) -> None:
        self.design, self.likelihood = design, likelihood
        self.precision, self.limits = precision, limits

    def at(self, coef: Floats, thresholds: Floats, margins: Floats) -> Point:
        terms = self.likelihood.evaluate(margins, thresholds)
        penalty = float(0.5 * self.precision @ coef**2)
        return Point(coef, thresholds, margins, terms, terms.loss + penalty)

    def step_from(self, point: Point) -> NewtonStep:
        return newton_step(self.design, point.terms, self.precision, point.coef, self.limits)

    def along(self, point: Point, step: NewtonStep, length: float) -> Point:
        return self.at(
            point.coef + length * step.coef,
            point.thresholds + length * step.thresholds,
            point.margins + length * step.margins,
        )


def find_mode(
    objective: Objective,
    coef: Floats | None = None,
    thresholds: Floats | None = None,
    *,
    tol: float = 1e-10,
    max_iter: int = 100,
) -> Mode:
    """Minimise the objective, from coefficients that need not be within the limits."""
    return descend(objective, _starting_point(objective, coef, thresholds), tol, max_iter)


def descend(objective: Objective, point: Point, tol: float, max_iter: int) -> Mode:
    """Take Newton steps, up to and including the first whose decrement is below `tol`."""
    converged, n_iter = False, 0
    while n_iter < max_iter:
        n_iter += 1
        step = objective.step_from(point)
        finished = step.decrement < tol + _ROUNDING * abs(point.value)
        better = _search_line(objective, point, step)
        point = better or point
        if finished or better is None:
            settled = np.abs(step.margins).max(initial=0) < _DIVERGING_MARGIN
            converged = bool(finished and (settled or objective.precision.all()))
            break
    return Mode(**vars(point), n_iter=n_iter, converged=converged)


def joint_hessian(design: Design, terms: Terms, precision: Floats, exact: bool = True) -> Solver:
    """Return the objective's Hessian by the coefficients and then the thresholds.

    At the mode, its inverse is the covariance of Laplace's approximation to the posterior.
    """
    hessian = design.hessian(terms, precision, exact)
    if not terms.threshold_hessian.size:
        return hessian
    # An earlier Hessian needs the border of its own time, or the whole could be indefinite.
    terms = design.hessian_terms(terms)
    border = np.column_stack([design.project(column) for column in terms.cross.T])
    return Bordered(hessian, border, terms.threshold_hessian)


def newton_step(
    design: Design,
    terms: Terms,
    precision: Floats,
    coef: Floats,
    limits: Floats | None = None,
    exact: bool = False,
) -> NewtonStep:
    """Return the step to the minimum of the quadratic model, within the limits."""
    size = len(coef)
    gradient = design.project(terms.slope) + precision * coef
    if terms.threshold_hessian.size:
        gradient = np.concatenate([gradient, terms.threshold_slopes.sum(axis=0)])
    hessian = joint_hessian(design, terms, precision, exact)
    step = -hessian.solve(gradient)
    if limits is not None and breaks(limits, coef + step[:size]):
        root = hessian.inverse_root()
        step += root @ shortest_move(limits, coef + step[:size], root[:size])
    margins, decrement = design.margins(step[:size]), float(-gradient @ step)
    return NewtonStep(step[:size], step[size:], margins, decrement, extensible=limits is None)


def _starting_point(objective: Objective, coef: Floats | None, thresholds: Floats | None) -> Point:
    design, likelihood = objective.design, objective.likelihood
    coef = np.zeros(design.n_coefficients) if coef is None else coef
    thresholds = likelihood.initial_thresholds() if thresholds is None else thresholds
    margins = design.margins(coef) if coef.any() else np.zeros(likelihood.n_rows)
    point = objective.at(coef, thresholds, margins)
    if np.abs(margins).max(initial=0) > _SATURATED_MARGIN:
        # The loss is flat out there, so Newton's method could not return from a bad start.
        origin = objective.at(np.zeros(len(coef)), thresholds, np.zeros(len(margins)))
        if not point.value < origin.value:
            return origin
    if objective.limits is None or not breaks(objective.limits, coef):
        return point
    # A full step ends within the limits, and they are convex, so later steps stay there.
    step = objective.step_from(point)
    return objective.at(coef + step.coef, thresholds, margins + step.margins)


def _search_line(objective: Objective, start: Point, step: NewtonStep) -> Point | None:
    """Return a sufficiently better point along the step, or None if there is none."""

    def along(length: float) -> Point | None:
        thresholds = start.thresholds + length * step.thresholds
        if len(thresholds) and (np.diff(thresholds, prepend=0) <= 0).any():
            return None
        return objective.along(start, step, length)

    length, allowed = 1.0, start.value + _ROUNDING * abs(start.value)
    while True:
        point = along(length)
        if point is not None and point.value <= allowed - _ARMIJO * length * step.decrement:
            break
        length /= 2
        if length < objective.shortest_step:
            return None
    # Where preferences are strong, full steps fall short. Newton's method in one dimension then
    # extends them, which is cheaper than another Hessian.
    is_far = step.extensible and length == 1 and step.decrement > _FAR * abs(start.value)
    for _ in range(_MAX_EXTENSIONS if is_far else 0):
        terms, precision = point.terms, objective.precision
        slope = terms.slope @ step.margins + precision @ (point.coef * step.coef)
        slope += terms.threshold_slopes.sum(axis=0) @ step.thresholds
        if slope > -_SLOPE_LEFT * step.decrement:
            break
        curvature = terms.curvature_along(step.margins) + precision @ step.coef**2
        length -= float(slope / (curvature + 0.01 * step.decrement))
        if (further := along(length)) is None or not further.value < point.value:
            break
        point = further
    return point
