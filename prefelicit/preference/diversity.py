"""Ranks that keep near-duplicates out of the top places."""

import numpy as np
from numpy.typing import ArrayLike

from prefelicit.core.arrays import Ints
from prefelicit.tables.errors import InputError, Setting


def diversify(utility: ArrayLike, overlaps: ArrayLike, max_overlap: float = 0.8) -> Ints:
    """Return ranks from 1, in which an option that repeats a better one follows all that do not.

    `overlaps[i, j]` is the share of option i that is also in option j, or NaN if that is unknown.
    Going down by utility, an option is placed unless it overlaps one already placed by more than
    `max_overlap`. Those passed over are then ranked among themselves in the same way.

    >>> diversify([3, 2, 1], [[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]])
    array([1, 3, 2])
    """
    if not 0 <= max_overlap <= 1:
        raise InputError(Setting("max_overlap"), f" takes a share from 0 to 1, not {max_overlap}.")
    values, repeats = np.asarray(utility, dtype=float), np.asarray(overlaps) > max_overlap
    if repeats.shape != values.shape * 2:
        raise InputError("overlaps must have a row and a column for each utility.")
    order = np.argsort(-values, kind="stable")
    # taken[k, i]: whether option i repeats an option of round k.
    taken = np.zeros(repeats.shape, dtype=bool)
    rounds = np.empty(len(order), dtype=int)
    for place, option in enumerate(order):
        rounds[place] = taken[:, option].argmin()
        taken[rounds[place]] |= repeats[:, option]
    return np.argsort(order[np.argsort(rounds, kind="stable")]) + 1
