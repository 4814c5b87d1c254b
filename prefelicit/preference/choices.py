"""Finding the rows that belong to one choice among several options.

Rows of one query that share their winner are one choice of the best. Rows left over that share
their loser are one choice of the worst, which has the same likelihood. A ranking is then a run of
choices, as in the Plackett-Luce model.
"""

import math

import numpy as np
from scipy import sparse

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.groups import Groups, run_numbers
from prefelicit.core.pairs import EncodedPairs, fingerprints
from prefelicit.preference.equal_options import DistinctRows
from prefelicit.tables.queries import combine_codes, dense_ranks

_MOSTLY, _LEAST_RECURRING = 0.9, 1 / 3
_LEAST_TRANSITIVE, _MOST_CYCLIC = 0.6, 0.005
_MOST_COPIES = 1_000


def in_choices(data: EncodedPairs, *, overwrite: bool = False) -> EncodedPairs:
    """Return the rows in a canonical order, with `choices` if any has more than two options.

    Ties and graded wins are answers about single pairs, and are never grouped.
    `overwrite` lets the result take the memory of `data`, which may then not be used again.
    """
    found = _find_choices(data) if (np.abs(data.levels) == 1).all() else None
    if found is None:
        return data.canonical()
    rows, weights, choices = found
    if overwrite and len(rows) <= len(data):
        a, b = data.a[:, : len(rows)], data.b[:, : len(rows)]
    else:
        a, b = (np.empty((len(data.a), len(rows))) for _ in range(2))
    a_won = data.levels[rows] > 0
    # One variable at a time, since whole copies would set the peak memory of a large fit.
    for index, (own_a, own_b) in enumerate(zip(data.a, data.b, strict=True)):
        own_a, own_b = own_a[rows], own_b[rows]
        a[index], b[index] = np.where(a_won, own_a, own_b), np.where(a_won, own_b, own_a)
    users = None if data.users is None else data.users[rows]
    return EncodedPairs(a, b, np.ones(len(rows), dtype=int), weights, users, choices=choices)


def _find_choices(data: EncodedPairs) -> tuple[Ints, Floats | None, Ints] | None:
    """Return the rows in order, their weights and their choices, or None if all are pairs."""
    keys = np.array([fingerprints(data.a), fingerprints(data.b)])
    winner_keys, loser_keys = np.where(data.levels < 0, keys[::-1], keys)
    keys = winner_keys + math.e * loser_keys
    winners, losers = option_codes(winner_keys, loser_keys, data.users)
    del winner_keys, loser_keys
    if not _are_choices(winners, losers, data.queries):
        return None
    firsts, choices, counts, query_weights = _distinct_rows(data, winners, losers)
    if np.bincount(choices).max() == 1:
        return None
    keys = keys[firsts]
    order = np.lexsort((keys, choices))
    groups = Groups(run_numbers(choices[order]))
    weights, copies = _weights_and_copies(
        counts[order], query_weights[order], groups, data.weights is None
    )
    order, codes = order.repeat(copies), groups.codes.repeat(copies)
    # Sorting the choices by their content makes the order of the rows irrelevant.
    contents = Groups(codes).sum(keys[order] * (np.pi + keys[order]))
    by_content = np.argsort(contents[codes], kind="stable")
    codes = codes[by_content]
    rows = firsts[order[by_content]]
    return rows, None if (weights == 1).all() else weights[codes], run_numbers(codes)


def _distinct_rows(
    data: EncodedPairs, winners: Ints, losers: Ints
) -> tuple[Ints, Ints, Floats, Floats]:
    """Return the distinct rows of each choice: position, choice, count and the query's weight."""
    choices = winners if data.queries is None else combine_codes(data.queries, winners)
    pairs = combine_codes(choices, losers)
    firsts = np.full(pairs.max() + 1, len(pairs))
    np.minimum.at(firsts, pairs, np.arange(len(pairs)))
    choices, counts = choices[firsts], np.bincount(pairs, data.counts).astype(float)
    del pairs
    query_weights = np.full(len(firsts), np.nan)
    if data.queries is not None:
        # Only repeated rows and equal options leave a doubt about weights and winners.
        if (counts != 1).any() or (winners == losers).any():
            rows = DistinctRows(data.queries[firsts], winners[firsts], losers[firsts], counts)
            query_weights = rows.query_weights()
            kept, twins, counts = rows.split_equal_winners(query_weights)
            del rows
            firsts, query_weights = firsts[kept], query_weights[kept]
            choices = combine_codes(choices[kept], twins)
        worsts = choices.max() + 1 + combine_codes(data.queries[firsts], losers[firsts])
        # A row between two options with equal features says nothing of which was the worst.
        alone = (np.bincount(choices)[choices] == 1) & (winners != losers)[firsts]
        choices = np.where(alone, worsts, choices)
    return firsts, choices, counts, query_weights


def option_codes(first_keys: Floats, second_keys: Floats, users: Ints | None) -> Ints:
    """Return shape (2, n): a number for each distinct option of each user."""
    codes = dense_ranks(np.concatenate([first_keys, second_keys]))
    return (codes if users is None else combine_codes(codes, np.tile(users, 2))).reshape(2, -1)


def _are_choices(winners: Ints, losers: Ints, queries: Ints | None) -> bool:
    """Whether rows come from choices and rankings, and not from separate questions about pairs.

    Within a query the former are transitive, but for the rows that a fold has cut.
    """
    if queries is None:
        return _is_log_of_choices(winners, losers)
    # Options with equal features can pass for a cycle, so their queries are left out.
    rows = ~np.isin(queries, queries[winners == losers])
    nodes = combine_codes(np.tile(queries, 2), np.r_[winners, losers]).reshape(2, -1)
    if not np.isin(nodes[0, rows], nodes[1, rows], kind="table").any():
        return True  # no winner ever loses, as in any log of single choices
    wins = sparse.csr_array((np.ones(rows.sum()), nodes[:, rows]), shape=(nodes.max() + 1,) * 2)
    wins = wins.sign()
    chains = wins @ wins
    cycles = chains.trace() + chains.multiply(wins.T).sum()
    total, transitive = chains.sum(), chains.multiply(wins).sum()
    return transitive >= _LEAST_TRANSITIVE * total and cycles <= _MOST_CYCLIC * total


def _is_log_of_choices(winners: Ints, losers: Ints) -> bool:
    """Without query ids: whether many winners beat several others, and hardly ever lose."""
    firsts = np.unique(combine_codes(winners, losers), return_index=True)[1]
    beaten = np.bincount(winners[firsts])
    repeated = np.flatnonzero(beaten > 1)
    # Among separate pairs, a few winners recur by coincidence.
    if beaten[repeated].sum() < _LEAST_RECURRING * len(firsts):
        return False
    return bool(np.isin(repeated, losers, invert=True).mean() >= _MOSTLY)


def _weights_and_copies(
    counts: Floats, query_weights: Floats, choices: Groups, unweighted: bool
) -> tuple[Floats, Ints]:
    """Split the counts of distinct rows into a weight for each choice and copies of each row.

    Where its query's weight is NaN, a count that all of a choice's rows share is its weight. Whole
    multiples of that are options with equal features. Otherwise the choice takes its rows' mean.
    """
    codes, sizes = choices.codes, np.bincount(choices.codes)
    weights = -choices.max(-counts)
    if unweighted and (weights[sizes > 1] == 1).all():
        # No other choice is repeated, so a repeated lone row stands for equal options too.
        weights = np.ones(len(choices))
    weights = np.fmin(weights, query_weights[choices.starts])
    ratios = counts / weights[codes]
    is_whole = (np.abs(ratios - ratios.round()) < 1e-9) & (ratios <= _MOST_COPIES)
    has_copies = choices.sum(is_whole.astype(float)) == sizes
    copies = np.where(has_copies[codes], ratios.round(), 1).astype(int)
    return np.where(has_copies, weights, choices.sum(counts) / sizes), copies
