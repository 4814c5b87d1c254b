"""Numbers such as -1, -9, 99 and 999 that stand among scores for "no answer"."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Mask
from prefelicit.tables.errors import InputError, Part, Position, Setting, listed
from prefelicit.tables.ids import label_key
from prefelicit.tables.vocabulary import NO_SCORE_MARKS

_LONG_CODES = (66, 77, 88, 96, 97, 98, 99, 666, 777, 888, 996, 997, 998, 999, 9998, 9999, 99999)
_MIN_SCORES = 20  # among fewer, a 9 may stand apart by chance
_ROWS_NAMED = 8


def gap_words(codes: Sequence[str]) -> list[str]:
    """Return what `read_table` is to take for a gap: the usual marks, and `codes` that are words.

    A number is a code only in a column of scores, so it is left for `is_code`.
    """
    return [*NO_SCORE_MARKS, *(code for code in codes if isinstance(_key(code), str))]


def is_code(column: pd.Series, codes: Sequence[str]) -> Mask:
    """Return where a column holds one of `codes`, as a number or as a word in any letter case.

    >>> is_code(pd.Series(["99.0", "Void", "1", None]), ["99", "void"])
    array([ True,  True, False, False])
    """
    places, distinct = pd.factorize(column)
    keys = {_key(code) for code in codes}
    return np.array([*(_key(value) in keys for value in distinct.tolist()), False])[places]


def find_codes(scores: Floats, one_digit: bool = False) -> Floats:
    """Return the usual codes that stand apart from the other scores.

    With `one_digit`, 9 may be one too. It may not where scores have a long tail, as goals do.

    >>> find_codes(np.array([1, 2, 5, 99, -1])), find_codes(np.array([0, 45, 99, 100]))
    (array([-1, 99]), array([], dtype=int64))
    """
    values, counts = np.unique(scores[np.isfinite(scores)], return_counts=True)
    is_long = np.isin(np.abs(values), _LONG_CODES)
    rest = values[~is_long]
    if len(rest) < 2:
        return values[:0]
    is_far = np.abs(values) >= 3 * np.abs(rest).max()
    apart = is_long & (is_far | ((values < 0) & (rest[0] >= 0)))
    rest = values[~apart]
    apart |= np.isin(values, _negative_codes(rest))
    rest = values[~apart]
    if one_digit and rest[-1] == 9 and counts.sum() >= _MIN_SCORES and len(rest) > 3:
        is_short_scale = rest[-2] <= 5 or (rest[-2] <= 7 and counts[values == 9][0] >= 3)
        apart |= (values == 9) & is_short_scale & (rest[-2] - rest[-3] <= 1)
    return values[apart]


def refuse_codes(scores: Floats, if_real: Sequence[Part], one_digit: bool = False) -> None:
    """Refuse a code for "no answer" among `scores`, which has one row or one number a position.

    `if_real` says how to have such a number taken as a score.
    """
    if not len(codes := find_codes(scores, one_digit)):
        return
    rest = scores[np.isfinite(scores) & ~np.isin(scores, codes)]
    code = codes[-1]
    rows = np.flatnonzero((scores == code).reshape(len(scores), -1).any(axis=1))
    named: list[Part] = [Position(int(row)) for row in rows[:_ROWS_NAMED]]
    named += [f"{len(rows) - _ROWS_NAMED:,} more"] * (len(rows) > _ROWS_NAMED)
    raise InputError(
        f"The score {code:g} at ",
        *listed(named, "and"),
        f" is far from the rest, which run from {rest.min():g} to {rest.max():g}. If "
        f"{'it means' if len(rows) == 1 else f'these {len(rows):,} mean'} no score, say so with ",
        Setting("missing", f"{code:g}", in_python="a filter on the rows"),
        "; if not, ",
        *if_real,
        ".",
        column="score",
    )


def _negative_codes(values: Floats) -> Floats:
    """Return the short negative codes among sorted values. A scale may itself go below zero."""
    negative, rest = values[values < 0], values[values >= 0]
    if not len(negative) or len(rest) < 2 or not np.isin(negative, np.arange(-9, 0)).all():
        return values[:0]
    far, near = negative[negative <= -7], negative[negative > -7]
    # A scale that runs below zero does so without a jump, and about as far as it runs above.
    if near.min(initial=0) < -3:
        return values[:0]
    if rest[0] == 0:
        is_lopsided = near.tolist() == [-1] and rest[-1] > 3
    else:
        is_lopsided = rest[-1] > 1 - near.min(initial=0)
    if is_lopsided:
        return negative
    return far if not len(near) or rest[-1] <= 5 else values[:0]


def _key(value: object) -> float | str:
    try:
        number = float(str(value))
    except ValueError:
        return label_key(str(value))
    return number if number == number else "nan"
