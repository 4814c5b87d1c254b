"""Which shapes the search tests next: rough guesses, placed by the slopes of the fit so far."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from prefelicit.bases.adaptive.axes import Axes
from prefelicit.bases.adaptive.shapes import Shape
from prefelicit.core.arrays import Floats, Ints

_SAMPLE_OPTIONS = 1_000
_LEAST_DISTINCT_VALUES = 7
_MAX_AXES, _MAX_DIAGONAL_AXES = 10, 6
_RANDOM_DIRECTIONS = 10
_BUMP_CENTRES = 50
_POWER_ORDER = 3


@dataclass(frozen=True)
class _Landscape:
    """The fitted utility at n sampled options, along its steepest axes."""

    values: Floats  # (n,)
    axes: Ints  # the variables
    slopes: Floats  # (axes, n), for a standard deviation of each

    @property
    def bending(self) -> Floats:
        """How much each axis's slope varies between options."""
        return self.slopes.std(axis=1)


class ShapeProposals:
    def __init__(self, axes: Axes, features: list[int], options: Floats) -> None:
        """`features` lists the variables that are no context; `options` is (variables, n)."""
        self._axes = axes
        self._continuous = [k for k in features if axes.top_orders[k] + 1 >= _LEAST_DISTINCT_VALUES]
        self._options = options[:, :: 1 + options.shape[1] // _SAMPLE_OPTIONS]
        self._random = np.random.default_rng(0)

    def near(self, utility: Callable[[Floats], Floats]) -> list[Shape]:
        """Return shapes that could improve a utility of (variables, n) options."""
        if not self._continuous:
            return []
        self._inputs = self._axes.inputs(self._options, _POWER_ORDER)
        landscape = self._survey(utility)
        shapes = list(self.along_axes(landscape))
        if len(landscape.axes) > 1 and landscape.bending.any():
            shapes += [*self.oblique(landscape), *self.bumps(landscape), *self.powers(landscape)]
        return shapes

    def along_axes(self, landscape: _Landscape) -> Iterator[Shape]:
        """Yield kinks and steps in one feature."""
        kinds = [("kink", 2.3), ("step", 1.0), ("step", 2.3)]
        for index in landscape.axes:
            yield from self._ridges(np.array([index]), np.ones(1), 10, kinds)

    def oblique(self, landscape: _Landscape) -> Iterator[Shape]:
        """Yield kinks and steps in sums and differences of features.

        A ridge function's slopes all point along its normal, so those of the fit suggest normals.
        """
        axes, slopes = landscape.axes, landscape.slopes
        most_bent = np.sort(axes[np.argsort(-landscape.bending)[:_MAX_DIAGONAL_AXES]])
        for pair, sign in itertools.product(itertools.combinations(most_bent, 2), (1.0, -1.0)):
            normal = np.array([1, sign])
            yield from self._ridges(np.array(pair), normal, 3, [("kink", 2.0), ("step", 0.7)])
        mean = slopes.mean(axis=1)
        principal = np.linalg.eigh(np.cov(slopes))[1].T[::-1][:3]
        mixed = self._random.normal(size=(_RANDOM_DIRECTIONS, slopes.shape[1])) @ (slopes.T - mean)
        uniform = self._random.normal(size=(_RANDOM_DIRECTIONS, len(axes)))
        for normal in [mean, *principal, *mixed, *uniform]:
            if (used := np.abs(normal) > 0.02 * np.abs(normal).max()).sum() > 1:
                yield from self._ridges(axes[used], normal[used], 4, [("kink", 1.5), ("step", 0.8)])

    def bumps(self, landscape: _Landscape) -> Iterator[Shape]:
        """Yield Gaussian hills at random options, in the features along which the fit bends."""
        rows = landscape.axes[landscape.bending > 0.25 * landscape.bending.max()]
        if len(rows) > 1:
            centres = self._random.integers(len(landscape.values), size=_BUMP_CENTRES)
            for centre, log_sharpness in itertools.product(self._inputs[rows].T[centres], (0, 0.6)):
                yield Shape("bump", rows.tolist(), np.r_[centre, np.full(len(rows), log_sharpness)])

    def powers(self, landscape: _Landscape) -> Iterator[Shape]:
        """Yield monotone functions of the fit's additive part: a product is exp of a sum."""
        orders = np.arange(1, _POWER_ORDER + 1)
        rows = (orders[:, None] * len(self._options) + landscape.axes).ravel()
        curves = self._inputs[rows]
        additive = np.linalg.lstsq(curves.T, landscape.values - landscape.values.mean())[0]
        for normal in np.outer([1, -1], additive / np.linalg.norm(additive)):
            low = float((normal @ curves).min())
            for profile in ([low, 1.5, -0.7], [low, 0.0, 0.7], [0.5, 0.0, 0.0]):
                yield Shape("power", rows.tolist(), np.r_[normal, profile])

    def _ridges(
        self, rows: Ints, normal: Floats, count: int, kinds: list[tuple[str, float]]
    ) -> Iterator[Shape]:
        """Yield each kind, with its log sharpness, at `count` jittered quantiles along a normal."""
        normal = normal / np.linalg.norm(normal)
        shares = (np.arange(count) + self._random.uniform(0.3, 0.7)) / count
        for offset in np.unique(np.quantile(normal @ self._inputs[rows], shares)):
            for kind, log_sharpness in kinds:
                yield Shape(kind, rows.tolist(), np.r_[normal, offset, log_sharpness])

    def _survey(self, utility: Callable[[Floats], Floats]) -> _Landscape:
        values = utility(self._options)
        slopes = np.empty((len(self._continuous), len(values)))
        for out, index in zip(slopes, self._continuous, strict=True):
            moved = self._options.copy()
            step = np.where(moved[index] > 0.5, -0.02, 0.02)
            moved[index] += step
            out[:] = (utility(moved) - values) / step * self._axes.deviations[index]
        steepest = np.sort(np.argsort(-(slopes**2).mean(axis=1))[:_MAX_AXES])
        return _Landscape(values, np.array(self._continuous)[steepest], slopes[steepest])
