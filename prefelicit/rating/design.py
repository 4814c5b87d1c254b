"""The design of named items: a margin is one strength less another, plus side effects."""

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.core.dense import cholesky_solver
from prefelicit.core.newton import Solve
from prefelicit.rating.graph import Graph

# Newton's next step corrects what an iterative solve leaves.
_STEP_TOLERANCE = 1e-4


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

    def solver(self, curvature: Floats, precision: Floats) -> Solve:
        n = self.n_items
        if not self.sides.size:
            return self.graph.solver(curvature, precision[0], _STEP_TOLERANCE)
        # A side effect may be nearly a function of the items, which magnifies a solve's error.
        solve_items = self.graph.solver(curvature, precision[0], _STEP_TOLERANCE**2)
        columns = np.column_stack([self.project(curvature * side) for side in self.sides.T])
        return bordered(solve_items, columns[:n], columns[n:] + np.diag(precision[n:]))


def bordered(solve: Solve, border: Floats, corner: Floats) -> Solve:
    """Extend a solver of A to [[A, border], [border.T, corner]], by the Schur complement."""
    n = len(border)
    shifts = solve(border)
    solve_corner = cholesky_solver(corner - border.T @ shifts)

    def solve_all(right: Floats) -> Floats:
        tail = solve_corner(right[n:] - shifts.T @ right[:n])
        return np.vstack([solve(right[:n]) - shifts @ tail, tail])

    return solve_all
