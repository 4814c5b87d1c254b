"""The nearest coefficients that keep some linear limits, `limits @ coef ≥ 0`."""

import numpy as np
from scipy import optimize

from prefelicit.core.arrays import Floats, Mask

_TOLERANCE = 1e-9
_MAX_PIVOTS = 100_000
_ADDED_LIMITS = 100
_PROGRESS = 1e-3


def breaks(limits: Floats, coef: Floats) -> bool:
    return bool((limits @ coef < -_TOLERANCE).any())


def shortest_move(limits: Floats, coef: Floats, root: Floats) -> Floats:
    """Return the shortest z for which coef + root @ z keeps the limits.

    Few limits bind, so the most broken are added a batch at a time, and the slack ones let go.
    """
    move, active = np.zeros(root.shape[1]), np.empty(0, dtype=int)
    normals, length = np.empty((0, len(move))), 0.0
    while True:
        slack = limits @ (coef + root @ move)
        slack[active] = 0
        worst = np.argsort(slack)[: min(np.count_nonzero(slack < -_TOLERANCE), _ADDED_LIMITS)]
        if not len(worst):
            return move
        active, normals = np.r_[active, worst], np.vstack([normals, limits[worst] @ root])
        move, binding = _least_distance(normals, -limits[active] @ coef)
        # Letting go only after progress rules out cycles.
        if move @ move > length * (1 + _PROGRESS):
            active, normals, length = active[binding], normals[binding], float(move @ move)


def _least_distance(normals: Floats, shortfall: Floats) -> tuple[Floats, Mask]:
    """Return the shortest z with normals @ z ≥ shortfall, and the rows that bind.

    Lawson and Hanson, *Solving Least Squares Problems*, chapter 23.
    """
    rows = np.column_stack([normals, shortfall]) / np.linalg.norm(normals, axis=1, keepdims=True)
    # The solution is accurate only if z has about unit length.
    scale = max(rows[:, -1].max(), _TOLERANCE)
    rows[:, -1] /= scale
    target = np.r_[np.zeros(normals.shape[1]), 1]
    multipliers = optimize.nnls(rows.T, target, maxiter=_MAX_PIVOTS)[0]
    residual = multipliers @ rows - target
    return -scale * residual[:-1] / residual[-1], multipliers > 0
