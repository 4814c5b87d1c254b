"""Which shapes the search tests next: rough guesses, placed by the slopes of the fit so far."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from prefelicit.bases.adaptive.axes import Axes
from prefelicit.bases.adaptive.basis import AdaptiveBasis
from prefelicit.bases.adaptive.shapes import Shape
from prefelicit.core.arrays import Floats, Ints

_SAMPLE_OPTIONS = 500
_LEAST_DISTINCT_VALUES = 7
_SURVEYED_AXES, _MAX_AXES, _MAX_DIAGONAL_AXES = 16, 10, 6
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
        self._inputs = axes.inputs(self._options, range((_POWER_ORDER + 1) * len(options)))
        self._random = np.random.default_rng(0)

    def near(self, basis: AdaptiveBasis, coef: Floats) -> list[Shape]:
        """Return shapes that could improve a fit."""
        if not self._continuous:
            return []
        landscape = self._survey(basis, coef)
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
                yield Shape("bump", rows.tolist(), np.append(centre, [log_sharpness] * len(rows)))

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
        along, own = np.sort(normal @ self._inputs[rows]), rows.tolist()
        for offset in dict.fromkeys(along[(shares * len(along)).astype(int)].tolist()):
            for kind, log_sharpness in kinds:
                yield Shape(kind, own, np.array([*normal.tolist(), offset, log_sharpness]))

    def _survey(self, basis: AdaptiveBasis, coef: Floats) -> _Landscape:
        effects = np.zeros(len(self._options))
        for (_, inputs), size in zip(basis.terms(), coef, strict=True):
            effects[list(inputs)] += size**2
        axes = np.array(
            sorted(sorted(self._continuous, key=lambda k: -effects[k])[:_SURVEYED_AXES])
        )
        values, steps = coef @ basis.lift(self._options), np.where(self._options > 0.5, -0.02, 0.02)
        slopes = np.empty((len(axes), len(values)))
        for out, index in zip(slopes, axes, strict=True):
            moved = self._options.copy()
            moved[index] += steps[index]
            out[:] = (
                (coef @ basis.lift(moved) - values) / steps[index] * self._axes.deviations[index]
            )
        steepest = np.sort(np.argsort(-(slopes**2).mean(axis=1))[:_MAX_AXES])
        return _Landscape(values, axes[steepest], slopes[steepest])
