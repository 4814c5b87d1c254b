"""The coefficients' covariance for bands, with allowance for the choice of basis and of prior.

The search keeps only the curves that the data demand, and shrinks those. Its own posterior then
understates the error. So every feature's curve is freed again under a wide, fixed prior, and the
covariance is that wider posterior's second moment about the fitted coefficients.
"""

import numpy as np

from prefelicit.bases.adaptive.basis import AdaptiveBasis
from prefelicit.bases.adaptive.columns import CURVE, Atom, Column
from prefelicit.core.arrays import Floats
from prefelicit.core.fits import PooledFit
from prefelicit.core.newton import joint_hessian
from prefelicit.core.pairs import EncodedPairs

_TOP_ORDER, _MOST_CURVES = 8, 240
# A curve of order k may have a coefficient of this share of its feature's effect, over k^1.5.
_BEND = 0.6


def widened(
    basis: AdaptiveBasis, coef: Floats, precision: Floats, data: EncodedPairs, fit: PooledFit
) -> tuple[AdaptiveBasis, Floats]:
    """Return the basis with more curves after its own columns, and the covariance on it."""
    variances = _curve_variances(basis, coef)
    columns = list(dict.fromkeys([*basis.columns, *variances]))
    wider = AdaptiveBasis(basis.variables, basis.axes, basis.shapes, columns)
    size, added = len(columns), (0, len(columns) - len(coef))
    floors = np.array([variances.get(column, 0) for column in columns])
    precision = 1 / np.maximum(np.pad(1 / precision, added), floors)
    design = data.design(wider.lift, size, np.float32)
    covariance = joint_hessian(design, fit.terms, precision).inverse()[:size, :size]
    shift = covariance @ (design.project(fit.terms.slope) + precision * np.pad(coef, added))
    return wider, covariance + np.outer(shift, shift)


def _curve_variances(basis: AdaptiveBasis, coef: Floats) -> dict[Column, float]:
    effects = np.zeros(len(basis.variables))
    for (kind, inputs), size in zip(basis.terms(), coef, strict=True):
        if len(inputs) == 1 and kind != "levels":
            effects[inputs[0]] += size**2
    features = np.flatnonzero(effects).tolist()
    top = min(_TOP_ORDER, 1 + _MOST_CURVES // max(len(features), 1))
    return {
        (Atom(CURVE, index, order),): _BEND**2 * effects[index] / order**3 + 1e-12
        for index in features
        for order in range(2, min(top, basis.axes.top_orders[index]) + 1)
    }
