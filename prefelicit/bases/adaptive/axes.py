"""Smooth functions of each numeric variable, fitted to how its values are spread."""

import copy
from collections.abc import Sequence

import numpy as np

from prefelicit.bases.products import chebyshev
from prefelicit.core.arrays import Floats
from prefelicit.core.ranks import weighted_quantiles

MAX_ORDER = 24
# A warp must make the values this much more even, in nats a value; a normal spread gains less.
_WARP_GAIN = 0.3
_UNWARPED = 1e4
# The share of each polynomial's norm that is taken over the whole range, which bounds its tails.
_RANGE_SHARE = 0.05
_MOST_POINTS = 2_000
_COMMON_VALUES, _COMMON_SHARE, _COMMON_COUNT = 200, 0.001, 20


class Axes:
    """For each variable: its standard score, and orthonormal polynomials in a warped copy.

    The warp is asinh((x - centre) / width), which is like a logarithm for a skewed variable and
    a straight line for an even one. The commonest values are kept too, since a number that
    recurs may really be the code of a place or a purpose.
    """

    def __init__(self, values: Floats, weights: Floats) -> None:
        """`values` has shape (variables, n), within [0, 1]."""
        count = len(values)
        total = weights.sum()
        weights = weights / total
        self.means = values @ weights
        deviations = np.sqrt((values - self.means[:, None]) ** 2 @ weights)
        self.deviations = np.where(deviations > 1e-9, deviations, 1.0)
        self.top_orders = np.zeros(count, dtype=int)
        self.common_values = np.full((count, _COMMON_VALUES), np.nan)
        self.centres, self.widths = np.zeros(count), np.full(count, _UNWARPED)
        self.mixtures = np.zeros((count, MAX_ORDER + 1, MAX_ORDER + 1))
        for index, row in enumerate(values):
            distinct, places = np.unique(row, return_inverse=True)
            self.top_orders[index] = min(len(distinct) - 1, MAX_ORDER)
            shares = np.bincount(places, weights).astype(float)
            common = np.flatnonzero(shares > max(_COMMON_SHARE, _COMMON_COUNT / total))
            common = common[np.argsort(-shares[common].round(12), kind="stable")[:_COMMON_VALUES]]
            self.common_values[index, : len(common)] = distinct[common]
            if len(distinct) > 4:
                self.centres[index], self.widths[index] = _best_warp(distinct, shares)
            if len(distinct) > _MOST_POINTS:
                distinct = weighted_quantiles(distinct, shares, _MOST_POINTS)
                shares = np.full(_MOST_POINTS, 1 / _MOST_POINTS)
            self._orthonormalise(index, distinct, shares)

    @property
    def warped(self) -> np.ndarray:
        return self.widths < _UNWARPED

    def without_last_variable(self) -> "Axes":
        axes = copy.copy(self)
        vars(axes).update({name: values[:-1] for name, values in vars(self).items()})
        return axes

    def inputs(self, values: Floats, rows: Sequence[int]) -> Floats:
        """Return some rows of: every standard score, every polynomial of order 1, and so on."""
        orders, axes = np.divmod(rows, len(values))
        inputs = self.scores(values, axes)
        if orders.any():
            curved, places = np.unique(axes[orders > 0], return_inverse=True)
            curves = self.polynomials(values, curved, int(orders.max()))
            inputs[orders > 0] = curves[places, orders[orders > 0]]
        return inputs

    def scores(self, values: Floats, axes: np.ndarray) -> Floats:
        return (values[axes] - self.means[axes, None]) / self.deviations[axes, None]

    def polynomials(self, values: Floats, axes: np.ndarray, top: int) -> Floats:
        """Return shape (axes, top + 1, n), for some axes of (variables, n) values."""
        powers = chebyshev(self._warp(values[axes], axes), top)
        return self.mixtures[axes, : top + 1, : top + 1] @ powers.transpose(1, 0, 2)

    def _orthonormalise(self, index: int, distinct: Floats, shares: Floats) -> None:
        top, (warped,) = self.top_orders[index], self._warp(distinct, np.array([index]))
        spots = np.linspace(-1, 1, 200) if top == MAX_ORDER else warped
        roots = np.sqrt(np.r_[shares, np.full(len(spots), _RANGE_SHARE / len(spots))])
        powers = chebyshev(np.r_[warped, spots], top) * roots
        gram = powers @ powers.T + 1e-12 * np.eye(top + 1)
        self.mixtures[index, : top + 1, : top + 1] = np.linalg.inv(np.linalg.cholesky(gram))

    def _warp(self, values: Floats, axes: np.ndarray) -> Floats:
        centres, widths = self.centres[axes, None], self.widths[axes, None]
        low, high = np.arcsinh(-centres / widths), np.arcsinh((1 - centres) / widths)
        return (np.arcsinh((values - centres) / widths) - low) * (2 / (high - low)) - 1


def _best_warp(values: Floats, weights: Floats) -> tuple[float, float]:
    """Return the centre and width under which some ascending values look most evenly spread."""
    spots = weighted_quantiles(values, weights, 200)
    above = spots[spots > spots[0]]
    if not len(above):
        return 0.0, _UNWARPED
    # Bound the width from below, or many equal values at the minimum would drive it to zero.
    narrowest = (above[len(above) // 5] - spots[0]) / 2
    centres = np.array([0.0, spots[len(spots) // 2]])[:, None]
    widths = np.geomspace(narrowest, 1, 12)
    lengths = np.arcsinh((1 - centres) / widths) - np.arcsinh(-centres / widths)
    slopes = 1 / np.hypot(spots[:, None, None] - centres, widths)
    gains = np.log(slopes).mean(axis=0) - np.log(lengths)
    gains[1] -= _WARP_GAIN
    centre, width = np.unravel_index(gains.argmax(), gains.shape)
    if gains[centre, width] < _WARP_GAIN / 2:
        return 0.0, _UNWARPED
    return float(centres[centre, 0]), float(widths[width])
