"""Ranks within groups, shared by values that differ only by rounding."""

import numpy as np

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.groups import run_starts


def rank_in_groups(values: Floats, groups: Ints | None = None) -> Ints:
    """Return 1 for each group's highest value. Equal values share the best of their ranks.

    >>> rank_in_groups(np.array([0.3, 0.1 + 0.2, 0.0, 5.0]), np.array([1, 1, 1, 2]))
    array([1, 1, 3, 1])
    """
    groups = np.zeros(len(values), dtype=int) if groups is None else groups
    order = np.lexsort((-values, groups))
    places = np.arange(len(order))
    new_group, ordered = run_starts(groups[order]), values[order]
    new_value = new_group.copy()
    new_value[1:] |= ordered[:-1] - ordered[1:] > 1e-9
    ranks = np.empty_like(places)
    ranks[order] = (
        1 + np.maximum.accumulate(places * new_value) - np.maximum.accumulate(places * new_group)
    )
    return ranks


def weighted_quantiles(ascending: Floats, weights: Floats, count: int) -> Floats:
    """Return the values at the middles of `count` equal shares of the weight."""
    cumulative = np.cumsum(weights)
    # The offset keeps a share from falling just between two values, where rounding would decide.
    shares = (np.arange(count) + 0.503) / count
    return ascending[np.searchsorted(cumulative, shares * cumulative[-1])]
