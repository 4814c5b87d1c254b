"""Why one option leads another: the Shapley value of each column in their gap in utility.

The players are the columns in which the two options differ. A coalition's value is the utility of
the hybrid that takes those columns from the option and all others from its opponent.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import special

from prefelicit.core.arrays import Floats, Ints, Mask
from prefelicit.core.ranks import rank_in_groups
from prefelicit.core.threads import row_blocks

_MOST_EXACT, _MOST_EXACT_IF_PAIRWISE = 8, 3
_SAMPLED_COALITIONS = 2**_MOST_EXACT
_BLOCK_HYBRIDS = 65_536


def find_opponents(options: Floats, utility: Floats, queries: Ints) -> Ints:
    """Return the runner-up for each query's first option, and the first for every other.

    An option that is alone gets itself. The (variables, n) `options` settle equal utilities, so
    that the order of the rows does not.
    """
    order = np.lexsort((*options, rank_in_groups(utility, queries), queries))
    _, starts, sizes = np.unique(queries[order], return_index=True, return_counts=True)
    opponents = np.empty_like(order)
    opponents[order] = np.repeat(order[starts], sizes)
    opponents[order[starts]] = order[starts + (sizes > 1)]
    return opponents


def shapley_values(
    utility: Callable[[Floats], Floats],
    options: Floats,
    opponents: Floats,
    players: Ints,
    is_pairwise: bool = False,
) -> Floats:
    """Return shape (n, players). Each row adds up to utility(option) - utility(opponent).

    `options` and `opponents` have the shape (variables, n). `players` numbers each variable's
    player from 0; a player's variables move together. `is_pairwise` promises that they interact at
    most two at a time, so that one ordering of the players and its reverse suffice.
    """
    differs = np.zeros((options.shape[1], players.max() + 1), dtype=bool)
    np.logical_or.at(differs.T, players, options != opponents)
    counts, parts = differs.sum(axis=1), np.zeros(differs.shape)
    for count in np.unique(counts[counts > 0]).tolist():
        if count <= (_MOST_EXACT_IF_PAIRWISE if is_pairwise else _MOST_EXACT):
            coalitions, weights = _exact(count)
        else:
            n_pairs = 1 if is_pairwise else max(_SAMPLED_COALITIONS // (2 * count), 2)
            coalitions, weights = _sampled(count, n_pairs)
        alike = np.flatnonzero(counts == count)
        for block in row_blocks(len(alike), _BLOCK_HYBRIDS // len(coalitions)):
            rows = alike[block]
            # A player that does not differ may take any seat, as it changes no hybrid.
            seats = differs[rows].cumsum(axis=1).T - 1
            joined = coalitions.T[seats[players]]
            hybrids = np.where(joined, options[:, rows, None], opponents[:, rows, None])
            values = utility(hybrids.reshape(len(players), -1)).reshape(len(rows), -1)
            seated = np.nonzero(differs[rows])[1].reshape(len(rows), count)
            parts[rows[:, None], seated] = values @ weights
    return parts


@cache
def _exact(count: int) -> tuple[Mask, Floats]:
    """Return every coalition, and its weight in each player's value; both (coalitions, count)."""
    coalitions = (np.arange(2**count)[:, None] >> np.arange(count)) % 2 == 1
    others = coalitions.sum(axis=1, keepdims=True) - coalitions
    return coalitions, np.where(coalitions, 1, -1) / (count * special.comb(count - 1, others))


@cache
def _sampled(count: int, n_pairs: int) -> tuple[Mask, Floats]:
    """As `_exact`, along fixed random orderings of the players and their reverses.

    Such antithetic pairs are exact where players interact at most two at a time (Mitchell et al.
    2022, "Sampling permutations for Shapley value estimation").
    """
    drawn = np.random.default_rng(0).random((n_pairs, count)).argsort(axis=1)
    turns = np.vstack([drawn, count - 1 - drawn])[:, None]
    sizes = np.arange(count + 1)[:, None]
    weights = ((turns == sizes - 1).astype(float) - (turns == sizes)) / len(turns)
    return (turns < sizes).reshape(-1, count), weights.reshape(-1, count)
