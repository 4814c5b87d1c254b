"""Polynomial, Fourier, Haar and spline bases of a chosen dimension, in any number of features."""

import heapq
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.interpolate import BSpline
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import SplineTransformer
from sklearn.utils.validation import check_is_fitted, validate_data

from prefelicit.bases.products import chebyshev, multiply_rows
from prefelicit.core.arrays import Floats, Ints

MAX_DIMENSION = 5_000


class _TensorBasis(TransformerMixin, BaseEstimator):
    """Products of one orthonormal function of each feature, lowest order first.

    Each feature's training range is mapped to [0, 1]. Beyond it, the feature's first-order
    function, which carries its overall trend, continues as a straight line, and every other
    function holds its last value. So a far value neither wraps round nor ties with the last.

    Parameters
    ----------
    dimension : int or None
        The number of functions, the constant left out. In two features, 15, 35 and 63 are the
        full products of 4, 6 and 8 functions an axis. None is 15 for one or two features, and
        otherwise all functions of total order 2 or less, up to 1,000.

    Attributes
    ----------
    orders_ : (dimension, n_features) integers; each function's order in each feature.
    """

    _symbol: str

    def __init__(self, dimension: int | None = None) -> None:
        self.dimension = dimension

    def fit(self, X: Any, y: Any = None) -> Self:
        size = self.dimension
        if size is not None and not (isinstance(size, Integral) and 1 <= size <= MAX_DIMENSION):
            raise ValueError(
                f"dimension must be a whole number from 1 to {MAX_DIMENSION:,}, not {size!r}."
            )
        X = validate_data(self, X, dtype=np.float64)
        n_features = X.shape[1]
        if size is None:
            size = max(15, n_features, min(n_features * (n_features + 3) // 2, 1_000))
        self.low_ = X.min(axis=0)
        span = X.max(axis=0) - self.low_
        self.span_ = np.where(span > 0, span, 1.0)
        self.orders_ = _lowest_orders(n_features, int(size))
        self._prepare(int(self.orders_.max()))
        self.factors_ = factor_rows(self.orders_)
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        scaled = np.ascontiguousarray(((X - self.low_) / self.span_).T)
        inside = np.clip(scaled, 0, 1)
        lifted = self.lift(inside)
        trends = min(len(lifted), len(scaled))
        lifted[:trends] += np.sqrt(12) * (scaled - inside)[:trends]
        return lifted.T

    def lift(self, scaled: Floats) -> Floats:
        """Return (dimension, n) functions of (n_features, n) values that lie in [0, 1]."""
        functions = self._axis_functions(scaled, int(self.orders_.max()))
        return multiply_rows(functions.reshape(-1, scaled.shape[1]), self.factors_)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        known = getattr(self, "feature_names_in_", None)
        names = known if input_features is None else input_features
        if names is None:
            names = [f"x{index}" for index in range(self.n_features_in_)]
        if known is not None and list(names) != list(known):
            raise ValueError("input_features is not equal to feature_names_in_.")
        if len(names) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to {self.n_features_in_}.")
        labels = [
            " ".join(f"{self._symbol}{row[axis]}({names[axis]})" for axis in np.flatnonzero(row))
            for row in self.orders_
        ]
        return np.array(labels, dtype=object)

    def _prepare(self, top: int) -> None:
        """Set up whatever the functions of order 0 to `top` need."""

    def _axis_functions(self, scaled: Floats, top: int) -> Floats:
        """Return shape (top + 1, *scaled.shape). Order 0 is 1, and order 1 rises."""
        raise NotImplementedError


class PolynomialBasis(_TensorBasis):
    """Products of Legendre polynomials. `dimension` is the number of functions.

    >>> PolynomialBasis(3).fit([[0, 0], [1, 1]]).get_feature_names_out(["time", "cost"]).tolist()
    ['P1(time)', 'P1(cost)', 'P1(time) P1(cost)']
    """

    _symbol = "P"

    def _axis_functions(self, scaled: Floats, top: int) -> Floats:
        legendre: np.ndarray = np.polynomial.legendre.legvander(2 * scaled - 1, top)
        functions = np.moveaxis(legendre, -1, 0)
        functions *= np.sqrt(2 * np.arange(top + 1) + 1)[:, None, None]
        return functions


class FourierBasis(_TensorBasis):
    """Products of half-range cosines, ±√2 cos(πkx), which need not meet at the two ends.

    `dimension` is the number of functions.
    """

    _symbol = "cos"

    def _axis_functions(self, scaled: Floats, top: int) -> Floats:
        functions = chebyshev(-np.cos(np.pi * scaled), top)
        functions[1:] *= 2**0.5
        return functions


class HaarBasis(_TensorBasis):
    """Products of Haar wavelets: steps on halves, quarters and so on.

    `dimension` is the number of functions.
    """

    _symbol = "haar"

    def _axis_functions(self, scaled: Floats, top: int) -> Floats:
        functions = np.ones((top + 1, *scaled.shape), scaled.dtype)
        for level in range(top.bit_length()):
            width = 2**level
            # The nudge keeps a value that sits on an edge on one side in every unit.
            cells = np.minimum((2 * width * scaled + 1e-9).astype(np.intp), 2 * width - 1)
            heights = width**0.5 * (2 * (cells & 1) - 1)
            for order in range(width, min(2 * width, top + 1)):
                functions[order] = heights * (cells >> 1 == order - width)
        return functions


class SplineBasis(_TensorBasis):
    """Products of cubic splines on even knots, recombined from straight to wiggly.

    `dimension` is the number of functions.
    """

    _symbol = "spline"

    def _prepare(self, top: int) -> None:
        degree = min(3, top)
        splines = SplineTransformer(top + 2 - degree, degree).fit([[0.0], [1.0]])
        grid = (np.arange(20 * top) + 0.5) / (20 * top)
        values = splines.bsplines_[0](grid)
        shapes = np.cos(np.pi * np.outer(1 - grid, np.arange(top + 1)))
        shapes[:, 1] = grid
        nearest = np.linalg.lstsq(values, shapes)[0]
        triangle = np.linalg.qr(values @ nearest / np.sqrt(len(grid)), mode="r")
        self.knots_ = splines.bsplines_[0].t
        self.mixture_ = nearest @ np.linalg.inv(triangle) * np.sign(np.diagonal(triangle))

    def _axis_functions(self, scaled: Floats, top: int) -> Floats:
        functions = BSpline(self.knots_, self.mixture_, min(3, top))(scaled)
        return np.ascontiguousarray(np.moveaxis(functions, -1, 0), scaled.dtype)


BASES = {
    "polynomial": PolynomialBasis,
    "fourier": FourierBasis,
    "haar": HaarBasis,
    "spline": SplineBasis,
}


def factor_rows(orders: Ints) -> Ints:
    """Return each product's rows of the axis functions: `order * n_features + feature`, or 0."""
    n_features = orders.shape[1]
    rows = np.where(orders > 0, orders * n_features + np.arange(n_features), 0)
    depth = np.count_nonzero(rows, axis=1).max()
    return -np.sort(-rows, axis=1)[:, :depth]


def _lowest_orders(n_features: int, dimension: int) -> Ints:
    """Return the first `dimension` rows of orders.

    Rows are ranked by their total order less their second highest. In two features that fills
    squares; in more, it puts each feature's curvature before products of many features.
    """

    def entry(axes: tuple[int, ...]) -> tuple[int, int, int, tuple[int, ...]]:
        orders = sorted([0, *(axes.count(axis) for axis in set(axes))])
        return len(axes) - orders[-2], len(axes), len(orders), axes

    # A function is the sorted tuple of its axes, each repeated by its order.
    waiting = [entry((axis,)) for axis in range(n_features)]
    orders = np.zeros((dimension, n_features), dtype=np.intp)
    for row in orders:
        axes = heapq.heappop(waiting)[-1]
        np.add.at(row, list(axes), 1)
        for axis in range(axes[-1], n_features):
            heapq.heappush(waiting, entry((*axes, axis)))
    return orders
