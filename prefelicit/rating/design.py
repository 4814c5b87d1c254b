"""The design of named items: a margin is one strength less another, plus side effects."""

import numpy as np
from scipy import sparse

from prefelicit.core.arrays import Floats
from prefelicit.core.likelihood import Terms
from prefelicit.core.linalg import Bordered, Solver
from prefelicit.rating.graph import DenseLaplacian, Graph

EXACT_ITEMS = 5_000  # the most for which a dense inverse is affordable
# Newton's next step corrects what an iterative solve leaves.
STEP_TOLERANCE = 1e-4


class ItemDesign:
    """Coefficients are the items' strengths, then one for each column of `sides`, (n, p).

    All strengths share one prior precision, and stay centred within each group. With a `trend`,
    (n_items, k), the items' coefficients are their departures from a mix of its columns, whose k
    weights come last and act like side effects.
    """

    def __init__(self, graph: Graph, sides: Floats, trend: Floats | None = None) -> None:
        self.trend = np.empty((graph.n_items, 0)) if trend is None else trend
        if self.trend.size:
            sides = np.vstack([sides.T, *map(graph.differences, self.trend.T)]).T
            graph.expect_chain()
        self.graph, self.sides = graph, sides
        self.n_items = graph.n_items
        self.n_coefficients = graph.n_items + sides.shape[1]

    def strengths(self, coef: Floats) -> Floats:
        """Return the strengths, for coefficients along the first axis."""
        end = self.n_coefficients
        return coef[: self.n_items] + self.trend @ coef[end - self.trend.shape[1] : end]

    def margins(self, coef: Floats) -> Floats:
        margins = self.graph.differences(coef)
        if self.sides.size:
            margins += self.sides @ coef[self.n_items :]
        return margins

    def project(self, values: Floats) -> Floats:
        items = np.subtract(*self.graph.totals(values))
        return np.concatenate([items, values @ self.sides]) if self.sides.size else items

    def project_groups(self, values: sparse.csc_array) -> sparse.csr_array:
        items = values @ self.graph.incidence(np.ones(values.shape[1])).T
        return sparse.hstack([items, sparse.csr_array(values @ self.sides)], format="csr")

    def hessian(self, terms: Terms, precision: Floats, exact: bool) -> Solver:
        assert not terms.couplings, "a choice's couplings must be folded into its pairs"
        n, curvature = self.n_items, terms.curvature
        items: Solver
        if exact and n <= EXACT_ITEMS:
            items = DenseLaplacian(self.graph, curvature, precision[0])
        else:
            # A side effect may be nearly a function of the items, which magnifies a solve's error.
            tol = STEP_TOLERANCE**2 if self.sides.size else STEP_TOLERANCE
            items = self.graph.solver(curvature, precision[0], tol)
        if not self.sides.size:
            return items
        columns = np.column_stack([self.project(curvature * side) for side in self.sides.T])
        return Bordered(items, columns[:n], columns[n:] + np.diag(precision[n:]))
