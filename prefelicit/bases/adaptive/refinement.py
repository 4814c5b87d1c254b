"""Moving shapes to where they fit best, by Levenberg-Marquardt steps."""

from functools import partial
from itertools import compress

import numpy as np

from prefelicit.bases.adaptive.basis import AdaptiveBasis
from prefelicit.bases.adaptive.columns import SHAPE, Atom
from prefelicit.bases.adaptive.shapes import Shape
from prefelicit.core.arrays import Floats
from prefelicit.core.dense import cholesky_solver
from prefelicit.core.learner import Learner
from prefelicit.core.pairs import EncodedPairs

_MAX_STEPS = 15
_TRIES = 4
_SLIDE_SPACINGS = (0.02, 0.004, 0.001)
_SMALL_GAIN = 0.3


def refine_shapes(
    basis: AdaptiveBasis, coef: Floats, precision: Floats, data: EncodedPairs, learner: Learner
) -> tuple[AdaptiveBasis, Floats, float]:
    """Return the basis with its shapes moved, its coefficients, and the penalised loss."""
    size, columns = len(coef), basis.columns
    coef = learner.settle(data.design(basis.lift, size), precision, coef, tol=2.0)
    for number in [number for number, shape in basis.shapes.items() if shape.is_sharp]:
        basis = _slide(basis, number, coef, data, learner)
    value = first = learner.loss + float(0.5 * precision @ coef**2)
    ends = size + np.cumsum([0] + [len(shape.parameters) for shape in basis.shapes.values()])
    damping = 3.0
    for _ in range(_MAX_STEPS):
        design = data.design(partial(basis.lift_with_slopes, coef=coef), ends[-1])
        penalty = np.r_[precision, np.zeros(ends[-1] - size)]
        hessian = learner.gram(design) + np.diag(penalty)
        gradient = design.project(learner.slope)
        held = np.repeat(
            [0, *(shape.is_sharp for shape in basis.shapes.values())], np.diff(ends, prepend=0)
        )
        hessian[np.diag_indices_from(hessian)] *= 1 + 1e6 * held
        gradient[:size] += precision * coef
        adjust = cholesky_solver(hessian[:size, :size])
        for _ in range(_TRIES):
            step = -cholesky_solver(hessian + np.diag(damping * (penalty == 0)))(gradient)
            if -gradient @ step < _SMALL_GAIN:
                return basis, coef, value
            coef_step, *moves = np.split(step, ends[:-1])
            shapes = {
                n: shape.moved(move)
                for (n, shape), move in zip(basis.shapes.items(), moves, strict=True)
            }
            trial = AdaptiveBasis(basis.variables, basis.axes, shapes, columns)
            moved = data.design(trial.lift, size)
            # The coefficients answer the move once more, on the Hessian already at hand.
            trial_coef = coef + coef_step
            slope = learner.likelihood.evaluate(moved.margins(trial_coef), learner.thresholds).slope
            trial_coef -= adjust(moved.project(slope) + precision * trial_coef)
            margins = moved.margins(trial_coef)
            loss = learner.likelihood.evaluate(margins, learner.thresholds).loss
            if (gain := value - loss - float(0.5 * precision @ trial_coef**2)) > 0:
                break
            damping *= 8
        else:
            break
        basis, coef, value, damping = trial, trial_coef, value - gain, max(damping / 4, 1.0)
        learner.move(margins)
        if gain < max(_SMALL_GAIN, 0.01 * (first - value)):
            break
    return basis, coef, value


def _slide(
    basis: AdaptiveBasis, number: int, coef: Floats, data: EncodedPairs, learner: Learner
) -> AdaptiveBasis:
    """Place a sharp step by trying offsets, since its gradient sees only the nearest options."""
    columns, shape = basis.columns, basis.shapes[number]
    uses = np.array([column[-1] == Atom(SHAPE, number) for column in columns])
    own = list(compress(columns, uses))

    def margins(shape: Shape) -> Floats:
        part = AdaptiveBasis(basis.variables, basis.axes, {number: shape}, own)
        return data.design(part.lift, len(own)).margins(coef[uses])

    others = learner.margins - margins(shape)
    for spacing in _SLIDE_SPACINGS:
        steps = np.zeros((7, len(shape.parameters)))
        steps[:, -2] = spacing * np.array([0, -1, 1, -2, 2, -3, 3])
        shape = min(
            map(shape.moved, steps),
            key=lambda each: (
                learner.likelihood.evaluate(others + margins(each), learner.thresholds).loss
            ),
        )
    learner.move(others + margins(shape))
    return AdaptiveBasis(basis.variables, basis.axes, basis.shapes | {number: shape}, columns)
