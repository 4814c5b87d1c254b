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
from prefelicit.core.linalg import Cholesky, Solver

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
        self.use_band = False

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

    def distinct(self, weights: Floats) -> tuple["Graph", Floats]:
        """Return the graph with one edge for each pair that met, and each pair's total weight."""
        pairs, places = self._pairs
        return pairs, np.bincount(places, weights).astype(float, copy=False)

    def laplacian_times(self, weights: Floats, columns: Floats) -> Floats:
        pairs, weights = self.distinct(weights)
        edges, degrees = pairs.adjacency(weights), np.add(*pairs.totals(weights))
        return degrees[:, None] * columns - edges @ columns - edges.T @ columns

    def dense_laplacian(self, weights: Floats, ridge: float) -> Floats:
        """Return Laplacian + ridge, made definite by a multiple of each group's constant vector.

        That leaves centred solutions unchanged.
        """
        n, groups = self.n_items, self.groups
        matrix: np.ndarray = np.bincount(self.cells, weights, n * n).reshape(n, n)
        matrix = -matrix - matrix.T
        degrees = -matrix.sum(axis=1)
        shift = degrees.sum() / n + ridge
        if len(self.group_sizes) == 1:
            matrix += shift / n
        else:
            matrix += (groups[:, None] == groups) * (shift / self.group_sizes[groups])
        matrix.flat[:: n + 1] += degrees + ridge
        return matrix

    def adjacency(self, weights: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((weights, *self._pattern), shape=(self.n_items, self.n_items))

    def incidence(self, weights: Floats) -> sparse.csc_array:
        """Return shape (n_items, edges): +weight at an edge's first item, -weight at its second."""
        values = np.column_stack([weights, -weights]).ravel()
        items = np.column_stack([self.first, self.second]).ravel()
        starts = np.arange(0, len(items) + 1, 2)
        return sparse.csc_array((values, items, starts), shape=(self.n_items, len(weights)))

    def solver(self, weights: Floats, ridge: float, tol: float) -> Solver:
        """Return Laplacian + ridge: dense for few items, or else to the relative residual `tol`."""
        if self.n_items <= DENSE_ITEMS:
            return DenseLaplacian(self, weights, ridge)
        return SparseLaplacian(self, weights, ridge, tol)

    @cached_property
    def band(self) -> tuple[Ints, Ints, int] | None:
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
    def _pairs(self) -> tuple["Graph", Ints]:
        """The graph with one edge for each pair that met, and each edge's place in it."""
        low, high = np.minimum(self.first, self.second), np.maximum(self.first, self.second)
        keys, places = np.unique(low * np.int64(self.n_items) + high, return_inverse=True)
        return Graph(keys // self.n_items, keys % self.n_items, self.groups), places

    @cached_property
    def _pattern(self) -> tuple[Ints, Ints]:
        starts = self.first.searchsorted(np.arange(self.n_items + 1))
        return self.second.astype(np.int32), starts.astype(np.int32)

    @cached_property
    def cells(self) -> Ints:
        """Each edge's cell in a dense matrix."""
        return self.first * self.n_items + self.second

    @cached_property
    def _group_means(self) -> sparse.csc_array:
        shares = 1 / self.group_sizes[self.groups]
        return sparse.csc_array((shares, self.groups, np.arange(self.n_items + 1)))


class DenseLaplacian(Cholesky):
    """Laplacian + ridge, as a dense factor."""

    def __init__(self, graph: Graph, weights: Floats, ridge: float) -> None:
        super().__init__(graph.dense_laplacian(weights, ridge))
        self._graph = graph

    def inverse(self) -> Floats:
        return self._graph.centre(super().inverse())


class SparseLaplacian(Solver):
    """Laplacian + ridge, solved by conjugate gradients with a diagonal preconditioner.

    Where those converge slowly and the items line up, a banded Cholesky factor takes over. With
    `less`, of shape (n_items, k), the matrix loses less @ less.T, and has no band.
    """

    def __init__(
        self, graph: Graph, weights: Floats, ridge: float, tol: float, less: Floats | None = None
    ) -> None:
        self.size, self._less = graph.n_items, less
        self._graph, self._weights, self._ridge, self._tol = graph, weights, ridge, tol
        diagonal = np.add(*graph.totals(weights)) + ridge
        self._diagonal = np.maximum(diagonal, 1e-14 * diagonal.max())

    def solve(self, right: Floats) -> Floats:
        graph = self._graph
        columns = graph.centre(right.reshape(self.size, -1))
        is_banded = graph.use_band and self._less is None
        solution = None if is_banded else self._conjugate_gradients(columns)
        if solution is None:
            graph.use_band = True
            solution = self._solve_banded(columns)
        return solution.reshape(right.shape)

    def _conjugate_gradients(self, right: Floats) -> Floats | None:
        """Solve all columns at once, or return None on finding that a band would be faster."""
        graph = self._graph
        forward = graph.adjacency(self._weights)
        backward, scale = forward.T, self._diagonal[:, None]
        solution, residual = np.zeros(right.shape), np.array(right, order="C")
        direction = graph.centre(residual / scale)
        size = _dots(residual, direction)
        goal = self._tol**2 * size
        for step in range(10 * self.size):
            active = size > goal
            if not active.any():
                break
            if step == _PATIENCE and self._less is None and graph.band is not None:
                return None
            image = scale * direction
            image -= forward @ direction
            image -= backward @ direction
            if self._less is not None:
                image -= self._less @ (self._less.T @ direction)
            length = _ratio(size, _dots(direction, image), active)
            solution += length * direction
            residual -= length * image
            preconditioned = graph.centre(residual / scale)
            previous, size = size, _dots(residual, preconditioned)
            direction *= _ratio(size, previous, active)
            direction += preconditioned
        return solution

    def _solve_banded(self, right: Floats) -> Floats:
        order, factor = self._banded_factor
        solution = np.empty(right.shape)
        solution[order] = lapack.dpbtrs(factor, right[order], lower=True)[0]
        return self._graph.centre(solution)

    @cached_property
    def _banded_factor(self) -> tuple[Ints, Floats]:
        assert self._graph.band is not None
        order, cells, width = self._graph.band
        diagonal = self._diagonal[order]
        band = -np.bincount(cells, self._weights, self.size * width).reshape(-1, width)
        band[:, 0] += diagonal * (1 + 1e-13) + band[:, 0]
        if not self._ridge:
            band[diagonal.argmax(), 0] *= 2  # grounding one item removes the free constant
        return order, lapack.dpbtrf(band.T, lower=True, overwrite_ab=True)[0]


def _dots(left: Floats, right: Floats) -> Floats:
    return np.einsum("ij,ij->j", left, right)


def _ratio(top: Floats, bottom: Floats, active: np.ndarray) -> Floats:
    return np.divide(top, bottom, out=np.zeros(len(top)), where=active & (bottom > 0))
