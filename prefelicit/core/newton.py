"""The damped Newton solver: the posterior mode of coefficients and thresholds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.core.likelihood import GradedLikelihood, Terms

Solve = Callable[[Floats], Floats]

_SUFFICIENT_DECREASE = 1e-4
_SHORTEST_STEP = 1e-10
_ROUNDING = 1e-13
# A step that promises _FAR of the loss is stretched while _SHORTFALL of its slope is left.
_FAR, _SHORTFALL, _STRETCHES = 0.01, 0.04, 3
# Near a true optimum the margins stop moving with the loss. On separable data they do not.
_RUNAWAY_MARGIN = 0.05


class Design(Protocol):
    """A matrix D, of n comparisons by k coefficients, that need never be formed."""

    n_coefficients: int

    def margins(self, coef: Floats) -> Floats:
        """Return D @ coef."""

    def project(self, values: Floats) -> Floats:
        """Return D.T @ values, for values of shape (n,)."""

    def solver(self, curvature: Floats, precision: Floats) -> Solve:
        """Return a function that solves (D.T diag(curvature) D + diag(precision)) x = b.

        b has shape (k, m). An approximate answer costs iterations, not accuracy.
        """


@dataclass(frozen=True)
class Mode:
    coef: Floats
    thresholds: Floats
    margins: Floats
    terms: Terms
    n_iter: int
    converged: bool


def find_mode(
    design: Design,
    likelihood: GradedLikelihood,
    precision: Floats,
    *,
    coef: Floats | None = None,
    thresholds: Floats | None = None,
    tol: float = 1e-10,
    max_iter: int = 100,
) -> Mode:
    """Minimise the negative log-likelihood plus ½ Σ precision · coef².

    `coef` and `thresholds` are a starting point. The search ends after the first step whose
    Newton decrement, about twice the loss left to gain, is below `tol`.
    """
    margins = np.zeros(len(likelihood.levels)) if coef is None else design.margins(coef)
    coef = np.zeros(design.n_coefficients) if coef is None else coef
    thresholds = likelihood.initial_thresholds() if thresholds is None else thresholds
    point = _Point.at(likelihood, precision, coef, thresholds, margins)
    converged, n_iter = False, 0
    while n_iter < max_iter:
        n_iter += 1
        step, threshold_step, decrement = _newton_step(design, point.terms, precision, point.coef)
        margin_step = design.margins(step)
        finished = decrement < tol + _ROUNDING * abs(point.value)
        better = _search_line(
            likelihood, precision, point, (step, threshold_step, margin_step), decrement
        )
        point = better or point
        if finished or better is None:
            bounded = precision.all() or np.abs(margin_step).max(initial=0) < _RUNAWAY_MARGIN
            converged = bool(finished and bounded)
            break
    return Mode(point.coef, point.thresholds, point.margins, point.terms, n_iter, converged)


@dataclass(frozen=True)
class _Point:
    coef: Floats
    thresholds: Floats
    margins: Floats
    terms: Terms
    value: float

    @classmethod
    def at(
        cls,
        likelihood: GradedLikelihood,
        precision: Floats,
        coef: Floats,
        thresholds: Floats,
        margins: Floats,
    ) -> "_Point":
        terms = likelihood.evaluate(margins, thresholds)
        return cls(coef, thresholds, margins, terms, terms.loss + float(0.5 * precision @ coef**2))


def _search_line(
    likelihood: GradedLikelihood,
    precision: Floats,
    start: _Point,
    steps: tuple[Floats, Floats, Floats],
    decrement: float,
) -> _Point | None:
    """Halve a step until it lowers the loss enough, or stretch one that falls well short.

    Where preferences are strong, Newton's steps are too short, and each costs a Hessian.
    """
    step, threshold_step, margin_step = steps

    def along(length: float) -> _Point | None:
        thresholds = start.thresholds + length * threshold_step
        if len(thresholds) and (np.diff(thresholds, prepend=0) <= 0).any():
            return None
        coef, margins = start.coef + length * step, start.margins + length * margin_step
        return _Point.at(likelihood, precision, coef, thresholds, margins)

    length, allowed = 1.0, start.value + _ROUNDING * abs(start.value)
    while (
        point := along(length)
    ) is None or not point.value <= allowed - _SUFFICIENT_DECREASE * length * decrement:
        length /= 2
        if length < _SHORTEST_STEP:
            return None
    far = length == 1 and decrement > _FAR * abs(start.value)
    for _ in range(_STRETCHES * far):
        terms = point.terms
        slope = terms.slope @ margin_step + precision @ (point.coef * step)
        slope += terms.threshold_slopes.sum(axis=0) @ threshold_step
        if slope > -_SHORTFALL * decrement:
            break
        curvature = terms.curvature @ margin_step**2 + precision @ step**2
        length -= float(slope / (curvature + 0.01 * decrement))
        if (further := along(length)) is None or not further.value < point.value:
            break
        point = further
    return point


def _newton_step(
    design: Design, terms: Terms, precision: Floats, coef: Floats
) -> tuple[Floats, Floats, float]:
    """Solve the joint system, eliminating the few thresholds by their Schur complement."""
    gradient = design.project(terms.slope) + precision * coef
    solve = design.solver(terms.curvature, precision)
    if not terms.cross.shape[1]:
        step = -solve(gradient[:, None])[:, 0]
        return step, np.zeros(0), float(-gradient @ step)
    threshold_gradient = terms.threshold_slopes.sum(axis=0)
    cross = np.column_stack([design.project(column) for column in terms.cross.T])
    solved = solve(np.column_stack([gradient, cross]))
    reduced = terms.threshold_hessian - cross.T @ solved[:, 1:]
    threshold_step = np.linalg.lstsq(reduced, cross.T @ solved[:, 0] - threshold_gradient)[0]
    step = -solved[:, 0] - solved[:, 1:] @ threshold_step
    return step, threshold_step, float(-gradient @ step - threshold_gradient @ threshold_step)
