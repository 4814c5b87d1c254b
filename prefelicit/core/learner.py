"""A fit in progress: the coefficients of a design, with or without personal tastes."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from prefelicit.core.arrays import Floats
from prefelicit.core.blocks import BlockDesign, Product
from prefelicit.core.dense import cholesky, with_prior
from prefelicit.core.likelihood import GradedLikelihood, Terms
from prefelicit.core.newton import find_mode
from prefelicit.core.tastes import Tastes

_MAX_SWEEPS = 300
_MAX_PIVOTS = 100_000
_STEP_LENGTHS = [0.5**halvings for halvings in range(20)]


class Learner:
    """Holds the margins and thresholds of a fit, and the loss's quadratic model around them."""

    def __init__(self, likelihood: GradedLikelihood, thresholds: Floats | None = None) -> None:
        self.likelihood = likelihood
        self.thresholds = likelihood.initial_thresholds() if thresholds is None else thresholds
        self.tastes: Tastes | None = None
        self.limits: Floats | None = None  # the coefficients keep limits @ coef >= 0
        self.margins: Floats = np.zeros(len(likelihood.levels))
        self.slope: Floats = self.margins
        self.curvature: Floats = self.margins
        self.loss = np.inf
        self.converged = True

    def settle(self, design: BlockDesign, precision: Floats, coef: Floats, tol: float) -> Floats:
        """Return the posterior mode, to within about `tol` of the best loss."""
        if self.tastes is not None:
            return self._settle_with_tastes(self.tastes, design, precision, coef, tol)
        start = coef if coef.any() else None
        mode = find_mode(
            design, self.likelihood, precision, coef=start, thresholds=self.thresholds, tol=tol
        )
        if self.limits is not None and (self.limits @ mode.coef < 0).any():
            return self._settle_within_limits(design, precision, tol)
        self.margins, self.thresholds = mode.margins, mode.thresholds
        self.slope, self.curvature = mode.terms.slope, mode.terms.curvature
        self.loss, self.converged = mode.terms.loss, mode.converged
        return mode.coef

    def personalise(self, tastes: Tastes) -> None:
        """Add tastes to a settled fit, whose quadratic model gives their first sites."""
        tastes.site_precision[:] = self.curvature
        tastes.site_shift[:] = self.curvature * self.margins - self.slope
        tastes.condition(self.margins)
        self.tastes = tastes

    def gram(self, design: BlockDesign, product: Product | None = None) -> Floats:
        """Return the loss's Hessian by the design's coefficients, tastes integrated out."""
        return design.gram(self.curvature, self.tastes.coupling if self.tastes else None, product)

    def recent_gram(self, design: BlockDesign) -> Floats:
        """Return `gram`, or one from a few steps back that is near enough to steer by."""
        return design.recent_gram(self.curvature, self.tastes.coupling if self.tastes else None)

    def quadratic(self, design: BlockDesign, coef: Floats) -> tuple[Floats, Floats]:
        """Return G and t of the likelihood's Gaussian model, exp(t·w - ½ w·G·w), at `coef`."""
        gram = self.recent_gram(design)
        return gram, gram @ coef - design.project(self.slope)

    def move(self, margins: Floats) -> None:
        """Rebuild the quadratic model around other margins."""
        self.margins = margins
        if self.tastes is None:
            terms = self.likelihood.evaluate(margins, self.thresholds)
            self.slope, self.curvature, self.loss = terms.slope, terms.curvature, terms.loss
            self._step_thresholds([terms])
            return
        self.tastes.recentre(margins)
        parts = self.tastes.match_sites(margins, self.thresholds)
        self.tastes.condition(margins)
        self.slope, self.curvature = self.tastes.slope(margins), self.tastes.site_precision
        self.loss = sum(part.loss for part in parts)
        self._step_thresholds(parts)

    def _settle_with_tastes(
        self, tastes: Tastes, design: BlockDesign, precision: Floats, coef: Floats, tol: float
    ) -> Floats:
        self.move(design.margins(coef))
        for _ in range(_MAX_SWEEPS):
            step, gain = self._step(design, precision, coef)
            coef = coef + step
            margins = self.margins + design.margins(step)
            tastes.recentre(margins)
            gain += tastes.learn_spread()
            tastes.condition(margins)
            self.move(margins)
            self.converged = gain < tol
            if self.converged:
                break
        return coef

    def _settle_within_limits(self, design: BlockDesign, precision: Floats, tol: float) -> Floats:
        """Take damped, constrained Newton steps from zero, which meets every limit."""
        coef = np.zeros(design.n_coefficients)
        self.move(design.margins(coef))
        for _ in range(_MAX_SWEEPS):
            step, gain = self._step(design, precision, coef)
            moves = design.margins(step)
            length = self._step_length(precision, coef, step, moves)
            coef = coef + length * step
            self.move(self.margins + length * moves)
            self.converged = gain < max(tol, 1e-6)
            if self.converged:
                break
        return coef

    def _step_length(self, precision: Floats, coef: Floats, step: Floats, moves: Floats) -> float:
        """Return the longest share of a step that does not raise the penalised loss, or 0."""

        def value(length: float) -> float:
            terms = self.likelihood.evaluate(self.margins + length * moves, self.thresholds)
            return terms.loss + float(0.5 * precision @ (coef + length * step) ** 2)

        start = value(0)
        return next((length for length in _STEP_LENGTHS if value(length) <= start), 0)

    def _step(self, design: BlockDesign, precision: Floats, coef: Floats) -> tuple[Floats, float]:
        """Return the Newton step that keeps within the limits, and its squared length."""
        gradient = design.project(self.slope) + precision * coef
        factor = cholesky(with_prior(self.recent_gram(design), precision))
        whitened = -solve_triangular(factor, gradient, lower=True)
        if self.limits is not None:
            # The nearest point of a cone is found from its dual, a non-negative least squares.
            normals = solve_triangular(factor, self.limits.T, lower=True)
            normals /= np.linalg.norm(normals, axis=0)
            whitened += normals @ nnls(normals, -whitened - factor.T @ coef, maxiter=_MAX_PIVOTS)[0]
        return solve_triangular(factor.T, whitened), float(whitened @ whitened)

    def _step_thresholds(self, parts: list[Terms]) -> None:
        if not len(self.thresholds):
            return
        gradient = sum(part.threshold_slopes.sum(axis=0) for part in parts)
        step = -np.linalg.lstsq(sum(part.threshold_hessian for part in parts), gradient)[0]
        while (np.diff(self.thresholds + step, prepend=0) <= 0).any():
            step /= 2
        self.thresholds = self.thresholds + step
