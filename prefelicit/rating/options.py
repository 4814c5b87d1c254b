"""Algorithm 1: the number of options with which to evaluate comparisons by maximum likelihood."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.rating.evaluability import Evaluability, NotEvaluableError, examine
from prefelicit.tables.grades import GradeScale, read_grades
from prefelicit.tables.tally import Tally, read_tally, top_level

# s options beat s - 2 from slope * items + offset comparisons on. 4 and 5 are the paper's; 6 and 7
# come from pipelines/option_study.py, and longer scales borrow the one of their parity.
CROSSOVERS = {4: (2, 5), 5: (2, 4), 6: (1, 6), 7: (1, 5)}


@dataclass(frozen=True)
class OptionChoice:
    """The number of options that Algorithm 1 chose, why, and the check of that model."""

    n_options: int
    reason: str
    evaluability: Evaluability


def select_options(
    X: Any, y: Any, sample_weight: Any = None, *, scale: str = "auto"
) -> OptionChoice:
    """Choose the number of options by Algorithm 1. Arguments are as for `PairedComparisonModel`.

    Raises `NotEvaluableError` where the algorithm ends in "collect more data".

    >>> select_options([["x", "y"]] * 4, [2, 1, -1, -2]).n_options
    2
    >>> select_options([["x", "y"]] * 4, [2, 1, -1, -2], [3, 3, 3, 3]).n_options
    4
    """
    return choose(read_tally(X, y, sample_weight, scale))


def merge_options(y: Any, n_options: int) -> Floats:
    """Return signed grades with the outermost merged, so that at most `n_options` remain.

    >>> merge_options([3, -2, 0, 1], 5)
    array([ 2., -2.,  0.,  1.])
    """
    grades = read_grades(y, "signed")[0]
    limit = GradeScale.spanning(grades).sizes[: top_level(n_options, not grades.all())][-1]
    return np.clip(grades, -limit, limit)


def choose(data: Tally) -> OptionChoice:
    """Run Algorithm 1. Its first step, dropping a tie option that no one used, is implicit."""
    found = examine(data)
    while not found and data.n_options > 3:
        data = data.merged(data.n_options - 2)
        found = examine(data)
    if not found:
        raise NotEvaluableError(found)
    full, fewer = data.n_options, data.n_options - 2
    if full <= 3:
        return OptionChoice(full, f"{full} options are evaluable and cannot be merged.", found)
    slope, offset = CROSSOVERS[min(full, 6 + full % 2)]
    total, needed = data.weights.sum(), slope * len(data.items) + offset
    count = f"{total:,.10g} comparisons of {len(data.items):,} items"
    # Past the crossover the longer scale is taken whether or not the shorter is evaluable.
    if total >= needed:
        reason = f"{count} reach the {needed:,g} from which {full} options beat {fewer}."
        return OptionChoice(full, reason, found)
    if simpler := examine(data.merged(fewer)):
        reason = f"{count} are under the {needed:,g} from which {full} options beat {fewer}."
        return OptionChoice(fewer, reason, simpler)
    return OptionChoice(full, f"{full} options are evaluable, and {fewer} are not.", found)
