"""What holding the directions adds to some options' utilities, as a function of the tastes."""

import numpy as np

from prefelicit.bases.products import multiply_rows
from prefelicit.core.arrays import Floats, Ints, Singles
from prefelicit.preference.monotone.factored import Factored


class Mending:
    """n options, lifted once in single precision.

    `readouts` holds the population's coefficients, and then each of d directions of taste.
    """

    def __init__(self, tables: Factored, readouts: Floats, options: Floats) -> None:
        monotone, held = tables.monotone, tables.held_columns
        atoms = _single(tables.basis.atom_values(options))
        # The derivatives of the utility by the tastes before mending, of shape (n, d).
        self.features = multiply_rows(atoms, tables.basis.factors).T @ _single(readouts[1:].T)
        self._free = multiply_rows(atoms, tables.free_atoms[held])
        self._readouts, self._joint = _single(readouts[:, held]), np.isin(held, tables.joint)
        rises, radii = tables.slack_tables()
        self._rises, self._radii = _single(rises[:, held]), _single(radii)
        self._floors = _single(monotone.least_slope * monotone.segments.lengths)
        self._crossed = _single(monotone.crossed(options) * monotone.segments.signs)

    def at(self, tastes: Floats, which: Ints) -> tuple[Floats, Floats]:
        """Return what is added to some options, each under its own tastes, and its derivatives."""
        free, crossed = self._free.take(which, axis=1), self._crossed.take(which, axis=1)
        weights = free * (self._readouts[:1].T + self._readouts[1:].T @ _single(tastes.T))
        joint = weights[self._joint]
        shortfall = self._floors - self._rises @ weights
        shortfall += self._radii.dot(np.abs(joint))  # `@` is slow with a single joint column
        crossed *= shortfall > 0
        by_weight = -self._rises.T @ crossed
        by_weight[self._joint] += self._radii.T @ crossed * np.sign(joint)
        by_weight *= free
        return np.einsum("tn,tn->n", shortfall, crossed), by_weight.T @ self._readouts[1:].T


def _single(values: Floats) -> Singles:
    return values.astype(np.float32)
