"""Finding the curves of any basis without joint columns, by lifting each option at every knot."""

from dataclasses import dataclass

import numpy as np

from prefelicit.bases.protocol import Basis
from prefelicit.core.arrays import Floats
from prefelicit.preference.monotone.curves import Monotone, Split


@dataclass
class Swept:
    basis: Basis
    monotone: Monotone

    def split(self, options: Floats, coef: Floats, crossed: Floats) -> tuple[Floats, Split]:
        middle = self.monotone.at_middle(options)
        steps = [
            np.diff(np.einsum("knt,kn->nt", lift_along(self.basis, middle, index, knots), coef)).T
            for index, _, _, knots in self.monotone.directions
        ]
        base = np.einsum("kn,kn->n", self.basis.lift(middle), coef)
        return self.basis.lift(options), Split(base, np.vstack(steps), 0.0)

    def limits(self, options: Floats, coef: Floats) -> Floats:
        return np.vstack(
            [
                sign * np.diff(lift_along(self.basis, options, index, knots)).T
                for index, sign, _, knots in self.monotone.directions
            ]
        )


def lift_along(basis: Basis, options: Floats, variable: int, points: Floats) -> Floats:
    """Return shape (k, n, points): the options lifted with one variable at each point in turn."""
    swept = np.repeat(options, len(points), axis=1)
    swept[variable] = np.tile(points, options.shape[1])
    return basis.lift(swept).reshape(-1, options.shape[1], len(points))
