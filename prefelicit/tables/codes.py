"""Numbering the distinct values of a column."""

from typing import Any

import pandas as pd

from prefelicit.core.arrays import Ints


def factorize(values: Any) -> tuple[Ints, list[Any]]:
    """Return a code for each value, and the value that each code stands for, gaps included.

    >>> factorize(["b", None, "b"])
    (array([0, 1, 0]), ['b', nan])
    """
    codes, distinct = pd.Series(values, copy=False).factorize(use_na_sentinel=False)
    return codes, distinct.tolist()
