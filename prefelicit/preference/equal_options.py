"""Telling apart the options of one query that have equal features.

Such options give equal rows, and so do a weight and a repeated query. Only the counts of the rows,
and what the other queries look like, say which it is.
"""

from functools import cached_property

import numpy as np

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.groups import Groups, run_numbers
from prefelicit.tables.queries import combine_codes

_MOST_ROWS = 1_000


class DistinctRows:
    """n distinct rows, sorted by query and then by winner. All arguments have the shape (n,)."""

    def __init__(self, queries: Ints, winners: Ints, losers: Ints, counts: Floats) -> None:
        self.queries, self.counts = Groups(run_numbers(queries)), counts
        options = combine_codes(np.tile(queries, 2), np.r_[winners, losers])
        self.winners, self.losers = options.reshape(2, -1)

    @cached_property
    def are_rankings(self) -> bool:
        """Whether many queries have an option that beats one kind and loses to another."""
        unequal = self.winners != self.losers
        in_between = unequal & np.isin(self.winners, self.losers[unequal])
        return bool(self.queries.max(in_between).mean() > 0.25)

    def query_weights(self) -> Floats:
        """Return the weight of each row's query, or NaN where its choices may differ in weight."""
        queries = self.queries
        least, totals = -queries.max(-self.counts), queries.sum(self.counts)
        has_one_winner = self.winners == self.winners[queries.starts][queries.codes]
        if not (self.are_rankings or has_one_winner.all()):
            return np.full(len(self.counts), np.nan)
        sizes = totals[least == 1]
        if 2 * len(sizes) > len(queries) and np.ptp(sizes) == 0:
            # Slates have one size, so a query's number of rows says how often it was asked.
            asked = totals / sizes[0]
            least = np.where((asked % 1 == 0) & (least % asked == 0), asked, least)
        return least[queries.codes]

    def split_equal_winners(self, weights: Floats) -> tuple[Ints, Ints, Floats]:
        """Give each of a ranking's equal options a choice of its own.

        k equal options give k (k - 1) / 2 rows among themselves. Their wins over others go to
        the first as far as they can. That is exact unless two kinds of option are both repeated.

        Returns
        -------
        For each new row: the row that it comes from, which equal option won, and its count.
        """
        ratios = np.nan_to_num(self.counts / weights)
        wins, choices = (
            ratios.clip(max=_MOST_ROWS).round().astype(int),
            Groups(run_numbers(self.winners)),
        )
        is_whole = np.abs(ratios - wins) < 1e-9
        is_split = self.are_rankings & (choices.sum(1.0 - is_whole) == 0)
        among_equals = self.winners == self.losers
        inner = choices.sum(wins * among_equals) * is_split
        n_equal = ((1 + np.sqrt(1 + 8 * inner)) // 2).astype(int)[choices.codes]

        # How many options of each kind there must be.
        n_offered = np.ones(max(self.winners.max(), self.losers.max()) + 1, dtype=int)
        n_offered[self.winners] = n_equal
        np.maximum.at(n_offered, self.losers, -(-wins // n_equal))

        rows = np.arange(len(wins)).repeat(n_equal)
        turn = np.arange(len(rows)) - (n_equal.cumsum() - n_equal)[rows]
        k, wins, most = n_equal[rows], wins[rows], n_offered[self.losers[rows]]
        # Equal options that were not ranked lose to the first.
        below = k - 1 - turn + (turn == 0) * (wins - k * (k - 1) // 2)
        dealt = np.where(among_equals[rows], below, (wins - turn * most).clip(0, most))
        counts = np.where(k == 1, self.counts[rows], dealt * weights[rows])
        return rows[counts > 0], turn[counts > 0], counts[counts > 0]
