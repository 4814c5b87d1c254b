"""Finding a column that records the answer, such as a dwell time on the clicked row alone.

That the better value always wins is no sign of one: some people always take the cheapest. The
sign is that one cell tells whether its option won, with no look at the other option.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Ints, Mask

Verdict = Literal["leak", "suspect"]

_LEAST_QUERIES, _LEAST_QUERIES_FOR_RULE = 20, 100
_LEAST_MARKED, _NEARLY_ALL = 0.2, 0.9
_MOST_EXCEPTIONS = 0.01


@dataclass(frozen=True)
class LeakJudge:
    """Judges features by their values in the decided comparisons, with NaN for a gap.

    A "suspect" could also be a feature that the answers follow without exception.
    """

    queries: Ints
    is_one_person: bool

    def number(self, winners: Floats, losers: Floats, is_burden: bool) -> Verdict | None:
        if self._gaps_tell(winners, losers):
            return "leak"
        if np.isnan(losers).all() or np.isnan(winners).all():
            return None
        usual = _quantile(losers, 0.5)
        marked, exceptions = winners > usual, np.abs(losers - usual) > 0
        is_measured = len(pd.unique(winners[marked])) > 2
        if self._is_one_sided(marked, exceptions):
            return "leak" if is_measured else self._rule(marked)
        # Less of a burden is what honest choosers seek.
        for sign in (1,) if is_burden else (1, -1):
            if verdict := self._threshold(sign * winners, sign * losers):
                return verdict
        # People also linger on a few options that they then pass over.
        is_close = marked.mean() >= _NEARLY_ALL and exceptions.mean() <= 1 - _NEARLY_ALL
        if is_measured and is_close and self._count(marked) >= _LEAST_QUERIES_FOR_RULE:
            return "suspect"
        return None

    def category(self, winners: Floats, losers: Floats) -> Verdict | None:
        if self._gaps_tell(winners, losers):
            return "leak"
        if np.isnan(losers).all():
            return None
        usual = _quantile(losers, 0.5)
        marked = np.abs(winners - usual) > 0
        if self._is_one_sided(marked, np.abs(losers - usual) > 0):
            return self._rule(marked)
        levels, codes = np.unique([winners, losers], return_inverse=True)
        won, lost = codes.reshape(2, -1)
        if len(levels) * _LEAST_QUERIES > self._count(won >= 0):
            return None  # rare levels fall on one side by chance
        share_won = np.bincount(won, minlength=len(levels)) / np.bincount(codes.ravel())
        return self._threshold(share_won[won], share_won[lost])

    def _gaps_tell(self, winners: Floats, losers: Floats) -> bool:
        won, lost = ~np.isnan(winners), ~np.isnan(losers)
        # An option with no fare may always win, but then some queries lack such an option.
        return self._is_one_sided(won, lost) or (
            bool(won.mean() <= _MOST_EXCEPTIONS) and self._is_one_sided(lost, won)
        )

    def _threshold(self, winners: Floats, losers: Floats) -> Verdict | None:
        """Judge whether one number parts the winners, above it, from the losers of all queries."""
        cut = _quantile(winners, _MOST_EXCEPTIONS)
        above = winners >= cut
        if above.mean() < _NEARLY_ALL or (n_queries := self._count(above)) < _LEAST_QUERIES:
            return None
        is_clean = self._count(losers >= cut) <= _MOST_EXCEPTIONS * n_queries
        return self._rule(above) if is_clean else None

    def _rule(self, marked: Mask) -> Verdict:
        """One person may follow a rule without exception, or a few people briefly. Not a crowd."""
        is_many = self._count(marked) >= _LEAST_QUERIES_FOR_RULE and not self.is_one_person
        return "leak" if is_many and marked.mean() >= _NEARLY_ALL else "suspect"

    def _is_one_sided(self, marked: Mask, exceptions: Mask) -> bool:
        return bool(
            marked.mean() >= _LEAST_MARKED
            and exceptions.sum() <= _MOST_EXCEPTIONS * marked.sum()
            and self._count(marked) >= _LEAST_QUERIES
        )

    def _count(self, rows: Mask) -> int:
        return int(np.count_nonzero(np.bincount(self.queries[rows])))


def _quantile(values: Floats, share: float) -> float:
    """Return the lower quantile of the known values, in a fifth of `np.nanquantile`'s time."""
    known = values[~np.isnan(values)]
    place = int(share * (len(known) - 1))
    return float(np.partition(known, place)[place]) if len(known) else np.nan
