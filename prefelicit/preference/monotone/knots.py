"""Where a monotonic feature's curve may bend."""

import numpy as np

from prefelicit.bases.protocol import Basis
from prefelicit.core.arrays import Floats
from prefelicit.core.pairs import EncodedPairs
from prefelicit.core.ranks import weighted_quantiles
from prefelicit.preference.monotone.swept import lift_along

_FIRST_KNOTS, _MOST_KNOTS = 8, 32
_CANDIDATES = 800
_PROBED_PAIRS = 3
_TOLERANCE = 0.005  # logits


def place_knots(basis: Basis, coef: Floats, data: EncodedPairs, variable: int) -> Floats:
    """Start with a few quantiles, and add knots where straight pieces most miss the curve."""
    if {kind for kind, inputs in basis.terms() if variable in inputs} <= {"linear"}:
        return np.array([0.0, 1.0])
    points = np.union1d(quantiles(data, variable, _CANDIDATES), [0, 1])
    if len(points) > _MOST_KNOTS:
        points = np.union1d(points, np.linspace(0, 1, _MOST_KNOTS))
    sample = data.sample(_PROBED_PAIRS)
    curves = np.tensordot(coef, lift_along(basis, np.c_[sample.a, sample.b], variable, points), 1)
    chosen = np.isin(points, [0, 1, *points[:: max(len(points) // _FIRST_KNOTS, 1)]])
    while chosen.sum() < _MOST_KNOTS:
        straight = [np.interp(points, points[chosen], curve[chosen]) for curve in curves]
        errors = np.abs(curves - straight).max(axis=0).round(6)
        if errors.max() < _TOLERANCE:
            break
        chosen[errors.argmax()] = True
    return points[chosen]


def quantiles(data: EncodedPairs, variable: int, count: int) -> Floats:
    """Return a variable's values at the middles of `count` equal shares of the options."""
    values, weights = data.ascending(variable)
    return weighted_quantiles(values, weights, count)
