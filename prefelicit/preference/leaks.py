"""Finding a column that records the answer, such as a dwell time on the clicked row alone.

That the better value always wins is no sign of one: some people always take the cheapest. The
sign is that one cell tells whether its option won, with no look at the other option.
"""

from typing import Literal

import numpy as np

from prefelicit.core.arrays import Floats, Ints, Mask

Verdict = Literal["leak", "suspect"]

_LEAST_QUERIES, _LEAST_QUERIES_FOR_FLAG = 20, 100
_LEAST_MARKED, _LEAST_FLAGGED = 0.2, 0.9
_MOST_EXCEPTIONS = 0.01


def judge_leak(
    winners: Floats, losers: Floats, queries: Ints, is_category: bool, is_one_person: bool
) -> Verdict | None:
    """Judge one feature by its values in the decided comparisons, with NaN for a gap.

    A "suspect" could also be a feature that the answers follow without exception.
    """

    def count(rows: Mask) -> int:
        return len(np.unique(queries[rows]))

    def is_one_sided(marked: Mask, exceptions: Mask) -> bool:
        return (
            marked.mean() >= _LEAST_MARKED
            and exceptions.sum() <= _MOST_EXCEPTIONS * marked.sum()
            and count(marked) >= _LEAST_QUERIES
        )

    won_blank, lost_blank = np.isnan(winners), np.isnan(losers)
    if is_one_sided(~won_blank, ~lost_blank):
        return "leak"
    # An option with no fare may always win, but then some queries lack such an option.
    if won_blank.mean() >= 1 - _MOST_EXCEPTIONS and is_one_sided(~lost_blank, ~won_blank):
        return "leak"
    if lost_blank.all():
        return None
    usual = np.median(losers[~lost_blank])
    # More time or more clicks mark a winner. Less of something is what honest choosers seek.
    marked = ~won_blank & (winners != usual) if is_category else winners > usual
    if is_one_sided(marked, ~lost_blank & (losers != usual)):
        if not is_category and len(np.unique(winners[marked])) > 2:
            return "leak"
        is_unanimous = marked.mean() >= _LEAST_FLAGGED and count(marked) >= _LEAST_QUERIES_FOR_FLAG
        return "leak" if is_unanimous and not is_one_person else "suspect"
    above_all = winners > np.nanmax(losers)
    if not is_category and above_all.mean() >= _LEAST_FLAGGED:
        return "suspect" if count(above_all) >= _LEAST_QUERIES else None
    return None
