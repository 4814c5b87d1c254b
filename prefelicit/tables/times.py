"""Durations, times of day and dates: as types, and as text such as 0:45, 07:16 or 1:05:30."""

import numpy as np
import pandas as pd
from pandas.api import types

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


def with_time_type(column: pd.Series) -> pd.Series:
    """Return Python's or Arrow's durations and dates as pandas' own. Any other column stays."""
    if column.dtype == object:
        held = types.infer_dtype(column)
        kind = {"timedelta": "m", "date": "M", "datetime": "M"}.get(held)
    else:
        kind = column.dtype.kind if isinstance(column.dtype, pd.ArrowDtype) else None
    if kind == "m":
        return pd.to_timedelta(column.astype(object))
    return pd.to_datetime(column.astype(object), utc=True) if kind == "M" else column


def seconds(column: pd.Series) -> Floats:
    """Return durations in seconds, and dates in seconds since 1970."""
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, tz=column.dt.tz).as_unit("s")
    return column.dt.total_seconds().to_numpy()


def spelled_durations(column: pd.Series) -> Floats:
    """As `minutes`, but also read durations as ISO 8601 and pandas write them.

    >>> spelled_durations(pd.Series(["0:45", "PT1H10M", "0 days 00:30:00", "soon"]))
    array([45., 70., 30., nan])
    """
    found = minutes(column)
    if (unread := np.isnan(found) & column.notna().to_numpy()).any():
        texts = column[unread].astype(str)
        texts = texts.where(texts.str.match(r"P.*\d|-?\d+ days? ")).astype(object)
        found[unread] = seconds(pd.to_timedelta(texts, errors="coerce")) / 60
    return found


def spelled_dates(column: pd.Series) -> Floats:
    """Read ISO 8601 as seconds since 1970. Any other value gives NaN."""
    return seconds(pd.to_datetime(column, format="ISO8601", utc=True, errors="coerce"))
