"""A design that is lifted a block of rows at a time, so memory does not grow as rows × basis."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from prefelicit.core.arrays import Floats
from prefelicit.core.dense import cholesky_solver, with_prior
from prefelicit.core.newton import Solve
from prefelicit.core.threads import map_blocks, row_blocks

Lift = Callable[[slice], Floats]
Product = Callable[[Floats, Floats], Floats]
# For a block of rows: the first and last user in it, and the rows' coupling to those users' tastes.
Coupling = Callable[[slice], tuple[int, int, sparse.csc_array]]

_KEPT_BYTES = 160_000_000
_BLOCK_CELLS = 1_000_000
_BLOCK_ROWS = 8_192
# A Hessian is reused while the rows' curvatures stay this near to those that it was made from.
_STALE_DRIFT = 0.15
_STALE_USES = 10
_CHEAP_GRAM = 10_000_000  # multiplications


class BlockDesign:
    """A design of n rows, whose `lift(rows)` gives a block's transpose, of shape (k, rows).

    Blocks are kept up to a fixed budget, and the rest are lifted again on each pass.
    """

    def __init__(self, lift: Lift, n_rows: int, n_coefficients: int) -> None:
        self.n_rows = n_rows
        self.n_coefficients = n_coefficients
        self._lift = lift
        self._blocks = row_blocks(
            n_rows, min(_BLOCK_ROWS, max(_BLOCK_CELLS // n_coefficients, 2_048))
        )
        self._kept: dict[int, Floats] = {}
        self._hessian: tuple[Floats, Floats, Coupling | None] | None = None
        self._uses = 0

    def block(self, rows: slice) -> Floats:
        if (block := self._kept.get(rows.start)) is None:
            block = self._lift(rows)
            if rows.stop * len(block) * block.itemsize <= _KEPT_BYTES:
                self._kept[rows.start] = block
        return block

    def margins(self, coef: Floats) -> Floats:
        """Return D @ coef, or one such row for each row of a two-dimensional `coef`."""

        # Filled in place, and one row's margins side by side, so that the transpose is free.
        margins = np.empty((self.n_rows, *coef.shape[:-1])).T

        def fill(rows: slice) -> None:
            block = self.block(rows)
            margins[..., rows] = coef.astype(block.dtype) @ block

        list(map_blocks(fill, self._blocks))
        return margins

    def squared_margins(self, coef: Floats, weights: Floats) -> Floats:
        """Return margins(coef)² @ weights, without holding the margins."""

        def squares(rows: slice) -> Floats:
            block = self.block(rows)
            return (coef.astype(block.dtype) @ block) ** 2 @ weights[rows]

        return sum(map_blocks(squares, self._blocks), np.zeros(len(coef)))

    def project(self, values: Floats) -> Floats:
        def project(rows: slice) -> Floats:
            block = self.block(rows)
            return block @ values[rows].astype(block.dtype, copy=False)

        return sum(map_blocks(project, self._blocks), np.zeros(self.n_coefficients))

    def project_groups(self, values: sparse.csc_array) -> Floats:
        """Return values @ D, for sparse values of shape (groups, n)."""
        total = np.zeros((values.shape[0], self.n_coefficients))
        for rows in self._blocks:
            part = values[:, rows]
            groups = np.unique(part.indices)
            total[groups] += part.tocsr()[groups] @ self.block(rows).T
        return total

    def gram(
        self, curvature: Floats, coupling: Coupling | None = None, product: Product | None = None
    ) -> Floats:
        """Return D.T diag(curvature) D, less what each user's own tastes would explain.

        `product(P, Q)` replaces P @ Q.T where only a part of the result is wanted.
        """
        multiply = product or (lambda left, right: left @ right.T)
        roots = np.sqrt(curvature)

        def part(rows: slice) -> tuple[Floats, list[tuple[int, Floats]]]:
            block = self.block(rows)
            scaled = block * roots[rows].astype(block.dtype, copy=False)
            total = multiply(scaled, scaled).astype(float, copy=False)
            if coupling is None:
                return total, []
            first, last, matrix = coupling(rows)
            absorbed = (matrix.astype(block.dtype, copy=False) @ block.T).T
            width = absorbed.shape[1] // (last - first + 1)
            ends = {first: absorbed[:, :width].copy(), last: absorbed[:, -width:].copy()}
            return total - multiply(absorbed, absorbed), list(ends.items())

        total: Floats = np.zeros(())
        open_user, carried = -1, total
        for block_total, ends in map_blocks(part, self._blocks):
            total = total + block_total
            # A user whose rows run across blocks also has products between the parts.
            for user, absorbed in ends:
                if user == open_user:
                    total -= multiply(carried, absorbed) + multiply(absorbed, carried)
                    absorbed = absorbed + carried
                open_user, carried = user, absorbed
        return total

    def recent_gram(self, curvature: Floats, coupling: Coupling | None = None) -> Floats:
        """Return `gram`, or the last one if the curvatures have hardly moved since."""
        self._uses += 1
        if (
            self._hessian is None
            or self._uses > _STALE_USES
            or coupling != self._hessian[2]
            or np.abs(curvature - self._hessian[0]).sum() > _STALE_DRIFT * curvature.sum()
        ):
            self._hessian = (curvature.copy(), self.gram(curvature, coupling), coupling)
            self._uses = 0
        return self._hessian[1]

    def solver(self, curvature: Floats, precision: Floats) -> Solve:
        # With no prior, only a true Hessian tells a slow optimum from separable data.
        exact = not precision.all() or self.n_rows * len(precision) ** 2 < _CHEAP_GRAM
        gram = self.gram(curvature) if exact else self.recent_gram(curvature)
        return cholesky_solver(with_prior(gram, precision))
