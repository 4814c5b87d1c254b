"""The slow modes of who met whom: patterns of strength in which opponents hardly differ.

With L the Laplacian of the counts of comparisons, a pattern v has the energy v.T L v. If opponents
were drawn at random, no pattern's energy would fall much below Σ (√(d_i - 1) - 1)² v_i², where d_i
is item i's count: that is the bottom of a regular tree's spectrum (the Alon-Boppana bound). A mode
is slow if it has clearly less. So the slow modes solve

    L v = rate · M v,    rate < 1,

with M the diagonal of those bounds, lowered a little, and v measured from its M-weighted mean in
each group.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from prefelicit.core.arrays import Floats
from prefelicit.rating.graph import DENSE_ITEMS, Graph

_SHARE_OF_BOUND = 0.85
_EXACT_ITEMS = 2 * DENSE_ITEMS
_FILTER_DEGREE = 10
_INVERSE_STEPS = 2
# Large graphs get as many modes as this many products with an edge pay for.
_BUDGET, _FEWEST_MODES, _MOST_MODES = 3_000_000, 12, 200


@dataclass(frozen=True)
class SlowModes:
    vectors: Floats  # (n_items, k), centred and of unit energy
    rates: Floats  # ascending, between 0 and 1
    pairs: Graph  # with one edge for each pair that met
    counts: Floats  # of each such pair
    is_complete: bool  # whether there are no more


def slow_modes(graph: Graph, weights: Floats) -> SlowModes | None:
    """Return the slow modes for these counts of each edge, or None if opponents are well mixed."""
    pencil = _Pencil(graph, weights)
    if not pencil.has_slow_mode():
        return None
    pairs, counts = graph.distinct(weights)
    pencil, n = _Pencil(pairs, counts), graph.n_items
    if n <= _EXACT_ITEMS:
        most, (rates, vectors) = n, _slow_part(*pencil.dense())
    else:
        most = int(np.clip(_BUDGET // (len(counts) + 4 * n), _FEWEST_MODES, _MOST_MODES))
        rates, vectors = pencil.iterate(most)
    return SlowModes(vectors, rates, pairs, counts, len(rates) < most) if len(rates) else None


class _Pencil:
    """The pair of matrices L and M."""

    def __init__(self, graph: Graph, weights: Floats) -> None:
        self._graph, self._weights = graph, weights
        self._degrees = degrees = np.add(*graph.totals(weights))
        bounds = (np.sqrt(np.maximum(degrees - 1, 1)) - 1) ** 2
        self._masses = _SHARE_OF_BOUND * bounds + 1e-12 * degrees
        self._group_masses = np.bincount(graph.groups, self._masses)[graph.groups]
        self._ridge = 1e-11 * degrees.mean()

    def has_slow_mode(self) -> bool:
        """Answer at the cost of about one Newton step, since most data have none."""
        if self._graph.n_items <= DENSE_ITEMS:
            return bool(linalg.lapack.dpotrf(np.subtract(*self.dense()))[1])
        start = self._random(1)
        return bool((self._degrees @ (self._filter(start) ** 2 - start**2)).item() > 0)

    def dense(self) -> tuple[Floats, Floats]:
        groups, masses = self._graph.groups, self._masses
        means = (groups[:, None] == groups) * (masses / self._group_masses)
        laplacian = self._graph.dense_laplacian(self._weights, self._ridge)
        return laplacian, np.diag(masses) - masses[:, None] * means

    def iterate(self, most: int) -> tuple[Floats, Floats]:
        """Return about the slowest rates and modes, by subspace iteration."""
        rates, vectors = self._ritz(self._filter(self._random(most)))
        # Conjugate gradients converge slowly on a graph that has slow modes.
        self._graph.use_band = self._graph.band is not None
        laplacian = self._graph.solver(self._weights, self._ridge, 1e-2)
        for _ in range(_INVERSE_STEPS):
            if len(rates):
                rates, vectors = self._ritz(laplacian.solve(self._times_mass(vectors)))
        return rates, vectors

    def _ritz(self, vectors: Floats) -> tuple[Floats, Floats]:
        basis = linalg.qr(self._graph.centre(vectors), mode="economic")[0]
        energies = basis.T @ self._graph.laplacian_times(self._weights, basis)
        energies += self._ridge * np.eye(len(energies))
        rates, mixes = _slow_part(energies, basis.T @ self._times_mass(basis))
        return rates, self._graph.centre(basis @ mixes)

    def _filter(self, vectors: Floats) -> Floats:
        """Apply a Chebyshev polynomial in I - (L - M) / d, which magnifies slow modes alone."""
        edges = self._graph.adjacency(self._weights)

        def step(values: Floats) -> Floats:
            return (edges @ values + edges.T @ values + self._times_mass(values)) / degrees

        degrees = self._degrees[:, None]
        previous, current = vectors, step(vectors)
        for _ in range(_FILTER_DEGREE - 1):
            previous, current = current, 2 * step(current) - previous
        return current

    def _times_mass(self, vectors: Floats) -> Floats:
        groups, masses = self._graph.groups, self._masses
        means = sparse.csc_array((masses / self._group_masses, groups, np.arange(len(groups) + 1)))
        return masses[:, None] * (vectors - (means @ vectors)[groups])

    def _random(self, count: int) -> Floats:
        draws = np.random.default_rng(0).standard_normal((self._graph.n_items, count))
        return draws / np.sqrt(self._degrees)[:, None]


def _slow_part(laplacian: Floats, mass: Floats) -> tuple[Floats, Floats]:
    slowness, vectors = linalg.eigh(mass, laplacian)
    slow = np.flatnonzero(slowness > 1)[::-1]
    return 1 / slowness[slow], vectors[:, slow]
