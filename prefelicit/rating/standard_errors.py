"""Variances of centred strengths, side effects and thresholds, from the observed information."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.dense import inverse_and_log_det
from prefelicit.core.likelihood import Terms
from prefelicit.core.newton import Solve
from prefelicit.rating.design import ItemDesign, bordered
from prefelicit.rating.graph import Graph

EXACT_ITEMS = 5_000
_BATCH = 32
_MAX_DRAWS = 1_024
_RELATIVE_ERROR = 0.005


class Information:
    """The negative log-posterior's Hessian in (strengths, side effects, thresholds).

    Up to `EXACT_ITEMS` items the variances are exact. Beyond, memory stays proportional to the
    rows: the part that an item's own comparisons explain is exact, and the rest is simulated.
    """

    def __init__(self, design: ItemDesign, terms: Terms, precision: Floats) -> None:
        self.design, self.terms, self.precision = design, terms, precision
        graph, n = design.graph, design.n_items
        self._exact = n <= EXACT_ITEMS
        self._diagonal = np.add(*graph.totals(terms.curvature)) + precision[0]
        if self._exact:
            inverse = inverse_and_log_det(graph.dense(terms.curvature, precision[0])[0])[0]
            self._covariance = graph.centre(inverse)
            self._solve_items: Solve = self._covariance.__matmul__
        else:
            self._solve_items = graph.solver(terms.curvature, precision[0], 1e-4)
        self._solve = self._solve_items
        self._n_extra = design.sides.shape[1] + terms.cross.shape[1]
        if self._n_extra:
            by_margin = [*(terms.curvature * side for side in design.sides.T), *terms.cross.T]
            columns = np.column_stack([design.project(column) for column in by_margin])
            p = design.sides.shape[1]
            sides = columns[n:]
            sides[:, :p] += np.diag(precision[n:])
            corner = np.vstack([sides, np.hstack([sides[:, p:].T, terms.threshold_hessian])])
            self._solve = bordered(self._solve_items, columns[:n], corner)

    def variances(self) -> Floats:
        """Return the diagonal of the inverse."""
        n = self.design.n_items
        own = self._covariance.diagonal() if self._exact else self._simulate_own()
        if not self._n_extra:
            return own
        columns = self._extra_columns()
        shifts = self.design.strengths(columns)
        shared = np.einsum("ij,ji->i", shifts, np.linalg.solve(columns[n:], shifts.T))
        return np.concatenate([own + shared, columns[n:].diagonal()])

    def clustered_variances(self, clusters: Ints) -> Floats:
        """Return the sandwich's diagonal, for each row's cluster 0, 1, ...

        The prior counts as independent evidence, so that what only it determines stays uncertain.
        """
        scores = self._scores(clusters)
        n_rows, n = scores.shape[0], self.design.n_items
        if self._exact:
            inverse = self._covariance
            if self._n_extra:
                inverse = self._response(np.eye(scores.shape[1])).T
            blocks = (scores[start : start + 512] @ inverse for start in range(0, n_rows, 512))
            return np.sum([np.einsum("ij,ij->j", block, block) for block in blocks], axis=0)
        rng = np.random.default_rng(0)
        solved, local = np.zeros((2, scores.shape[1]))
        for _ in range(_MAX_DRAWS // _BATCH // 2):
            right = scores.T @ _signs(rng, n_rows)
            solved += (self._response(right) ** 2).sum(axis=1)
            local += (right**2).sum(axis=1)
        # Each draw's own size is known in expectation, and dividing by it cancels most noise.
        expected = scores.multiply(scores).sum(axis=0)
        result = solved * np.divide(expected, local, out=np.zeros(len(local)), where=local > 0)
        if self._n_extra:
            result[n:] = ((scores @ self._extra_columns()) ** 2).sum(axis=0)
        return result

    def _response(self, right: Floats) -> Floats:
        """Return how strengths, side effects and thresholds move under these gradients."""
        solved = self._solve(right)
        return np.vstack([self.design.strengths(solved), solved[self.design.n_items :]])

    def _extra_columns(self) -> Floats:
        n, extra = self.design.n_items, self._n_extra
        return self._solve(np.eye(n + extra, extra, -n))

    def _simulate_own(self) -> Floats:
        """With b of covariance H and x = H⁻¹b, only the square of x - b / diag(H) is simulated."""
        graph, diagonal = self.design.graph, self._diagonal
        draw = _sampler(graph, self.terms.curvature, self.precision[0])
        known = (1 - 2 / graph.group_sizes[graph.groups]) / diagonal
        total = np.zeros(graph.n_items)
        for n_draws in range(_BATCH, _MAX_DRAWS + 1, _BATCH):
            right = draw()
            rest = self._solve_items(right) - right / diagonal[:, None]
            total += np.einsum("ij,ij->i", rest, rest)
            variances = known + total / n_draws
            error = np.sqrt(0.5 / n_draws) * np.mean(total / n_draws / variances)
            if error < _RELATIVE_ERROR:
                break
        return variances

    def _scores(self, clusters: Ints) -> sparse.csr_array:
        """Return one row of gradients for each cluster, then one for each coefficient's prior."""
        graph, slope = self.design.graph, self.terms.slope
        count = int(clusters.max()) + 1
        shape = (count, graph.n_items)
        items = sparse.csr_array((slope, (clusters, graph.first)), shape=shape)
        items -= sparse.csr_array((slope, (clusters, graph.second)), shape=shape)
        members = sparse.csc_array((np.ones(len(slope)), clusters, np.arange(len(slope) + 1)))
        extra = np.hstack([slope[:, None] * self.design.sides, self.terms.threshold_slopes])
        scores = sparse.hstack([items, sparse.csr_array(members @ extra)])
        prior = sparse.diags_array(
            np.sqrt(self.precision), shape=(len(self.precision), scores.shape[1])
        )
        return sparse.vstack([scores * np.sqrt(count / (count - 1)), prior], format="csr")


def _sampler(graph: Graph, weights: Floats, ridge: float) -> Callable[[], Floats]:
    """Return a function that draws a batch of vectors whose covariance is Laplacian + ridge."""
    rng = np.random.default_rng(0)
    roots = np.sqrt(weights).astype(np.float32)
    incidence = sparse.csc_array(
        (
            np.column_stack([roots, -roots]).ravel(),
            np.column_stack([graph.first, graph.second]).ravel(),
            np.arange(0, 2 * len(roots) + 1, 2),
        ),
        shape=(graph.n_items, len(roots)),
    )

    def draw() -> Floats:
        edges = np.hstack([incidence @ _signs(rng, len(roots), 8) for _ in range(_BATCH // 8)])
        return edges.astype(float) + np.sqrt(ridge) * _signs(rng, graph.n_items)

    return draw


def _signs(rng: np.random.Generator, n_rows: int, n_columns: int = _BATCH) -> Floats:
    bits = np.unpackbits(rng.integers(256, size=n_rows * n_columns // 8, dtype=np.uint8))
    return (2 * bits.view(np.int8) - 1).astype(np.float32).reshape(n_rows, n_columns)
