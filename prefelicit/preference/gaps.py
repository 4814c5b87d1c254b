"""Filling the gaps in options that are to be ranked, so that no option wins by one."""

from collections.abc import Callable, Sequence

import numpy as np

from prefelicit.core.arrays import Floats, Ints, Mask
from prefelicit.tables.encoding import Variable


def assume_the_worst(
    variables: Sequence[Variable],
    options: Floats,
    gaps: dict[int, Mask],
    slates: Ints,
    users: Ints,
    utility: Callable[[Floats, Ints], Floats],
) -> None:
    """Move each numeric feature's gaps to the worst of its mean and the ends of its range.

    This changes the encoded `options` in place. `gaps` says where each variable is blank.
    Where no option of a slate has the number, none gains by the mean, and so it stays.
    """
    for index, blank in gaps.items():
        variable = variables[index]
        rows = np.flatnonzero(blank & (np.bincount(slates, ~blank) > 0)[slates])
        if variable.is_context or variable.levels or variable.averages_gaps or not len(rows):
            continue
        candidates = np.array([variable.mean, 0, 1])
        trials = options[:, rows.repeat(len(candidates))]
        trials[index] = np.tile(candidates, len(rows))
        utilities = utility(trials, users[rows].repeat(len(candidates))).reshape(len(rows), -1)
        options[index, rows] = candidates[utilities.argmin(axis=1)]
