"""Which columns and shapes are worth testing next."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from prefelicit.bases.adaptive.axes import Axes
from prefelicit.bases.adaptive.columns import (
    CURVE,
    LEVEL,
    LINE,
    SHAPE,
    VALUE,
    Atom,
    Column,
    product,
)
from prefelicit.bases.adaptive.shapes import Shape
from prefelicit.core.arrays import Floats
from prefelicit.core.variances import Posterior
from prefelicit.tables.encoding import Variable

MAX_LEVEL_EFFECTS = 800
_INTERACTING_LEVELS = 24
_MAX_FACTORS = 4
_ALIVE = 0.3  # degrees of freedom at which a column's neighbours are proposed
_VALUE_PARTNERS = 8
_SHAPE_AXES = 10
_POWER_ORDER = 3


class Proposals:
    def __init__(self, variables: list[Variable], axes: Axes, options: Floats) -> None:
        self.variables, self.axes = variables, axes
        self.features = [index for index, each in enumerate(variables) if not each.is_context]
        self.context = [index for index, each in enumerate(variables) if each.is_context]
        self._firsts = [self._first_order(index) for index in range(len(variables))]
        self._points = options[:, :: 1 + options.shape[1] // 1_000]
        self._random = np.random.default_rng(0)

    def linear(self) -> list[Column]:
        """Return the columns of a linear model; of very many levels, the commonest."""
        lines: list[Column] = []
        levels: list[tuple[float, Column]] = []
        for index in self.features:
            if (shares := self.variables[index].shares) is None:
                lines.append((Atom(LINE, index),))
            else:
                own = shares[:1] if len(shares) == 2 else shares
                levels += [(-share, (Atom(LEVEL, index, at),)) for at, share in enumerate(own)]
        return lines + sorted(column for _, column in sorted(levels)[:MAX_LEVEL_EFFECTS])

    def bends(self) -> list[Column]:
        """Return each feature's lowest curves."""
        return [
            (Atom(CURVE, index, order),)
            for index in self.features
            for order in ((1, 2) if self.axes.warped[index] else (2,))
            if order <= self.axes.top_orders[index]
        ]

    def pairs(self) -> Iterator[Column]:
        """Yield the first-order products of each feature with each other variable."""
        for first, second in itertools.combinations(self.features + self.context, 2):
            if not self.variables[first].is_context:
                for atoms in itertools.product(self._firsts[first], self._firsts[second]):
                    yield product(*atoms)

    def neighbours(self, columns: list[Column], posterior: Posterior) -> Iterator[Column]:
        """Yield small changes to the columns that matter, the strongest column's first."""
        z2 = posterior.mean**2 / np.diagonal(posterior.covariance)
        alive = [k for k in np.argsort(-z2, kind="stable") if posterior.freedom[k] > _ALIVE]
        for k in alive:
            yield from self._variations(columns[k])
        partners = [columns[k] for k in alive if len(columns[k]) == 1]
        partners = [
            atom
            for (atom,) in partners
            if atom.kind == LEVEL or (atom.detail < 2 and atom.kind != SHAPE)
        ]
        yield from itertools.islice(self.pairs(), 300)
        for index in self.context:
            if self.axes.top_orders[index] > 2:
                for at in np.flatnonzero(~np.isnan(self.axes.common_values[index])).tolist():
                    for atom in partners[:_VALUE_PARTNERS]:
                        yield product(atom, Atom(VALUE, index, at))
        for k in alive:
            column = columns[k]
            if len(column) < _MAX_FACTORS and z2[k] > 4 and column[-1].kind != VALUE:
                used = {atom.source for atom in column if atom.kind != SHAPE}
                for index, atoms in enumerate(self._firsts):
                    if index not in used:
                        yield from (product(*column, atom) for atom in atoms)
        yield from self.pairs()
        yield from self._blind()

    def shapes(self, utility: Callable[[Floats], Floats]) -> list[Shape]:
        """Return shapes along the axes, and along the directions in which the fit bends."""
        axes = np.array([index for index in self.features if self.axes.top_orders[index] > 5])
        if not len(axes):
            return []
        values = utility(self._points)
        slopes = np.array([self._slope(utility, values, index) for index in axes])
        steepest = np.sort(np.argsort(-(slopes**2).mean(axis=1))[:_SHAPE_AXES])
        axes, slopes = axes[steepest], slopes[steepest]
        inputs = self.axes.inputs(self._points, _POWER_ORDER)
        shapes = []

        def add(rows: np.ndarray, normal: Floats, count: int, *kinds: tuple[str, float]) -> None:
            normal = normal / np.linalg.norm(normal)
            spots = (np.arange(count) + self._random.uniform(0.3, 0.7)) / count
            for offset in np.unique(np.quantile(normal @ inputs[rows], spots)):
                for kind, log_sharpness in kinds:
                    shapes.append(Shape(kind, rows.tolist(), np.r_[normal, offset, log_sharpness]))

        for index in axes:
            add(np.array([index]), np.ones(1), 10, ("kink", 2.3), ("step", 1.0), ("step", 2.3))
        bent = slopes.std(axis=1)
        if len(axes) == 1 or not bent.any():
            return shapes
        for pair in itertools.combinations(np.sort(axes[np.argsort(-bent)[:6]]), 2):
            for sign in (1.0, -1.0):
                add(np.array(pair), np.array([1, sign]), 3, ("kink", 2.0), ("step", 0.7))
        principal = np.linalg.eigh(np.cov(slopes))[1].T[::-1][:3]
        mixed = self._random.normal(size=(10, slopes.shape[1])) @ (slopes.T - slopes.mean(axis=1))
        blind = self._random.normal(size=(10, len(axes)))
        for normal in [slopes.mean(axis=1), *principal, *mixed, *blind]:
            if (used := np.abs(normal) > 0.02 * np.abs(normal).max()).sum() > 1:
                add(axes[used], normal[used], 4, ("kink", 1.5), ("step", 0.8))
        if len(rows := axes[bent > 0.25 * bent.max()]) > 1:
            for centre in inputs[rows][:, self._random.integers(len(values), size=50)].T:
                for log_sharpness in (0.0, 0.6):
                    parameters = np.r_[centre, np.full(len(rows), log_sharpness)]
                    shapes.append(Shape("bump", rows.tolist(), parameters))
        return shapes + self._powers(axes, inputs, values)

    def _blind(self) -> list[Column]:
        """Return some products of third order, which can matter where no part of them does."""
        numbers = [index for index in self.features if self.axes.top_orders[index]]
        if len(numbers) > _SHAPE_AXES:
            numbers = self._random.choice(numbers, _SHAPE_AXES, replace=False).tolist()
        firsts = [self._firsts[index][0] for index in numbers]
        bent = [
            product(atom, Atom(CURVE, other.source, 2))
            for atom, other in itertools.permutations(firsts, 2)
            if self.axes.top_orders[other.source] > 1
        ]
        return bent + [product(*atoms) for atoms in itertools.combinations(firsts, 3)]

    def _powers(self, axes: np.ndarray, inputs: Floats, values: Floats) -> list[Shape]:
        """Return bent copies of the fit's additive part: a product, a root of a sum and so on."""
        orders = np.arange(1, _POWER_ORDER + 1)
        rows = (orders[:, None] * len(self.variables) + axes).ravel()
        normal = np.linalg.lstsq(inputs[rows].T, values - values.mean())[0]
        shapes = []
        for turned in np.outer([1, -1], normal / np.linalg.norm(normal)):
            low = float((turned @ inputs[rows]).min())
            for profile in ([low, 1.5, -0.7], [low, 0.0, 0.7], [0.5, 0.0, 0.0]):
                shapes.append(Shape("power", rows.tolist(), np.r_[turned, profile]))
        return shapes

    def _slope(self, utility: Callable[[Floats], Floats], values: Floats, index: int) -> Floats:
        moved = self._points.copy()
        step = np.where(moved[index] > 0.5, -0.02, 0.02)
        moved[index] += step
        return (utility(moved) - values) / step * self.axes.deviations[index]

    def _variations(self, column: Column) -> Iterator[Column]:
        for position, atom in enumerate(column):
            rest = column[:position] + column[position + 1 :]
            others: list[Atom] = []
            if atom.kind in (LINE, CURVE) and column[-1].kind != VALUE:
                order = atom.detail or 1
                top = min(order + (2 if rest else 4), self.axes.top_orders[atom.source])
                others = [Atom(CURVE, atom.source, higher) for higher in range(order + 1, top + 1)]
                if order == 1 and self.axes.warped[atom.source]:
                    others += [Atom(LINE, atom.source), Atom(CURVE, atom.source, 1)]
            elif atom.kind == LEVEL and rest:
                others = self._firsts[atom.source]
            yield from (product(*rest, other) for other in others)

    def _first_order(self, index: int) -> list[Atom]:
        if (levels := self.variables[index].levels) is not None:
            count = len(levels) - 1 if len(levels) < 3 else min(len(levels), _INTERACTING_LEVELS)
            return [Atom(LEVEL, index, at) for at in range(count)]
        if not self.axes.top_orders[index]:
            return []
        return [Atom(CURVE, index, 1) if self.axes.warped[index] else Atom(LINE, index)]
