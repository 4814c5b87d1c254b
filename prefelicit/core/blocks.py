"""A design that is lifted a block of rows at a time, so memory does not grow as rows × basis."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from prefelicit.core.arrays import Floats
from prefelicit.core.likelihood import Terms
from prefelicit.core.linalg import Cholesky, with_prior
from prefelicit.core.threads import map_blocks, row_blocks

Lift = Callable[[slice], Floats]
# For groups that may continue in another block: (coupling, group) and that group's F.T D.
_OpenGroups = dict[tuple[int, int], Floats]

_KEPT_BYTES = 160_000_000
_BLOCK_CELLS = 1_000_000
_BLOCK_ROWS = 8_192
# A Hessian is reused while the rows' curvatures stay this near to those that it was made from.
_STALE_DRIFT = 0.25
_STALE_USES = 10
_CHEAP_GRAM = 500_000  # multiplications
# This share of its diagonal keeps a Hessian in single precision positive definite.
SINGLE_RIDGE = 1e-6


@dataclass
class StoredGram:
    gram: Floats
    terms: Terms  # that it was made from
    uses: int = 0

    def suits(self, terms: Terms) -> bool:
        drift = np.abs(terms.curvature - self.terms.curvature).sum()
        return bool(
            self.uses < _STALE_USES
            and len(self.terms.couplings) == len(terms.couplings)
            and drift <= _STALE_DRIFT * terms.curvature.sum()
        )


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
        self._last_gram: StoredGram | None = None

    @classmethod
    def of(cls, lifted: Floats) -> "BlockDesign":
        """Return the design of a whole transpose, of shape (k, n)."""
        return cls(lambda rows: lifted[:, rows], lifted.shape[1], len(lifted))

    def block(self, rows: slice) -> Floats:
        if (block := self._kept.get(rows.start)) is None:
            block = self._lift(rows)
            if rows.stop * len(block) * block.itemsize <= _KEPT_BYTES:
                self._kept[rows.start] = block
        return block

    def margins(self, coef: Floats, dtype: type = float) -> Floats:
        """Return D @ coef, or one such row for each row of a two-dimensional `coef`."""

        # Column-major, so that callers get the transpose without a copy.
        margins: Floats = np.empty((self.n_rows, *coef.shape[:-1]), dtype).T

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
        """Return D.T @ values, for values of shape (n,) or (n, m)."""

        def project(rows: slice) -> Floats:
            block = self.block(rows)
            return block @ values[rows].astype(block.dtype, copy=False)

        return sum(map_blocks(project, self._blocks), np.zeros(1))

    def project_groups(self, values: sparse.csc_array) -> Floats:
        """Return values @ D, for sparse values of shape (groups, n)."""
        total = np.zeros((values.shape[0], self.n_coefficients))
        for rows in self._blocks:
            part = values[:, rows]
            groups = np.unique(part.indices)
            total[groups] += part.tocsr()[groups] @ self.block(rows).T
        return total

    def gram(self, terms: Terms) -> Floats:
        """Return the loss's Hessian by the coefficients, D.T H D."""
        roots = np.sqrt(terms.curvature)

        def part(rows: slice) -> tuple[Floats, _OpenGroups]:
            block = self.block(rows)
            scaled = block * roots[rows].astype(block.dtype, copy=False)
            total = (scaled @ scaled.T).astype(float, copy=False)
            if block.dtype == np.float32:
                total[np.diag_indices_from(total)] *= 1 + SINGLE_RIDGE
            ends: _OpenGroups = {}
            by_row = np.ascontiguousarray(block.T) if terms.couplings else block
            for number, coupling in enumerate(terms.couplings):
                absorbed = coupling.matrix(rows, block.dtype) @ by_row
                total -= absorbed.T @ absorbed
                ends[number, coupling.groups[rows.start]] = absorbed[: coupling.rank].copy()
                ends[number, coupling.groups[rows.stop - 1]] = absorbed[-coupling.rank :].copy()
            return total, ends

        total: Floats = np.zeros(())
        earlier: _OpenGroups = {}
        for block_total, ends in map_blocks(part, self._blocks):
            total = total + block_total
            # A group whose rows run across blocks also has products between its parts.
            for key in ends.keys() & earlier.keys():
                across = earlier[key].T @ ends[key]
                total -= across + across.T
                ends[key] = ends[key] + earlier[key]
            earlier = ends
        return total

    def stored_gram(self, terms: Terms, exact: bool = False) -> StoredGram:
        """Return `gram`, or the last one if the curvatures have hardly moved since."""
        if self._last_gram is not None and not exact and self._last_gram.suits(terms):
            self._last_gram.uses += 1
        else:
            kept = replace(terms, curvature=terms.curvature.copy())
            self._last_gram = StoredGram(self.gram(terms), kept)
        return self._last_gram

    def recent_gram(self, terms: Terms, exact: bool = False) -> Floats:
        return self.stored_gram(terms, exact).gram

    def hessian(self, terms: Terms, precision: Floats, exact: bool) -> Cholesky:
        # With no prior, only a true Hessian tells a slow optimum from separable data.
        exact |= not precision.all() or self.n_rows * len(precision) ** 2 < _CHEAP_GRAM
        return Cholesky(with_prior(self.recent_gram(terms, exact), precision))

    def hessian_terms(self, terms: Terms) -> Terms:
        return terms if self._last_gram is None else self._last_gram.terms
