"""The design of named items: a margin is one strength less another, plus side effects."""

import numpy as np
from scipy import linalg, sparse

from prefelicit.core.arrays import Floats
from prefelicit.core.likelihood import Terms
from prefelicit.core.linalg import Bordered, Cholesky, Solver
from prefelicit.rating.graph import DENSE_ITEMS, DenseLaplacian, Graph, SparseLaplacian

EXACT_ITEMS = 5_000  # the most for which a dense inverse is affordable
# Newton's next step corrects what an iterative solve leaves.
STEP_TOLERANCE = 1e-4


class ItemDesign:
    """Coefficients are the items' strengths, then one for each column of `sides`, (n, p).

    All strengths share one prior precision, and stay centred within each group. With a `trend`,
    (n_items, k), the items' coefficients are their departures from a mix of its columns, whose k
    weights come last.
    """

    def __init__(self, graph: Graph, sides: Floats, trend: Floats | None = None) -> None:
        self.trend = np.empty((graph.n_items, 0)) if trend is None else trend
        self.graph, self.sides = graph, sides
        self.n_items = graph.n_items
        self.trend_start = graph.n_items + sides.shape[1]
        self.n_coefficients = self.trend_start + self.trend.shape[1]

    def strengths(self, coef: Floats) -> Floats:
        """Return the strengths, for coefficients along the first axis."""
        if not self.trend.size:
            return coef[: self.n_items]
        return coef[: self.n_items] + self.trend @ coef[self.trend_start : self.n_coefficients]

    def margins(self, coef: Floats) -> Floats:
        margins = self.graph.differences(self.strengths(coef))
        if self.sides.size:
            margins += self.sides @ coef[self.n_items : self.trend_start]
        return margins

    def project(self, values: Floats) -> Floats:
        items = np.subtract(*self.graph.totals(values))
        if self.n_coefficients == self.n_items:
            return items
        return np.concatenate([items, values @ self.sides, items @ self.trend])

    def project_groups(self, values: sparse.csc_array) -> sparse.csr_array:
        items = values @ self.graph.incidence(np.ones(values.shape[1])).T
        others = np.hstack([values @ self.sides, items @ self.trend])
        return sparse.hstack([items, sparse.csr_array(others)], format="csr")

    def hessian_terms(self, terms: Terms) -> Terms:
        return terms

    def hessian(self, terms: Terms, precision: Floats, exact: bool) -> Solver:
        assert not terms.couplings, "a choice's couplings must be folded into its pairs"
        n, curvature = self.n_items, terms.curvature
        # A side effect may be nearly a function of the items, which magnifies a solve's error.
        tol = STEP_TOLERANCE**2 if self.sides.size else STEP_TOLERANCE
        items: Solver
        if n <= (EXACT_ITEMS if exact else DENSE_ITEMS):
            items = DenseLaplacian(self.graph, curvature, precision[0])
        elif self.trend.size:
            border, corner = self._border(curvature, precision)
            return _Deflated(self.graph, curvature, precision[0], tol, border, corner)
        else:
            items = self.graph.solver(curvature, precision[0], tol)
        if self.n_coefficients == n:
            return items
        return Bordered(items, *self._border(curvature, precision))

    def _border(self, curvature: Floats, precision: Floats) -> tuple[Floats, Floats]:
        """Return the Hessian's columns after the items': the items' rows, and the rest."""
        n, start = self.n_items, self.trend_start
        columns = np.empty((self.n_coefficients, self.n_coefficients - n))
        for place, side in enumerate(self.sides.T):
            columns[:, place] = self.project(curvature * side)
        if self.trend.size:
            of_trend = columns[:, start - n :]
            of_trend[:n] = self.graph.laplacian_times(curvature, self.trend)
            of_trend[n:start] = columns[start:, : start - n].T
            of_trend[start:] = self.trend.T @ of_trend[:n]
        return columns[:n], columns[n:] + np.diag(precision[n:])


class _Deflated(Solver):
    """[[Laplacian + ridge, border], [border.T, corner]], with the corner eliminated first.

    That takes one run of conjugate gradients, where `Bordered` takes one for each column.
    """

    def __init__(
        self,
        graph: Graph,
        weights: Floats,
        ridge: float,
        tol: float,
        border: Floats,
        corner: Floats,
    ) -> None:
        self.size = len(border) + len(corner)
        self._border, self._corner = border, Cholesky(corner)
        less = linalg.solve_triangular(self._corner.lower, border.T, lower=True).T
        self._items = SparseLaplacian(graph, weights, ridge, tol, less)

    def solve(self, right: Floats) -> Floats:
        head, tail = np.split(right, [len(self._border)])
        items = self._items.solve(head - self._border @ self._corner.solve(tail))
        return np.concatenate([items, self._corner.solve(tail - self._border.T @ items)])
