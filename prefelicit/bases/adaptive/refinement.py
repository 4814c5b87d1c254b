"""Moving shapes to where they fit best.

The margins are linear in the coefficients and nonlinear in the shapes' parameters. Newton's driver
takes Gauss-Newton steps in both, damped in the parameters. After each move the coefficients are
corrected once more, as in variable projection (Golub and Pereyra 1973).
"""

import numpy as np

from prefelicit.bases.adaptive.columns import Column
from prefelicit.bases.adaptive.lifted import LiftedSample
from prefelicit.bases.adaptive.shapes import Shape
from prefelicit.core.arrays import Floats, Singles
from prefelicit.core.blocks import BlockDesign
from prefelicit.core.extended import ExtendedDesign
from prefelicit.core.fits import PooledFit
from prefelicit.core.newton import NewtonStep, Objective, Point, descend, newton_step

Shapes = dict[int, Shape]

_MAX_STEPS = 12
_DAMPING = 5.0
_TOLERANCE = 0.5  # nats


class MovingColumns:
    """Columns that each end in one of some shapes, lifted at any parameters of those."""

    def __init__(self, sample: LiftedSample, columns: list[Column], shapes: Shapes) -> None:
        self.sample, self._numbers = sample, np.array([each[-1].source for each in columns])
        self.shapes = {number: shapes[number] for number in np.unique(self._numbers).tolist()}
        self._inputs = {
            number: sample.inputs(shape.single()) for number, shape in self.shapes.items()
        }
        ones = np.ones(2 * len(sample.data), np.float32)
        self._partners: Singles = np.array(
            [sample.values(c[:-1]) if c[:-1] else ones for c in columns]
        )

    def lift(self, shapes: Shapes) -> Floats:
        """Move the shapes to these, and return the columns' differences."""
        self.shapes = shapes
        self._values = {n: shape.single().values(self._inputs[n]) for n, shape in shapes.items()}
        values = np.stack([self._values[n] for n in self._numbers.tolist()], dtype=np.float32)
        return self.sample.subtract(values * self._partners)

    def slopes(self, coef: Floats) -> Floats:
        """Return the margins' derivatives by each parameter of each shape, where last lifted."""
        parts = [
            shape.single().slopes(self._inputs[n], self._values[n])
            * ((coef * (self._numbers == n)).astype(np.float32) @ self._partners)
            for n, shape in self.shapes.items()
        ]
        return self.sample.subtract(np.concatenate(parts, dtype=np.float32))


def refine_shapes(
    fixed: BlockDesign, moving: MovingColumns, coef: Floats, precision: Floats, fit: PooledFit
) -> tuple[Shapes, Floats, float]:
    """Move the shapes, and `fit` with them. Return them, the coefficients and the penalised loss.

    The coefficients are those of the fixed columns, and then those of the moving ones.
    """
    design = ExtendedDesign(fixed, moving.lift(moving.shapes))
    coef = fit.solve(design, precision, coef, tol=2.0)
    objective = _ShapeObjective(design, moving, fit, precision)
    start = objective.at(_joined(coef, moving.shapes), fit.thresholds, fit.margins)
    mode = descend(objective, start, _TOLERANCE, _MAX_STEPS)
    fit.adopt(mode)
    return objective.shapes_at(mode.coef), mode.coef[: len(coef)], mode.value


class _ShapeObjective(Objective):
    """The objective in the coefficients, followed by every shape's parameters."""

    design: ExtendedDesign  # at the last point tried, which is where the next step starts
    shortest_step = 0.05

    def __init__(
        self, design: ExtendedDesign, moving: MovingColumns, fit: PooledFit, precision: Floats
    ) -> None:
        self._moving, self._size = moving, len(precision)
        self._length = self._reach = 1.0  # of the last step, and that step's share of Newton's
        self._ends = np.cumsum([self._size, *(len(s.parameters) for s in moving.shapes.values())])
        unpenalised = np.zeros(self._ends[-1] - self._size)
        super().__init__(design, fit.likelihood, np.r_[precision, unpenalised])

    def shapes_at(self, parameters: Floats) -> Shapes:
        shapes, parts = self._moving.shapes, np.split(parameters, self._ends[:-1])[1:]
        return {n: shapes[n].with_parameters(part) for n, part in zip(shapes, parts, strict=True)}

    def step_from(self, point: Point) -> NewtonStep:
        fixed, size = self.design.inner, self._size
        coef, precision = point.coef[:size], self.precision[:size]
        slopes = self._moving.slopes(coef[fixed.n_coefficients :])
        jacobian = ExtendedDesign(fixed, np.vstack([self.design.extra, slopes]))
        # The ridge that damps the parameters is centred where they are now.
        ridge = np.full(len(point.coef) - size, _DAMPING)
        origin = np.r_[coef, np.zeros(len(ridge))]
        step = newton_step(jacobian, point.terms, np.r_[precision, ridge], origin)
        self._linear_hessian = jacobian.last_hessian.leading(size)
        # A step that had to be shortened foretells another, and each trial lifts every shape.
        self._reach = share = min(2 * self._length * self._reach, 1)
        moves, shifts, margins = share * step.coef, share * step.thresholds, share * step.margins
        return NewtonStep(moves, shifts, margins, share * step.decrement, extensible=False)

    def along(self, point: Point, step: NewtonStep, length: float) -> Point:
        parameters, size = point.coef + length * step.coef, self._size
        self._length = length
        thresholds = point.thresholds + length * step.thresholds
        shapes, coef = self.shapes_at(parameters), parameters[:size]
        self.design = design = ExtendedDesign(self.design.inner, self._moving.lift(shapes))
        slope = self.likelihood.evaluate(design.margins(coef), thresholds).slope
        coef -= self._linear_hessian.solve(design.project(slope) + self.precision[:size] * coef)
        return self.at(_joined(coef, shapes), thresholds, design.margins(coef))


def _joined(coef: Floats, shapes: Shapes) -> Floats:
    return np.concatenate([coef, *(shape.parameters for shape in shapes.values())])
