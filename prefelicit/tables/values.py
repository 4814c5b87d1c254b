"""The values of a column that has a role: flags, numbers, weights and dates."""

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Ints, Mask
from prefelicit.tables.errors import InputError, Row
from prefelicit.tables.ids import encode_ids, id_text

_YES = {"1", "1.0", "true", "t", "yes", "y", "x", "chosen"}
_NO = {"0", "0.0", "false", "f", "no", "n", "not chosen"}


def refuse_rows(column: pd.Series, faulty: Mask, fault: str, advice: str) -> None:
    """Raise an error that names the first faulty row. `{}` in `fault` stands for its value."""
    if faulty.any():
        name, first = column.name, int(np.argmax(faulty))
        fault = fault.replace("{}", repr(id_text(column.iloc[first])))
        row = Row(column.index[first])
        raise InputError(f"The column {name!r} {fault} in ", row, f". {advice}", column=name)


def holds_flags(column: pd.Series) -> bool:
    """Whether a column says yes or no, but for a few mistakes.

    >>> holds_flags(pd.Series([1, 0, None])), holds_flags(pd.Series([1, 0, 12]))
    (True, False)
    """
    yes, no, blank = _classify(column)
    return bool((yes | no).sum() > 0.9 * (~blank).sum())


def read_flags(column: pd.Series) -> tuple[Mask, Mask]:
    """Return where a column says yes, and where it is blank."""
    yes, no, blank = _classify(column)
    advice = "Mark each option with 1/0, true/false or yes/no."
    refuse_rows(column, ~(yes | no | blank), "holds {}", advice)
    return yes, blank


def read_numbers(column: pd.Series) -> Floats:
    """Return finite numbers, with NaN for a blank."""
    plain = column if column.dtype.kind in "fiub" else column.astype(object).mask(column == "")
    numbers = pd.to_numeric(plain, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    unread = ~np.isfinite(numbers) & plain.notna().to_numpy()
    refuse_rows(column, unread, "holds {}", "It needs numbers.")
    return numbers


def read_row_weights(column: pd.Series) -> Floats:
    weights = read_numbers(column)
    refuse_rows(column, np.isnan(weights), "is blank", "Every row needs its weight.")
    refuse_rows(column, weights < 0, "holds {}", "A weight cannot be negative.")
    return weights


def read_moments(column: pd.Series) -> pd.Series:
    """Return numbers as they are, and dates as timestamps in UTC."""
    refuse_rows(column, column.isna().to_numpy(), "is blank", "Every row needs its time.")
    if column.dtype.kind in "fiu":
        return column
    moments = pd.to_datetime(column, format="ISO8601", utc=True, errors="coerce")
    advice = "Write a number, or a date with the year first: 2024-03-31 or 2024-03-31 08:15."
    refuse_rows(column, moments.isna().to_numpy(), "holds {}", advice)
    return moments


def require_constant(column: pd.Series, values: np.ndarray, queries: Ints) -> None:
    """Refuse a column whose `values` differ within a query."""
    first_rows = np.unique(queries, return_index=True)[1]
    differs = values != values[first_rows[queries]]
    refuse_rows(column, differs, "changes within a query", "Give all its rows the same value.")


def _classify(column: pd.Series) -> tuple[Mask, Mask, Mask]:
    codes, spellings = encode_ids(column)
    # A gap has the code -1, which picks the blank at the end.
    words = [*(spelling.strip().lower() for spelling in spellings), ""]
    yes, no, blank = (
        np.array([word in meaning for word in words])[codes] for meaning in (_YES, _NO, {""})
    )
    return yes, no, blank
