"""A matrix as a file holds it: with or without a column of names, and with fractions."""

from typing import Any

import pandas as pd

from prefelicit.tables.ids import id_text


def as_matrix(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table from `read_table` as a labelled matrix, reading fractions such as 1/3.

    The rows take their names from the first column if it holds names, or else from the header.

    >>> as_matrix(pd.DataFrame({"": ["x", "y"], "x": ["1", "1/4"], "y": [4, 1]}))
          x  y
    x  1.00  4
    y  0.25  1
    """
    first = table.iloc[:, 0]
    if first.name == "" or _has_row_names(table) or not _has_numbers(first):
        table = table.iloc[:, 1:].set_axis([id_text(name) for name in first])
    elif len(table) == table.shape[1]:
        table = table.set_axis(table.columns)
    words = table.select_dtypes(exclude="number").columns
    return table.assign(**{name: table[name].astype(object).map(_cell) for name in words})


def is_matrix(table: pd.DataFrame) -> bool:
    """Whether the rows repeat the header's names, or the table is a square of numbers."""
    square = len(table) == table.shape[1]
    return _has_row_names(table) or (square and _has_numbers(table.iloc[:, 0]))


def _has_row_names(table: pd.DataFrame) -> bool:
    names = set(table.columns[1:])
    return len(table) <= 2 * len(names) and set(map(id_text, table.iloc[:, 0])) >= names


def _has_numbers(column: pd.Series) -> bool:
    return any(isinstance(_cell(value), float) for value in column.dropna())


def _cell(value: Any) -> Any:
    top, _, bottom = str(value).partition("/")
    try:
        return float(top) / float(bottom or 1)
    except (ValueError, ZeroDivisionError):
        return value
