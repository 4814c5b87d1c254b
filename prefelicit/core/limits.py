"""The nearest coefficients that keep some linear limits, `limits @ coef ≥ 0`."""

import numpy as np
from scipy import optimize

from prefelicit.core.arrays import Floats

_TOLERANCE = 1e-9
_MAX_PIVOTS = 100_000
_ADDED_LIMITS = 100


def breaks(limits: Floats, coef: Floats) -> bool:
    return bool((limits @ coef < -_TOLERANCE).any())


def shortest_move(limits: Floats, coef: Floats, root: Floats) -> Floats:
    """Return the shortest z for which coef + root @ z keeps the limits.

    Few limits bind, so those that are broken are added a batch at a time.
    """
    move, active = np.zeros(root.shape[1]), np.zeros(len(limits), dtype=bool)
    while True:
        slack = np.where(active, 0, limits @ (coef + root @ move))
        worst = np.argsort(slack)[: min(np.count_nonzero(slack < -_TOLERANCE), _ADDED_LIMITS)]
        if not len(worst):
            return move
        active[worst] = True
        move = _least_distance(limits[active] @ root, -limits[active] @ coef)


def _least_distance(normals: Floats, shortfall: Floats) -> Floats:
    """Return the shortest z with normals @ z ≥ shortfall.

    Lawson and Hanson, *Solving Least Squares Problems*, chapter 23.
    """
    rows = np.column_stack([normals, shortfall]) / np.linalg.norm(normals, axis=1, keepdims=True)
    # The solution is accurate only if z has about unit length.
    scale = max(rows[:, -1].max(), _TOLERANCE)
    rows[:, -1] /= scale
    target = np.r_[np.zeros(normals.shape[1]), 1]
    residual = optimize.nnls(rows.T, target, maxiter=_MAX_PIVOTS)[0] @ rows - target
    return -scale * residual[:-1] / residual[-1]
