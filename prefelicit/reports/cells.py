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


def table_block(table: pd.DataFrame, bar: str | None) -> dict[str, Any]:
    """Return what the template needs. The bar stands right after the column that it draws."""
    shown = table.iloc[:MAX_ROWS]
    columns = [
        {
            "name": str(name).replace("_", " "),
            "is_number": column.dtype.kind in "iuf",
            "has_bar": name == bar,
            "texts": _format_column(column),
        }
        for name, column in shown.items()
    ]
    bars, ends = _bars(shown, bar) if bar else ([], [])
    return {
        "corner": str(table.index.name or ""),
        "names": [str(name) for name in shown.index],
        "columns": columns,
        "bars": bars,
        "ends": ends,
        "n_rows": len(table),
    }


def _format_column(column: pd.Series) -> list[str]:
    """Give a column's numbers the same decimals: three digits of the largest."""
    if column.dtype.kind not in "iuf":
        return [_GAP if pd.isna(value) else str(value) for value in column]
    sizes = np.abs(column.to_numpy(float, na_value=np.nan))
    largest = sizes[np.isfinite(sizes)].max(initial=0) or 1
    decimals = max(0, 2 - int(np.floor(np.log10(largest))))
    style = ".2e" if decimals > 8 or largest >= 1e12 else f"z,.{decimals}f"
    return [
        _GAP if pd.isna(value) else format(value, "," if isinstance(value, Integral) else style)
        for value in column
    ]


def _bars(table: pd.DataFrame, bar: str) -> tuple[list[Any], list[str]]:
    """Return each row's low, value and high in percent of the bars' axis, and that axis's ends."""
    names = ["low", bar, "high"] if {"low", "high"} <= set(table.columns) else [bar] * 3
    values = table[names].to_numpy(float)
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
    shares = (100 * (values - low) / ((high - low) or 1)).clip(0, 100).round(1)
    bars = [None if np.isnan(row).any() else row.tolist() for row in shares]
    return bars, _format_column(pd.Series([low, high]))
