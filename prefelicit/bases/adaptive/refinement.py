"""Moving shapes to where they fit best.

The margins are linear in the coefficients and nonlinear in the shapes' parameters. Newton's driver
takes Gauss-Newton steps in both, damped in the parameters. After each move the coefficients are
corrected once more, as in variable projection (Golub and Pereyra 1973).
"""

from dataclasses import replace
from functools import partial

import numpy as np

from prefelicit.bases.adaptive.basis import AdaptiveBasis
from prefelicit.core.arrays import Floats
from prefelicit.core.fits import PooledFit
from prefelicit.core.linalg import Cholesky
from prefelicit.core.newton import NewtonStep, Objective, Point, descend, newton_step
from prefelicit.core.pairs import EncodedPairs

_MAX_STEPS = 15
_DAMPING = 5.0
_TOLERANCE = 0.5  # nats


def refine_shapes(
    basis: AdaptiveBasis, coef: Floats, precision: Floats, data: EncodedPairs, fit: PooledFit
) -> tuple[AdaptiveBasis, Floats, float]:
    """Move the shapes, and `fit` with them. Return the basis, coefficients and penalised loss."""
    coef = fit.solve(data.design(basis.lift, len(coef)), precision, coef, tol=2.0)
    objective = _ShapeObjective(basis, data, fit, precision)
    parameters = np.concatenate([coef, *(shape.parameters for shape in basis.shapes.values())])
    start = objective.at(parameters, fit.thresholds, fit.margins)
    mode = descend(objective, start, _TOLERANCE, _MAX_STEPS)
    fit.adopt(mode)
    return objective.basis_at(mode.coef), mode.coef[: len(coef)], mode.value


class _ShapeObjective(Objective):
    """The objective in the coefficients, followed by every shape's parameters."""

    shortest_step = 0.05

    def __init__(
        self, basis: AdaptiveBasis, data: EncodedPairs, fit: PooledFit, precision: Floats
    ) -> None:
        self._basis, self._data, self._size = basis, data, len(precision)
        self._ends = np.cumsum([self._size, *(len(s.parameters) for s in basis.shapes.values())])
        unpenalised = np.zeros(self._ends[-1] - self._size)
        design = data.design(basis.lift, self._size)
        super().__init__(design, fit.likelihood, np.r_[precision, unpenalised])

    def basis_at(self, parameters: Floats) -> AdaptiveBasis:
        shapes, parts = self._basis.shapes, np.split(parameters, self._ends[:-1])[1:]
        return self._basis.with_shapes(
            {n: shapes[n].with_parameters(part) for n, part in zip(shapes, parts, strict=True)}
        )

    def step_from(self, point: Point) -> NewtonStep:
        basis, size = self.basis_at(point.coef), self._size
        coef, precision = point.coef[:size], self.precision[:size]
        jacobian = self._data.design(partial(basis.lift_with_slopes, coef=coef), len(point.coef))
        gram = jacobian.recent_gram(point.terms)
        self._linear_hessian = Cholesky(gram[:size, :size] + np.diag(precision))
        # The ridge that damps the parameters is centred where they are now.
        ridge = np.full(len(point.coef) - size, _DAMPING)
        origin = np.r_[coef, np.zeros(len(ridge))]
        step = newton_step(jacobian, point.terms, np.r_[precision, ridge], origin)
        return replace(step, extensible=False)

    def along(self, point: Point, step: NewtonStep, length: float) -> Point:
        parameters, size = point.coef + length * step.coef, self._size
        thresholds = point.thresholds + length * step.thresholds
        basis, coef = self.basis_at(parameters), parameters[:size]
        design = self._data.design(basis.lift, size)
        slope = self.likelihood.evaluate(design.margins(coef), thresholds).slope
        coef -= self._linear_hessian.solve(design.project(slope) + self.precision[:size] * coef)
        parameters = np.concatenate([coef, *(shape.parameters for shape in basis.shapes.values())])
        return self.at(parameters, thresholds, design.margins(coef))
