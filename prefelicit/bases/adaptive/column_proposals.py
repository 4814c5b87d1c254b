"""Which columns the search starts with, and which it tests next."""

import itertools
from collections.abc import Iterator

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
from prefelicit.core.variances import CoefficientPosterior
from prefelicit.tables.encoding import Variable
from prefelicit.tables.errors import InputError

MAX_LEVEL_EFFECTS = 4_000
_INTERACTING_LEVELS = 24
_MAX_FACTORS = 4
_ACTIVE_FREEDOM = 0.3  # degrees of freedom from which a column's neighbours are proposed
_EXTENDED_Z2 = 4.0
_EARLY_PAIRS = 300
_VALUE_PARTNERS = 8
_THIRD_ORDER_AXES = 10


class ColumnProposals:
    def __init__(self, variables: list[Variable], axes: Axes) -> None:
        self.variables, self.axes = variables, axes
        self.features = [index for index, each in enumerate(variables) if not each.is_context]
        self.context = [index for index, each in enumerate(variables) if each.is_context]
        self._first_order = [self._first_order_atoms(index) for index in range(len(variables))]
        self._random = np.random.default_rng(0)

    def linear(self) -> list[Column]:
        """Return the columns of a linear model."""
        lines: list[Column] = []
        levels: list[Column] = []
        for index in self.features:
            if (shares := self.variables[index].shares) is None:
                lines.append((Atom(LINE, index),))
            else:
                count = 1 if len(shares) == 2 else len(shares)
                levels += [(Atom(LEVEL, index, at),) for at in range(count)]
        if len(levels) > MAX_LEVEL_EFFECTS:
            raise InputError(
                f"The categories have {len(levels):,} levels in all, and the limit is "
                f"{MAX_LEVEL_EFFECTS:,}. Drop those that are ids, or merge rare levels."
            )
        return lines + levels

    def lowest_curves(self) -> list[Column]:
        """Return each feature's parabola and, if its axis is warped, the warp itself."""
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
                for atoms in itertools.product(self._first_order[first], self._first_order[second]):
                    yield product(*atoms)

    def neighbours(
        self, columns: list[Column], posterior: CoefficientPosterior
    ) -> Iterator[Column]:
        """Yield the next candidates, the most promising kinds first. Some may repeat."""
        z2 = posterior.mean**2 / np.diagonal(posterior.covariance)
        order = np.argsort(-z2, kind="stable")
        order = order[posterior.freedom[order] > _ACTIVE_FREEDOM]
        active = [columns[k] for k in order]
        yield from self.variations(active)
        yield from itertools.islice(self.pairs(), _EARLY_PAIRS)
        yield from self.coded_context(active)
        yield from self.extensions([columns[k] for k in order if z2[k] > _EXTENDED_Z2])
        yield from self.pairs()
        yield from self.third_order()

    def variations(self, columns: list[Column]) -> Iterator[Column]:
        """Yield each column with one factor changed: to a higher order, or to another level."""
        for column in columns:
            for position, atom in enumerate(column):
                rest = column[:position] + column[position + 1 :]
                if atom.kind in (LINE, CURVE) and column[-1].kind != VALUE:
                    others = self._higher_orders(atom, reach=2 if rest else 4)
                else:
                    others = self._first_order[atom.source] if atom.kind == LEVEL and rest else []
                yield from (product(*rest, other) for other in others)

    def coded_context(self, columns: list[Column]) -> Iterator[Column]:
        """Yield plain effects times one common value of numeric context, which may be a code."""
        alone = [column[0] for column in columns if len(column) == 1]
        plain = [a for a in alone if a.kind == LEVEL or (a.kind != SHAPE and a.detail < 2)]
        for index in self.context:
            if self.axes.top_orders[index] > 2:
                for at in np.flatnonzero(~np.isnan(self.axes.common_values[index])).tolist():
                    for atom in plain[:_VALUE_PARTNERS]:
                        yield product(atom, Atom(VALUE, index, at))

    def extensions(self, columns: list[Column]) -> Iterator[Column]:
        """Yield each column times a variable that it does not hold yet."""
        for column in columns:
            if len(column) < _MAX_FACTORS and column[-1].kind != VALUE:
                used = {atom.source for atom in column if atom.kind != SHAPE}
                for index, atoms in enumerate(self._first_order):
                    if index not in used:
                        yield from (product(*column, atom) for atom in atoms)

    def third_order(self) -> Iterator[Column]:
        """Yield products of third order, which can matter where no part of them does."""
        numbers = [index for index in self.features if self.axes.top_orders[index]]
        if len(numbers) > _THIRD_ORDER_AXES:
            numbers = self._random.choice(numbers, _THIRD_ORDER_AXES, replace=False).tolist()
        lines = [self._first_order[index][0] for index in numbers]
        for atom, other in itertools.permutations(lines, 2):
            if self.axes.top_orders[other.source] > 1:
                yield product(atom, Atom(CURVE, other.source, 2))
        yield from itertools.starmap(product, itertools.combinations(lines, 3))

    def _higher_orders(self, atom: Atom, reach: int) -> list[Atom]:
        index, order = atom.source, atom.detail or 1
        top = min(order + reach, self.axes.top_orders[index])
        atoms = [Atom(CURVE, index, higher) for higher in range(order + 1, top + 1)]
        if order == 1 and self.axes.warped[index]:
            atoms += [Atom(LINE, index), Atom(CURVE, index, 1)]
        return atoms

    def _first_order_atoms(self, index: int) -> list[Atom]:
        if (levels := self.variables[index].levels) is not None:
            count = len(levels) - 1 if len(levels) < 3 else min(len(levels), _INTERACTING_LEVELS)
            return [Atom(LEVEL, index, at) for at in range(count)]
        if not self.axes.top_orders[index]:
            return []
        return [Atom(CURVE, index, 1) if self.axes.warped[index] else Atom(LINE, index)]
