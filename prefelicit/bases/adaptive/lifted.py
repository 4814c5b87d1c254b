"""The search's sample of comparisons, lifted in single precision with each atom evaluated once."""

from collections.abc import Mapping, Sequence

import numpy as np

from prefelicit.bases.adaptive.axes import Axes
from prefelicit.bases.adaptive.basis import AdaptiveBasis
from prefelicit.bases.adaptive.columns import SHAPE, Atom, Column
from prefelicit.bases.adaptive.shapes import Shape, rough_values
from prefelicit.core.arrays import Floats, Singles
from prefelicit.core.pairs import EncodedPairs
from prefelicit.core.threads import map_blocks, row_blocks
from prefelicit.tables.encoding import Variable

_ATOMS_AT_ONCE, _OPTIONS_AT_ONCE = 64, 8_192


class LiftedSample:
    """n comparisons, whose 2n options are all the a's and then all the b's."""

    def __init__(self, variables: list[Variable], axes: Axes, data: EncodedPairs) -> None:
        self.data, self._variables, self._axes = data, variables, axes
        self._options = np.hstack([data.a, data.b])
        self._atoms: dict[Atom, Singles] = {}
        self._shapes: dict[int, Shape] = {}  # as they were when their atoms were evaluated
        self._inputs: dict[int, Floats] = {}

    def prepare(self, columns: Sequence[Column], shapes: Mapping[int, Shape]) -> None:
        """Evaluate the columns' atoms, so that threads may then ask for `differences`."""
        atoms = set[Atom]().union(*columns)
        for atom in atoms:
            if atom.kind == SHAPE and self._shapes.get(atom.source) is not shapes[atom.source]:
                shape = self._shapes[atom.source] = shapes[atom.source]
                narrow = shape.single()
                self._atoms[atom] = narrow.values(self.inputs(narrow)).astype(np.float32)
        missing = sorted(atoms - self._atoms.keys())
        for start in range(0, len(missing), _ATOMS_AT_ONCE):
            batch = missing[start : start + _ATOMS_AT_ONCE]
            basis = AdaptiveBasis(self._variables, self._axes, {}, [(atom,) for atom in batch])
            self._atoms.update(zip(batch, self._evaluate(basis), strict=True))

    def values(self, column: Column) -> Singles:
        """Return a prepared column's value at each of the 2n options."""
        values = self._atoms[column[0]]
        for atom in column[1:]:
            values = values * self._atoms[atom]
        return values

    def differences(self, columns: Sequence[Column]) -> Singles:
        """Return shape (k, n): each prepared column's value at a, less that at b."""
        size = len(self.data)
        lifted = np.empty((len(columns), size), np.float32)
        for out, column in zip(lifted, columns, strict=True):
            values = self.values(column)
            np.subtract(values[:size], values[size:], out=out)
        return lifted

    def rough_differences(self, shapes: Sequence[Shape]) -> Singles:
        """As `differences`, for shapes that are only being screened."""
        rows = sorted(set[int]().union(*(shape.rows for shape in shapes)))
        inputs: Singles = np.array([self._input(row) for row in rows], np.float32)
        return self.subtract(rough_values(shapes, rows, inputs))

    def inputs(self, shape: Shape) -> Floats:
        """Return the rows of `Axes.inputs` that a shape reads, in the type of its parameters."""
        return np.array([self._input(row) for row in shape.rows], shape.parameters.dtype)

    def subtract(self, values: Singles) -> Singles:
        """Return shape (m, n), for values of shape (m, 2n)."""
        return values[:, : len(self.data)] - values[:, len(self.data) :]

    def _evaluate(self, basis: AdaptiveBasis) -> Singles:
        values = np.empty((len(basis.atoms), self._options.shape[1]), np.float32)

        def fill(options: slice) -> None:
            values[:, options] = basis.atom_values(self._options[:, options])[1:]

        list(map_blocks(fill, row_blocks(values.shape[1], _OPTIONS_AT_ONCE)))
        return values

    def _input(self, row: int) -> Floats:
        if row not in self._inputs:
            self._inputs[row] = self._axes.inputs(self._options, [row])[0]
        return self._inputs[row]
