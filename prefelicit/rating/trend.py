"""A smooth trend in the prior's mean, for items that line up in a chain.

Where only items of similar strength meet, every win rate is near a half. A prior of independent
strengths would learn a tiny width and flatten the chain, although its ends may lie far apart.
"""

import numpy as np
from scipy.sparse import csgraph

from prefelicit.core.arrays import Floats
from prefelicit.rating.graph import Graph

_FEWEST_ITEMS = 30
_FEWEST_OPPONENTS = 4


def chain_trend(graph: Graph, weights: Floats) -> Floats:
    """Return three centred curves along the largest group, or none if it is no chain.

    The shape is (n_items, 3) or (n_items, 0). Each curve's size is its prior width in logits.
    """
    members = np.flatnonzero(graph.groups == 0)
    none = np.empty((graph.n_items, 0))
    if len(members) < _FEWEST_ITEMS:
        return none
    edges = graph.adjacency(weights)
    edges = edges + edges.T
    opponents = np.median(np.diff(edges.indptr)[members])
    if not _FEWEST_OPPONENTS <= opponents < 0.6 * len(members):
        return none
    # Where opponents are well mixed, most items lie about the same few steps from any other.
    far = 1 + 1.5 * np.log(len(members)) / np.log(opponents - 1)
    # The search starts from the least connected item, so the ids' spelling does not matter.
    games = edges @ np.ones(graph.n_items)
    ranked = members[np.argsort((edges @ np.sqrt(games))[members], kind="stable")]

    def steps_from(item: int) -> Floats:
        return csgraph.dijkstra(edges, indices=item, unweighted=True)[ranked]

    there = steps_from(ranked[0])
    if there.max() < far:
        return none
    there = steps_from(ranked[there.argmax()])
    lower, upper = np.percentile(there, [25, 75])
    if upper < far or upper - lower < 2:
        return none
    place = np.zeros(graph.n_items)
    place[ranked] = there - steps_from(ranked[there.argmax()])
    place = (place + edges @ place / games)[members]
    scaled = np.interp(place, [place.min(), place.max()], [-1, 1])
    curves = np.zeros((graph.n_items, 3))
    curves[members] = np.polynomial.legendre.legvander(scaled, 3)[:, 1:] * [2, 0.5, 0.5]
    return graph.centre(curves)
