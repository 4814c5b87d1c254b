"""The exact tests of whether a maximum of the likelihood exists, for connected comparisons."""

import numpy as np
from scipy import optimize, sparse

from prefelicit.core.arrays import Floats
from prefelicit.core.graded import GradedLikelihood
from prefelicit.core.links import LINKS
from prefelicit.core.newton import Objective, find_mode
from prefelicit.rating.design import ItemDesign
from prefelicit.rating.graph import Graph
from prefelicit.tables.tally import Tally

_LARGEST_PROGRAMME = 50_000


def scaled_sides(data: Tally) -> tuple[Floats, Floats]:
    """Return the side effects in units of their root mean square where not zero, and the units."""
    if not data.sides.size:
        return data.sides, np.ones(0)
    squares, counts = data.weights @ data.sides**2, data.weights @ (data.sides != 0)
    units = np.sqrt(np.divide(squares, counts, out=np.ones(len(counts)), where=counts > 0))
    return data.sides / units, units


def confounded_side(data: Tally) -> int | None:
    """Return the first side effect that the items and the earlier side effects can imitate."""
    design = _design(data)
    graph, sides = design.graph, design.sides
    totals = np.column_stack([np.subtract(*graph.totals(side)) for side in sides.T])
    imitations = graph.solver(np.ones(len(sides)), 0.0, 1e-11).solve(totals)
    residuals = sides - np.column_stack([graph.differences(column) for column in imitations.T])
    left_over = np.zeros(sides.shape[1])
    diagonal = np.diagonal(np.linalg.qr(residuals, mode="r"))
    left_over[: len(diagonal)] = np.abs(diagonal)
    lost = np.flatnonzero(left_over <= 1e-7 * np.linalg.norm(sides, axis=0))
    return int(lost[0]) if len(lost) else None


def has_runaway(data: Tally) -> bool:
    """Whether some direction narrows no observed outcome's interval and widens one."""
    large = len(data.levels) > _LARGEST_PROGRAMME
    if data.sides.size or large:
        # A fit that converges with no probability near 0 or 1 proves existence more cheaply.
        design, likelihood = _design(data), GradedLikelihood(LINKS["logit"], data.levels)
        mode = find_mode(Objective(design, likelihood, np.zeros(design.n_coefficients)), tol=1e-6)
        settled = mode.converged and mode.terms.curvature.min() > 1e-5
        if settled or large:
            return not mode.converged
    widening = _widening(data)
    total = widening.sum(axis=0)
    # The directions form a cone, so with each move capped at 1 the optimum is 0 or at least 1.
    result = optimize.milp(
        -total,
        constraints=optimize.LinearConstraint(widening, 0, 1),
        bounds=optimize.Bounds(-np.inf, np.inf),
    )
    if not result.success:
        raise ValueError(f"The test of whether an estimate exists failed: {result.message}")
    return bool(-result.fun > 0.5)


def _widening(data: Tally) -> sparse.csc_array:
    """Return how far each finite end of each outcome's interval moves out, for each parameter."""
    top, n_items = len(data.sizes), len(data.items)
    n_free = top - 1 + data.ties
    # Row k is the gradient, by the thresholds, of the edge below level k.
    edges = np.eye(top + 1, n_free, n_free - top - 1)
    edges[0] = -edges[1]
    inner = np.flatnonzero(data.levels < top)
    rows = np.concatenate([np.arange(len(data.levels)), inner])
    signs = np.repeat([1.0, -1.0], [len(data.levels), len(inner)])
    others = np.hstack([scaled_sides(data)[0][rows], -edges[data.levels[rows] + (signs < 0)]])
    values = np.column_stack([signs, -signs, signs[:, None] * others])
    places = np.tile(np.arange(n_items - 2, n_items + others.shape[1]), (len(rows), 1))
    places[:, 0], places[:, 1] = data.first[rows], data.second[rows]
    starts = np.arange(0, values.size + 1, values.shape[1], dtype=np.int32)
    shape = len(rows), n_items + others.shape[1]
    return sparse.csr_array(
        (values.ravel(), places.ravel().astype(np.int32), starts), shape
    ).tocsc()


def _design(data: Tally) -> ItemDesign:
    graph = Graph(data.first, data.second, np.zeros(len(data.items), dtype=np.intp))
    return ItemDesign(graph, scaled_sides(data)[0])
