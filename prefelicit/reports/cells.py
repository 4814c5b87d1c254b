"""Turning a DataFrame into the texts and bars of a page's table."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

MAX_ROWS = 5000
_GAP = "–"


def format_value(value: Any) -> str:
    """Write one figure for a reader.

    >>> format_value(12345), format_value(0.123456), format_value(1234.5), format_value("a")
    ('12,345', '0.123', '1,234', 'a')
    """
    if isinstance(value, Real) and not isinstance(value, bool):
        return _format_column(pd.Series([value]))[0]
    return str(value)


def table_block(
    table: pd.DataFrame, bar: str | None, decimals: int | None = None
) -> dict[str, Any]:
    """Return what the template needs. The bar stands right after the column that it draws."""
    shown = table.iloc[:MAX_ROWS]
    columns = [
        {
            "name": str(name).replace("_", " "),
            "is_number": column.dtype.kind in "iuf",
            "has_bar": name == bar,
            "texts": _format_column(column, decimals),
        }
        for name, column in shown.items()
    ]
    bars, ends, zero = _bars(shown, bar, decimals) if bar else ([], [], None)
    return {
        "corner": str(table.index.name or ""),
        "names": [str(name) for name in shown.index],
        "columns": columns,
        "bars": bars,
        "ends": ends,
        "zero": zero,
        "n_rows": len(table),
    }


def _format_column(column: pd.Series, decimals: int | None = None) -> list[str]:
    """Give a column's numbers the same decimals: by default, three digits of the largest."""
    if column.dtype.kind not in "iuf":
        return [_GAP if pd.isna(value) else str(value) for value in column]
    sizes = np.abs(column.to_numpy(float, na_value=np.nan))
    largest = sizes[np.isfinite(sizes)].max(initial=0) or 1
    if decimals is None:
        decimals = max(0, 2 - int(np.floor(np.log10(largest))))
    style = ".2e" if decimals > 8 or largest >= 1e12 else f"z,.{decimals}f"
    return [
        _GAP if pd.isna(value) else format(value, "," if isinstance(value, Integral) else style)
        for value in column
    ]


def _bars(
    table: pd.DataFrame, bar: str, decimals: int | None
) -> tuple[list[Any], list[str], float | None]:
    """Return each row's low, value and high in percent of the bars' axis, its ends, and its 0."""
    names = ["low", bar, "high"] if {"low", "high"} <= set(table.columns) else [bar] * 3
    values = table[names].to_numpy(float)
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
    shares = (100 * (values - low) / ((high - low) or 1)).clip(0, 100).round(1)
    bars = [None if np.isnan(row).any() else row.tolist() for row in shares]
    zero = round(float(100 * abs(low) / (high - low)), 1) if low < 0 <= high else None
    return bars, _format_column(pd.Series([low, high]), decimals), zero
