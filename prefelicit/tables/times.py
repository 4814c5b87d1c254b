"""Durations and times of day as spreadsheets write them: 0:45, 07:16 or 1:05:30."""

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats

_TIME = r"^\s*(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?\s*$"
_ROWS_TRIED = 100


def holds_times(column: pd.Series) -> bool:
    """Whether most of a column of text is times. One of the type "category" holds labels.

    >>> holds_times(pd.Series(["0:45", None, "1:10"])), holds_times(pd.Series(["2:1", "0:3"]))
    (True, False)
    """
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
        return False
    known = column.dropna()
    if not known.iloc[:_ROWS_TRIED].astype(str).str.match(_TIME).any():
        return False
    return bool(np.isfinite(minutes(known)).mean() > 0.5)


def minutes(column: pd.Series) -> Floats:
    """Read h:mm or h:mm:ss as minutes. Any other value gives NaN.

    >>> minutes(pd.Series(["0:45", "soon", "1:10"]))
    array([45., nan, 70.])
    """
    codes, distinct = pd.factorize(column)
    texts = pd.Series([str(value) for value in distinct], dtype=object)
    hours, whole, seconds = texts.str.extract(_TIME).to_numpy(dtype=float).T
    # Beside h:mm:ss, two parts could be mm:ss or h:mm, so the mixture is ambiguous.
    short, long = np.isfinite(hours) & np.isnan(seconds), np.isfinite(seconds)
    if short.any() and long.any():
        raise ValueError(
            f"Column {column.name!r} holds both {texts[short.argmax()]!r} and "
            f"{texts[long.argmax()]!r}. Write every time as h:mm, or every one as h:mm:ss."
        )
    return np.append(60 * hours + whole + np.nan_to_num(seconds) / 60, np.nan)[codes]
