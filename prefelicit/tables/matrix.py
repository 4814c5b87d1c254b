"""A matrix as a file holds it: with or without names, with fractions, or as a row for each pair."""

import re
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats
from prefelicit.tables.ids import id_text
from prefelicit.tables.missing_codes import find_codes
from prefelicit.tables.values import refuse_rows

_ROUNDING = 0.01  # reciprocals are often typed to two decimals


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
        table = table.set_axis(_column_items(table), axis=1)
    elif len(table) == table.shape[1]:
        table = table.set_axis(table.columns)
    words = table.select_dtypes(exclude="number").columns
    return table.assign(**{name: table[name].astype(object).map(_cell) for name in words})


def is_matrix(table: pd.DataFrame) -> bool:
    """Whether the rows repeat the header's names, or the table is a square of numbers."""
    if len(table) == table.shape[1] - 1 > 1:
        cells = table.iloc[:, 1:].set_axis([id_text(name) for name in table.iloc[:, 0]])
        has_numbers = all(_has_numbers(column) for _, column in cells.iloc[:, 1:-1].items())
        is_named = table.columns[0] == "" or not _has_numbers(table.iloc[:, 0])
        if is_named and has_numbers and set(_column_items(cells)) == set(cells.index):
            return True
    square = len(table) == table.shape[1]
    return _has_row_names(table) or (square and _has_numbers(table.iloc[:, 0]))


def holds_ratios(matrix: pd.DataFrame) -> bool:
    """Whether each cell is the reciprocal of its mirror, or has none below a diagonal of ones.

    >>> [holds_ratios(pd.DataFrame([[1, 3], [mirror, 1]])) for mirror in (0.33, 2)]
    [True, False]
    """
    if set(matrix.index) != set(matrix.columns) or matrix.shape[0] != matrix.shape[1]:
        return False
    cells = matrix[matrix.index].apply(pd.to_numeric, errors="coerce").fillna(0).to_numpy(float)
    pairs = np.triu_indices(len(cells), 1)
    larger, smaller = np.maximum(cells, cells.T)[pairs], np.minimum(cells, cells.T)[pairs]
    both = smaller > 0
    if not (larger > 1).any() or (np.abs(smaller[both] - 1 / larger[both]) > _ROUNDING).any():
        return False
    # Counts have no fractions but the halves that ties leave.
    return bool((cells.diagonal() == 1).all() or (2 * smaller % 1).any() or both.sum() > 2)


def ratios_from_pairs(
    a: pd.Series, b: pd.Series, ratios: pd.Series, weights: Floats | None
) -> pd.DataFrame:
    """Return the reciprocal matrix. Several judgements of one pair give their geometric mean."""
    advice = "That looks like a code for no answer, and not a ratio."
    refuse_rows(ratios, ratios.isin(find_codes(ratios.to_numpy())).to_numpy(), "holds {}", advice)
    codes, items = pd.factorize(pd.concat([a, b]), sort=True)
    cells = tuple(codes.reshape(2, -1))
    weights = np.ones(len(a)) if weights is None else weights
    logs, totals = np.zeros((2, len(items), len(items)))
    np.add.at(logs, cells, weights * np.log(ratios.to_numpy()))
    np.add.at(totals, cells, weights)
    totals = totals + totals.T + np.eye(len(items))
    means = (logs - logs.T) / np.where(totals > 0, totals, np.nan)
    return pd.DataFrame(np.exp(means), index=items, columns=items)


def read_fractions(column: pd.Series) -> Floats:
    """Return each cell's number, or NaN.

    >>> read_fractions(pd.Series(["1/4", "0,5", "3", "tie"]))
    array([0.25, 0.5 , 3.  ,  nan])
    """
    codes, distinct = pd.factorize(column)
    cells = [_cell(value) for value in distinct.tolist()]
    return np.array([*(cell if isinstance(cell, float) else np.nan for cell in cells), np.nan])[
        codes
    ]


def _column_items(matrix: pd.DataFrame) -> list[Any]:
    """Return the row's name for each column that is only numbered, or that R has respelled."""
    rows, columns = list(matrix.index), list(matrix.columns)
    if len(rows) != len(columns) or set(rows) == set(columns):
        return columns
    for stem, start in (("V", 1), ("", 0), ("", 1), ("", 2)):
        if columns == [f"{stem}{start + place}" for place in range(len(rows))]:
            return rows
    spellings = {_as_r_name(row): row for row in rows}
    return [spellings.get(_as_r_name(column), column) for column in columns]


def _as_r_name(name: Any) -> str:
    return re.sub(r"\W", ".", re.sub(r"^(?=\d)", "x", str(name).casefold()))


def _has_row_names(table: pd.DataFrame) -> bool:
    if list(table.columns) == [str(place + 1) for place in range(len(table))]:
        return False  # a square with no header
    names = set(table.columns[1:])
    return len(table) <= 2 * len(names) and set(map(id_text, table.iloc[:, 0])) >= names


def _has_numbers(column: pd.Series) -> bool:
    return any(isinstance(_cell(value), float) for value in column.dropna())


def _cell(value: Any) -> Any:
    # The reader leaves a decimal comma in a column that also has fractions. 1,000 stays in doubt.
    text = re.sub(r"^(0|\d+(?!,\d{3}$)),(\d+)$", r"\1.\2", str(value))
    top, _, bottom = re.sub(" ?%$", "/100", text).partition("/")
    try:
        return float(top) / float(bottom or 1)
    except (ValueError, ZeroDivisionError):
        return value
