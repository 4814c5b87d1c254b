"""The graph of who met whom, and linear systems in its weighted Laplacian.

Strengths are known only up to a constant within each connected group, so every system here is
solved among the vectors that sum to zero in each group.
"""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse import csgraph

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.dense import cholesky_solver
from prefelicit.core.newton import Solve

DENSE_ITEMS = 250
# Well-mixed graphs need a handful of iterations. One that needs more may be a chain.
_PATIENCE = 12
_BAND_CELLS = 30_000_000
_BAND_FLOPS_PER_EDGE = 5_000


def components(first: Ints, second: Ints, n_items: int, connection: str = "strong") -> Ints:
    """Label the components of the graph with edges first → second. `first` must be sorted."""
    starts = first.searchsorted(np.arange(n_items + 1)).astype(np.int32)
    edges = sparse.csr_array(
        (np.ones(len(first)), second.astype(np.int32), starts), shape=(n_items, n_items)
    )
    if connection == "strong":
        edges.sum_duplicates()
    return csgraph.connected_components(edges, connection=connection)[1]


class Graph:
    """Edges from `first`, which must be sorted, to `second`. An edge may be repeated.

    `groups` labels the connected groups 0, 1, ...
    """

    def __init__(self, first: Ints, second: Ints, groups: Ints) -> None:
        self.first, self.second, self.groups = first, second, groups
        self.n_items = len(groups)
        self.group_sizes = np.bincount(groups)
        self._use_band = False

    def differences(self, values: Floats) -> Floats:
        """Return each edge's first value less its second."""
        result = values.take(self.first)
        result -= values.take(self.second)
        return result

    def totals(self, values: Floats) -> tuple[np.ndarray, np.ndarray]:
        """Return each item's sum of edge values: where it is first, and where it is second."""
        if self.n_items <= DENSE_ITEMS:
            n = self.n_items
            return np.bincount(self.first, values, n), np.bincount(self.second, values, n)
        matrix, ones = self.adjacency(values), np.ones(self.n_items)
        return matrix @ ones, matrix.T @ ones

    def centre(self, values: Floats) -> Floats:
        """Subtract each group's mean from values of shape (n_items, ...)."""
        if len(self.group_sizes) == 1:
            return values - values.sum(axis=0) / self.n_items
        return values - (self._group_means @ values)[self.groups]

    def expect_chain(self) -> None:
        """Skip conjugate gradients, if the items can be ordered into a narrow band."""
        self._use_band = self.n_items > DENSE_ITEMS and self._band is not None

    def adjacency(self, weights: Floats) -> sparse.csr_array:
        return sparse.csr_array((weights, *self._pattern), shape=(self.n_items, self.n_items))

    def dense(self, weights: Floats, ridge: float) -> tuple[np.ndarray, Floats]:
        """Return Laplacian + ridge, made definite, and what that adds to its inverse's diagonal.

        The addition acts only on each group's constant vector, so centred solutions are unchanged.
        """
        n = self.n_items
        matrix = np.bincount(self._cells, weights, n * n).reshape(n, n)
        matrix = -matrix - matrix.T
        degrees = -matrix.sum(axis=1)
        lift = degrees.sum() / n + ridge
        sizes = self.group_sizes[self.groups]
        if len(self.group_sizes) == 1:
            matrix += lift / n
        else:
            matrix += (self.groups[:, None] == self.groups) * (lift / sizes)
        matrix.flat[:: n + 1] += degrees + ridge
        return matrix, 1 / (sizes * (lift + ridge))

    def solver(self, weights: Floats, ridge: float, tol: float) -> Solve:
        """Return a function that solves (Laplacian + ridge) x = b, for centred b of shape (n, m).

        Few items get a dense Cholesky factor, and many get conjugate gradients to the relative
        residual `tol`. Where those are slow and the items line up, a banded factor takes over.
        """
        if self.n_items <= DENSE_ITEMS:
            return cholesky_solver(self.dense(weights, ridge)[0])
        diagonal = np.add(*self.totals(weights)) + ridge
        np.maximum(diagonal, 1e-14 * diagonal.max(), out=diagonal)
        factor: Solve | None = None

        def solve(right: Floats) -> Floats:
            nonlocal factor
            if not self._use_band:
                solution = self._conjugate_gradients(weights, diagonal, right, tol)
                if solution is not None:
                    return solution
                self._use_band = True
            factor = factor or self._band_solver(weights, diagonal, ridge)
            return factor(right)

        return solve

    def _conjugate_gradients(
        self, weights: Floats, diagonal: Floats, right: Floats, tol: float
    ) -> Floats | None:
        """Solve all columns at once, or return None on finding that a band would be faster."""
        forward = self.adjacency(weights)
        backward, scale = forward.T, diagonal[:, None]
        solution, residual = np.zeros(right.shape), np.ascontiguousarray(self.centre(right))
        direction = self.centre(residual / scale)
        size = _dots(residual, direction)
        goal = tol**2 * size
        for step in range(10 * self.n_items):
            active = size > goal
            if not active.any():
                break
            if step == _PATIENCE and self._band is not None:
                return None
            image = scale * direction
            image -= forward @ direction
            image -= backward @ direction
            length = _ratio(size, _dots(direction, image), active)
            solution += length * direction
            residual -= length * image
            smoothed = self.centre(residual / scale)
            previous, size = size, _dots(residual, smoothed)
            direction *= _ratio(size, previous, active)
            direction += smoothed
        return solution

    def _band_solver(self, weights: Floats, diagonal: Floats, ridge: float) -> Solve:
        assert self._band is not None
        order, cells, width = self._band
        band = -np.bincount(cells, weights, self.n_items * width).reshape(-1, width)
        band[:, 0] += diagonal[order] * (1 + 1e-13) + band[:, 0]
        if not ridge:
            band[diagonal[order].argmax(), 0] *= 2  # tying one item down removes the free constant
        factor = lapack.dpbtrf(band.T, lower=True, overwrite_ab=True)[0]

        def solve(right: Floats) -> Floats:
            solution = np.empty(right.shape)
            solution[order] = lapack.dpbtrs(factor, self.centre(right)[order], lower=True)[0]
            return self.centre(solution)

        return solve

    @cached_property
    def _band(self) -> tuple[Ints, Ints, int] | None:
        """An order of items, each edge's cell in the band, and its width; None if too wide."""
        edges = self.adjacency(np.ones(len(self.first), dtype=bool))
        order = csgraph.reverse_cuthill_mckee(edges + edges.T, symmetric_mode=True)
        places = np.argsort(order)
        first, second = places[self.first], places[self.second]
        offsets = np.abs(first - second)
        width = int(offsets.max()) + 1
        cells = self.n_items * width
        if cells > _BAND_CELLS or cells * width > _BAND_FLOPS_PER_EDGE * len(first):
            return None
        return order, np.minimum(first, second) * width + offsets, width

    @cached_property
    def _pattern(self) -> tuple[Ints, Ints]:
        starts = self.first.searchsorted(np.arange(self.n_items + 1))
        return self.second.astype(np.int32), starts.astype(np.int32)

    @cached_property
    def _cells(self) -> Ints:
        return self.first * self.n_items + self.second

    @cached_property
    def _group_means(self) -> sparse.csc_array:
        shares = 1 / self.group_sizes[self.groups]
        return sparse.csc_array((shares, self.groups, np.arange(self.n_items + 1)))


def _dots(left: Floats, right: Floats) -> Floats:
    return np.einsum("ij,ij->j", left, right)


def _ratio(top: Floats, bottom: Floats, active: np.ndarray) -> Floats:
    return np.divide(top, bottom, out=np.zeros(len(top)), where=active & (bottom > 0))
