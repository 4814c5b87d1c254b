"""The damped Newton solver: the posterior mode of coefficients and thresholds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from prefelicit.core.likelihood import GradedLikelihood, Terms
from prefelicit.core.links import Floats

Solve = Callable[[Floats], Floats]

_SUFFICIENT_DECREASE = 1e-4
_SHORTEST_STEP = 1e-10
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
    terms = likelihood.evaluate(margins, thresholds)
    value = terms.loss + 0.5 * precision @ coef**2
    for n_iter in range(1, max_iter + 1):
        step, threshold_step, decrement = _newton_step(design, terms, precision, coef)
        margin_step = design.margins(step)
        rounding = 1e-13 * abs(value)
        length = 1.0
        while True:
            trial_coef = coef + length * step
            trial_thresholds = thresholds + length * threshold_step
            if not len(thresholds) or (np.diff(trial_thresholds, prepend=0) > 0).all():
                trial_margins = margins + length * margin_step
                trial = likelihood.evaluate(trial_margins, trial_thresholds)
                trial_value = trial.loss + 0.5 * precision @ trial_coef**2
                if trial_value <= value - _SUFFICIENT_DECREASE * length * decrement + rounding:
                    break
            length /= 2
            if length < _SHORTEST_STEP:
                return Mode(coef, thresholds, margins, terms, n_iter, decrement < tol + rounding)
        coef, thresholds, margins = trial_coef, trial_thresholds, trial_margins
        terms, value = trial, trial_value
        if decrement < tol + rounding:
            bounded = precision.all() or np.abs(margin_step).max(initial=0) < _RUNAWAY_MARGIN
            return Mode(coef, thresholds, margins, terms, n_iter, bool(bounded))
    return Mode(coef, thresholds, margins, terms, max_iter, False)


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
