"""Filling the gaps in options that are to be ranked, so that no option wins by one."""

from collections.abc import Callable, Sequence

import numpy as np

from prefelicit.core.arrays import Floats, Ints, Mask
from prefelicit.tables.encoding import Variable

_MARGIN = 1e-3  # of the range, so that a gap does not tie with the worst known value


def assume_the_worst(
    variables: Sequence[Variable],
    options: Floats,
    gaps: dict[int, Mask],
    slates: Ints,
    users: Ints,
    utility: Callable[[Floats, Ints], Floats],
) -> None:
    """Move each numeric feature's gaps to the worst of its mean and the ends of its range.

    The range is that of training, widened to hold the other options of the slate.
    This changes the encoded `options` in place. `gaps` says where each variable is blank.
    Where no option of a slate has the number, none gains by the mean, and so it stays.
    """
    for index, blank in gaps.items():
        variable = variables[index]
        rows = np.flatnonzero(blank & (np.bincount(slates, ~blank) > 0)[slates])
        if variable.is_context or variable.levels or variable.averages_gaps or not len(rows):
            continue
        ends = np.tile([variable.mean, 0, 1], (slates.max() + 1, 1))
        np.minimum.at(ends[:, 1], slates, options[index] - _MARGIN)
        np.maximum.at(ends[:, 2], slates, options[index] + _MARGIN)
        candidates = ends[slates[rows]]
        trials = options[:, rows.repeat(ends.shape[1])]
        trials[index] = candidates.ravel()
        utilities = utility(trials, users[rows].repeat(ends.shape[1])).reshape(len(rows), -1)
        options[index, rows] = candidates[np.arange(len(rows)), utilities.argmin(axis=1)]
