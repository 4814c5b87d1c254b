"""Numbering the distinct values of a column."""

from typing import Any

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Ints

_SHORT_COLUMN = 100


def factorize(values: Any) -> tuple[Ints, list[Any]]:
    """Return a code for each value, and the value that each code stands for, gaps included.

    >>> factorize(["b", None, "b"])
    (array([0, 1, 0]), ['b', nan])
    """
    codes, distinct = pd.Series(values, copy=False).factorize(use_na_sentinel=False)
    return codes, distinct.tolist()


def factorize_known(values: Any) -> tuple[Ints, list[Any]]:
    """As `factorize`, but a gap has the code -1 and no value.

    >>> factorize_known(pd.Series(["b", None, "b"]))
    (array([ 0, -1,  0]), ['b'])
    """
    if not isinstance(values, pd.Series) or len(values) > _SHORT_COLUMN:
        codes, distinct = pd.factorize(values)
        return codes, distinct.tolist()
    # On one slate, pandas' fixed cost would be a third of the time to rank it.
    seen: dict[Any, int] = {}
    cells = zip(values.tolist(), values.array.isna().tolist(), strict=True)
    found = [-1 if is_gap else seen.setdefault(cell, len(seen)) for cell, is_gap in cells]
    return np.array(found, dtype=int), list(seen)
