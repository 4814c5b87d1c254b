"""Variances of centred strengths, side effects and thresholds, from the observed information."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.likelihood import Terms
from prefelicit.core.linalg import Solver
from prefelicit.core.newton import joint_hessian
from prefelicit.core.sandwich import cluster_scores, sandwich_diagonal
from prefelicit.rating.design import EXACT_ITEMS, STEP_TOLERANCE, ItemDesign
from prefelicit.rating.graph import DenseLaplacian, Graph
from prefelicit.rating.moments import local_variances

_BATCH = 32
_MAX_DRAWS = 1_024
_RELATIVE_ERROR = 0.005
_EXACT_MARGIN_ITEMS = 1_000
_BLOCK_ROWS = 16_384


@dataclass(frozen=True)
class MarginCovariance:
    """The covariance of strengths and side effects: `items`, plus a part of low rank.

    The arrays end with a row of zeros for an item that is not known.
    """

    items: Floats  # given the other coefficients: a matrix, or for many items just its diagonal
    item_roots: Floats  # (n_items + 1, rank)
    side_roots: Floats  # (p, rank)

    def variances(self, a: Ints, b: Ints, sides: Floats) -> Floats:
        if self.items.ndim == 1:
            result = (self.items[a] + self.items[b]) * (a != b)
        else:
            result = self.items[a, a] + self.items[b, b] - (self.items[a, b] + self.items[b, a])
        for start in range(0, len(a), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            roots = self.item_roots[a[rows]] - self.item_roots[b[rows]]
            roots += sides[rows] @ self.side_roots
            result[rows] += np.vecdot(roots, roots)
        return np.maximum(result, 0)


class Information:
    """The negative log-posterior's Hessian in (strengths, side effects, thresholds).

    Up to `EXACT_ITEMS` items the variances are exact. Beyond, memory stays proportional to the
    rows: the part that an item's own comparisons explain is exact, and the rest is simulated.
    """

    def __init__(self, design: ItemDesign, terms: Terms, precision: Floats) -> None:
        self.design, self.terms, self.precision = design, terms, precision
        self._is_exact = design.n_items <= EXACT_ITEMS

    def variances(self, clusters: Ints | None = None) -> Floats:
        """Return Laplace's variances or, given each row's cluster 0, 1, ..., the sandwich's."""
        if clusters is not None:
            return self._clustered_variances(clusters)
        if self._is_exact:
            return self._with_trend(self._bread).diagonal().copy()
        n, columns = self.design.n_items, self._other_columns
        shifts = self.design.strengths(columns)
        shared = np.einsum("ij,ji->i", shifts, np.linalg.solve(columns[n:], shifts.T))
        return np.concatenate([self._simulate_items() + shared, columns[n:].diagonal()])

    def _clustered_variances(self, clusters: Ints) -> Floats:
        scores = cluster_scores(self.design, self.terms, self.precision, clusters)
        if self._is_exact:
            return sandwich_diagonal(scores, self._bread)
        rng = np.random.default_rng(0)
        solved, local = np.zeros((2, scores.shape[1]))
        for _ in range(_MAX_DRAWS // _BATCH // 2):
            right = scores.T @ _signs(rng, scores.shape[0])
            solved += (self._with_trend(self._hessian.solve(right)) ** 2).sum(axis=1)
            local += (right**2).sum(axis=1)
        # A ratio estimator: the expectation of `local` is known, and it shares most of the noise.
        expected = scores.multiply(scores).sum(axis=0)
        result = solved * np.divide(expected, local, out=np.zeros(len(local)), where=local > 0)
        result[self.design.n_items :] = sandwich_diagonal(scores, self._other_columns)
        return result

    def covariances(self, items: Ints, clusters: Ints | None = None) -> Floats:
        """Return the covariance of every strength (rows) with those of some items (columns)."""
        design, n = self.design, self.design.n_items
        scores, blocks = None, []
        if clusters is not None:
            scores = cluster_scores(design, self.terms, self.precision, clusters)
        for block in np.split(items, range(_BATCH, len(items), _BATCH)):
            right = np.zeros((len(self.precision) + len(self.terms.threshold_hessian), len(block)))
            right[:n] = design.graph.centre(1.0 * (np.arange(n)[:, None] == block))
            right[design.trend_start : design.n_coefficients] = design.trend.T @ right[:n]
            solved = self._hessian.solve(right)
            if scores is not None:
                solved = self._hessian.solve(scores.T @ (scores @ solved))
            blocks.append(design.graph.centre(design.strengths(solved)))
        return np.hstack(blocks)

    def margin_covariance(self) -> MarginCovariance:
        """Return the covariance that predictions need, which for many items is approximate."""
        design, curvature, ridge = self.design, self.terms.curvature, self.precision[0]
        n, columns = design.n_items, self._other_columns
        roots = np.linalg.solve(np.linalg.cholesky(columns[n:]), columns.T).T
        if n <= _EXACT_MARGIN_ITEMS:
            items = DenseLaplacian(design.graph, curvature, ridge).inverse()
        else:
            items = local_variances(design.graph, curvature, ridge)
        item_roots = np.pad(design.strengths(roots), ((0, 1), (0, 0)))
        return MarginCovariance(np.pad(items, (0, 1)), item_roots, roots[n : design.trend_start])

    @cached_property
    def _hessian(self) -> Solver:
        return joint_hessian(self.design, self.terms, self.precision)

    @cached_property
    def _bread(self) -> Floats:
        """The covariance of the coefficients (rows) with the reported parameters (columns)."""
        return self._with_trend(self._hessian.inverse()).T

    @cached_property
    def _other_columns(self) -> Floats:
        """The inverse Hessian's columns for the side effects and thresholds."""
        n, size = self.design.n_items, len(self.precision) + len(self.terms.threshold_hessian)
        units = np.eye(size, size - n, -n)
        return self._hessian.solve(units) if units.size else units

    def _with_trend(self, coef: Floats) -> Floats:
        """Replace the items' coefficients, along the first axis, by their strengths."""
        if not self.design.trend.size:
            return coef
        return np.vstack([self.design.strengths(coef), coef[self.design.n_items :]])

    def _simulate_items(self) -> Floats:
        """Estimate the diagonal of H⁻¹, for the items' block H, by Monte Carlo.

        With b of covariance H, x = H⁻¹b has covariance H⁻¹. b / diag(H) is a control variate.
        """
        graph, curvature, ridge = self.design.graph, self.terms.curvature, self.precision[0]
        diagonal = np.add(*graph.totals(curvature)) + ridge
        items, draw = (
            graph.solver(curvature, ridge, STEP_TOLERANCE),
            _sampler(graph, curvature, ridge),
        )
        known = (1 - 2 / graph.group_sizes[graph.groups]) / diagonal
        total = np.zeros(graph.n_items)
        for n_draws in range(_BATCH, _MAX_DRAWS + 1, _BATCH):
            right = draw()
            rest = items.solve(right) - right / diagonal[:, None]
            total += np.einsum("ij,ij->i", rest, rest)
            variances = known + total / n_draws
            error = np.sqrt(0.5 / n_draws) * np.mean(total / n_draws / variances)
            if error < _RELATIVE_ERROR:
                break
        return variances


def _sampler(graph: Graph, weights: Floats, ridge: float) -> Callable[[], Floats]:
    """Return a function that draws a batch of vectors whose covariance is Laplacian + ridge."""
    rng = np.random.default_rng(0)
    incidence = graph.incidence(np.sqrt(weights).astype(np.float32))

    def draw() -> Floats:
        edges = np.hstack([incidence @ _signs(rng, len(weights), 8) for _ in range(_BATCH // 8)])
        return edges.astype(float) + np.sqrt(ridge) * _signs(rng, graph.n_items)

    return draw


def _signs(rng: np.random.Generator, n_rows: int, n_columns: int = _BATCH) -> np.ndarray:
    bits = np.unpackbits(rng.integers(256, size=n_rows * n_columns // 8, dtype=np.uint8))
    return (2 * bits.view(np.int8) - 1).astype(np.float32).reshape(n_rows, n_columns)
