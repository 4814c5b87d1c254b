"""Evaluating a chosen set of columns."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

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
    describe,
    has_bounded_slopes,
    prior_of,
)
from prefelicit.bases.adaptive.shapes import Shape
from prefelicit.bases.products import multiply_rows
from prefelicit.bases.protocol import CoefficientPrior
from prefelicit.core.arrays import Floats
from prefelicit.tables.encoding import Variable, indicators


class AdaptiveBasis:
    """Columns, held as a table of distinct atoms and each column's rows in that table."""

    def __init__(
        self, variables: list[Variable], axes: Axes, shapes: dict[int, Shape], columns: list[Column]
    ) -> None:
        self.variables = variables
        self.axes, self.columns = axes, list(columns)
        atoms = sorted({atom for column in columns for atom in column})
        self.shapes = {atom.source: shapes[atom.source] for atom in atoms if atom.kind == SHAPE}
        self.atoms = np.array(atoms)
        rows = {atom: row for row, atom in enumerate(atoms, start=1)}
        depth = max(map(len, columns))
        self.factors = np.array(
            [[rows[atom] for atom in column] + [0] * (depth - len(column)) for column in columns]
        )
        levels = [(variables[source].shares, at) for kind, source, at in atoms if kind == LEVEL]
        edges = np.searchsorted(self.atoms[:, 0], [LINE, CURVE, LEVEL, VALUE, SHAPE])
        self._by_kind = [self.atoms[i:j, 1:].T for i, j in pairwise(edges)]
        self._curved = np.unique(self._by_kind[1][0], return_inverse=True)
        self.shares = np.array([shares[at] for shares, at in levels if shares is not None])

    def without_last_variable(self) -> "AdaptiveBasis":
        count = len(self.variables)
        terms = zip(self.columns, self.terms(), strict=True)
        columns = [column for column, (_, inputs) in terms if count - 1 not in inputs]
        shapes = {
            number: replace(shape, rows=[row - row // count for row in shape.rows])
            for number, shape in self.shapes.items()
        }
        return AdaptiveBasis(
            self.variables[:-1], self.axes.without_last_variable(), shapes, columns
        )

    def lift(self, options: Floats) -> Floats:
        return multiply_rows(self.atom_values(options), self.factors)

    def atom_values(self, options: Floats) -> Floats:
        """Return the rows that `factors` lists: all ones, then each atom's values."""
        lines, curves, levels, values = self._by_kind
        parts = [np.ones((1, options.shape[1])), self.axes.scores(options, lines[0])]
        if curves.size:
            axes, places = self._curved
            parts.append(self.axes.polynomials(options, axes, curves[1].max())[places, curves[1]])
        if levels.size:
            parts.append(2 * indicators(options[levels[0]], levels[1], self.shares))
        if values.size:
            common = self.axes.common_values[values[0], values[1], None]
            parts.append(2.0 * (np.abs(options[values[0]] - common) < 1e-7))
        for shape in self.shapes.values():
            parts.append(shape.values(self.axes.inputs(options, shape.rows))[None])
        return np.concatenate(parts, dtype=options.dtype)

    def atom_inputs(self) -> list[tuple[int, ...]]:
        """Return the variables that each of those rows depends on."""
        atoms = (Atom(*atom) for atom in self.atoms.tolist())
        return [(), *(describe((atom,), self.variables, self.shapes)[1] for atom in atoms)]

    def shape_at(self, row: int) -> Shape:
        return self.shapes[self.atoms[row - 1, 1]]

    def unbounded(self, held: Collection[int]) -> list[int]:
        """Return the columns that stand in the way of holding some variables monotonic."""
        return [
            place
            for place, column in enumerate(self.columns)
            if not has_bounded_slopes(column, held, self.variables, self.shapes)
        ]

    def terms(self) -> list[tuple[str, tuple[int, ...]]]:
        return self._terms

    def leading(self) -> list[int]:
        return [k for k, (kind, _) in enumerate(self.terms()) if kind in ("linear", "levels")]

    def priors(self) -> list[CoefficientPrior]:
        return self._priors

    @cached_property
    def _terms(self) -> list[tuple[str, tuple[int, ...]]]:
        return [describe(column, self.variables, self.shapes) for column in self.columns]

    @cached_property
    def _priors(self) -> list[CoefficientPrior]:
        return [prior_of(column, self.variables, self.shapes) for column in self.columns]
