"""Telling a code for "no answer", such as -1 or 99, from a signed grade.

A negative number is all that shows outcomes to be signed, so a stray one would turn the meaning
of every other row.
"""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Ints, Mask
from prefelicit.tables.errors import InputError, Position, Setting
from prefelicit.tables.wording import first_few

_LOPSIDED = 5  # how many times commoner than all of b's wins two other outcomes may each be
_FEW = 3  # rows of a grade that can lack its mirror image by chance
_SMALLEST_CODE, _LEAP = 7, 3


def refuse_stray_codes(grades: Floats, rows: Ints | None = None, column: Hashable = None) -> None:
    """Refuse numbers that are unlikely to be grades. NaN is passed over.

    With `rows`, the outcomes are `grades[rows]`.
    """
    if rows is None:
        rows, grades = pd.factorize(grades, use_na_sentinel=False, size_hint=64)
    values, places = np.unique(grades, return_inverse=True)
    counts = np.bincount(places, np.bincount(rows, minlength=len(grades))).astype(int)
    values, counts = values[~np.isnan(values)], counts[~np.isnan(values)]
    strays = _far_out(values, counts)
    if not strays.any():
        strays = (values < 0) & _are_lopsided(values, counts)
    if not strays.any():
        return
    row, count = int(np.isin(grades, values[strays])[rows].argmax()), counts[strays].sum()
    raise InputError(
        f"The outcome {grades[rows[row]]:g} at ",
        Position(row),
        f" (and {count - 1:,} more)" * bool(count > 1),
        ' looks like a code for "no answer" among ',
        first_few((f"{value:g}" for value in values[~strays]), 7),
        ". Leave such rows out, or pass ",
        Setting("scale", "signed"),
        " if all are grades, where positive prefers a and 0 is a tie.",
        column=column,
    )


def _far_out(values: Floats, counts: Ints) -> Mask:
    """Mark the numbers beyond a leap in size, if they have no mirror image and are a minority."""
    sizes = np.unique(np.abs(values[values != 0]))
    leaps = np.flatnonzero(sizes[1:] >= np.maximum(_SMALLEST_CODE, _LEAP * sizes[:-1]))
    for leap in leaps:
        beyond = np.abs(values) > sizes[leap]
        # Margins of victory can leap too, but only where they are too few to repeat.
        is_scale = counts[~beyond].sum() >= max(2 * (leap + 1), counts[beyond].sum())
        if is_scale and not np.isin(-values[beyond], values).any():
            return beyond
    return np.zeros(len(values), dtype=bool)


def _are_lopsided(values: Floats, counts: Ints) -> bool:
    """Whether the negative numbers are too rare, or too much alike, to be all of b's wins."""
    losses, others = int(counts[values < 0].sum()), np.sort(counts[values >= 0])
    if not losses or len(others) < 2:
        return False
    unmirrored = int(counts[(values > 0) & ~np.isin(-values, values)].max(initial=0))
    is_one_code = (values < 0).sum() == 1 and unmirrored > max(losses, _FEW)
    return bool(
        others[-2] >= _LOPSIDED * (losses + 1) or (is_one_code and others.sum() >= 3 * losses)
    )
