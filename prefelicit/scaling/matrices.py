"""Making and checking square matrices of comparisons."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csgraph

from prefelicit.core.arrays import Floats
from prefelicit.tables.errors import (
    InputError,
    Part,
    Setting,
    listed,
)
from prefelicit.tables.ids import id_text
from prefelicit.tables.tally import read_tally

MAX_ITEMS = 5_000


def dominance_matrix(
    X: Any, y: Any, sample_weight: Any = None, *, scale: str = "auto"
) -> pd.DataFrame:
    """Count how often the row's item was preferred to the column's. A tie is half a win each.

    The arguments are as for `PairedComparisonModel`, without side effects. Every size of win
    counts as one.

    >>> dominance_matrix([["x", "y"], ["y", "x"], ["x", "y"]], [2, -1, 0])
         x    y
    x  0.0  2.5
    y  0.5  0.0
    """
    data = read_tally(X, y, sample_weight, scale)
    n = len(data.items)
    if data.sides.size:
        raise ValueError("A dominance matrix has no place for side effects: pass two columns.")
    if n > MAX_ITEMS:
        raise ValueError(
            f"There are {n:,} items, and a dominance matrix holds at most {MAX_ITEMS:,}. "
            "PairedComparisonModel has no such limit."
        )
    halves = data.weights * (data.levels == 0) / 2
    counts = np.zeros((n, n))
    np.add.at(counts, (data.first, data.second), data.weights - halves)
    np.add.at(counts, (data.second, data.first), halves)
    return pd.DataFrame(counts, index=data.items, columns=data.items)


def comparison_rows(counts: Any, n: float | None = None) -> tuple[pd.DataFrame, Floats, Floats]:
    """Return a dominance matrix as X, y and sample_weight for `PairedComparisonModel.fit`.

    For a matrix of proportions, give `n`, the number of judges.
    """
    cells, items = read_counts(counts)
    i, j = np.nonzero(cells)
    weights = read_totals(cells, n)[i, j] * cells[i, j] / (cells[i, j] + cells[j, i])
    return pd.DataFrame({"a": items[i], "b": items[j]}), np.ones(len(i)), weights


def read_matrix(matrix: Any) -> tuple[Floats, pd.Index]:
    """Return the cells, with a zero diagonal and NaN for gaps, and the items.

    Labelled columns are put in the order of the rows.
    """
    shape = matrix.shape if hasattr(matrix, "shape") else np.array(matrix, dtype=object).shape
    if len(shape) != 2 or shape[0] != shape[1] or shape[0] < 2:
        found = f", but it has {shape[0]} rows and {shape[1]} columns" if len(shape) == 2 else ""
        raise ValueError(f"The matrix must be square, with at least two items{found}.")
    table = pd.DataFrame(matrix)
    table, items = _aligned(table)
    cells = table.apply(pd.to_numeric, errors="coerce").to_numpy(float, True, np.nan)
    np.fill_diagonal(cells, 0)
    wrong = (cells < 0) | np.isinf(cells) | (np.isnan(cells) & table.notna().to_numpy())
    if wrong.any():
        i, j = np.argwhere(wrong)[0].tolist()
        raise ValueError(
            f"The cell for {name_pair(items, i, j)} holds {str(table.iat[i, j])!r}. "
            "Cells must be finite numbers, and not negative."
        )
    return cells, items


def read_counts(matrix: Any) -> tuple[Floats, pd.Index]:
    """Return counts or proportions, with zeros for a pair that was never compared."""
    cells, items = read_matrix(matrix)
    gaps = np.isnan(cells)
    if (gaps & ~gaps.T).any():
        pair = name_pair(items, *np.argwhere(gaps & ~gaps.T)[0])
        raise ValueError(f"The cell for {pair} is empty, but its mirror is not. Fill in both.")
    return np.where(gaps, 0, cells), items


def read_shares(matrix: Any) -> tuple[Floats, pd.Index]:
    """Return each pair's proportions: one half on the diagonal, NaN where never compared."""
    counts, items = read_counts(matrix)
    np.fill_diagonal(counts, 1)
    totals = counts + counts.T
    return counts / np.where(totals > 0, totals, np.nan), items


def read_totals(counts: Floats, n: float | None) -> Floats:
    """Return the number of judgements of each pair, from counts or from shares of `n` judges."""
    totals = counts + counts.T
    if n is not None:
        if not 0 < n < np.inf:
            raise ValueError(f"n, the number of judges, must be positive, not {n!r}.")
        return n * totals / (1 if totals.max() < 1.02 else totals.max())
    # Cells of only 0, 0.5 and 1 are taken as one judge's counts, and not as proportions.
    if np.allclose(totals[totals > 0], 1, atol=0.02) and (2 * counts % 1).any():
        raise InputError(
            "The matrix holds proportions, so give the number of judges with ", Setting("n"), "."
        )
    return totals


def require_complete(missing: np.ndarray, items: pd.Index, method: str, *advice: Part) -> None:
    """Refuse a matrix in which a pair was never compared."""
    missing = missing & ~np.eye(len(items), dtype=bool)
    if missing.any():
        pair = name_pair(items, *np.argwhere(missing)[0])
        raise InputError(f"{method} needs every pair, but {pair} were never compared. ", *advice)


def use_instead(*functions: str) -> list[Part]:
    """Advise other scales. Each is a function in Python, and a method of the command."""
    methods = {"PairedComparisonModel": "model"}
    settings = [
        Setting("method", methods.get(name, name.replace("_", "-")), in_python=name)
        for name in functions
    ]
    return ["Use ", *listed(settings), "."]


def least_squares(differences: Floats, items: pd.Index) -> Floats:
    """Return the centred values that best fit a skew-symmetric matrix with gaps."""
    known = ~np.isnan(differences)
    n_groups, groups = csgraph.connected_components(known, directed=False)
    if n_groups > 1:
        pair = name_pair(items, 0, int(groups.argmax()))
        raise ValueError(f"No chain of comparisons links {pair}, so they share no scale.")
    laplacian = np.diag(known.sum(axis=1)) - known
    return np.linalg.solve(laplacian + 1.0, np.nansum(differences, axis=1))


def name_pair(items: pd.Index, i: int, j: int) -> str:
    first, second = items[[i, j]].tolist()
    return f"{first!r} and {second!r}"


def as_scale(values: Floats, items: pd.Index, name: str) -> pd.Series:
    return pd.Series(values, index=items.rename("item"), name=name)


def _aligned(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.Index]:
    rows, columns = ([id_text(label) for label in axis] for axis in table.axes)
    for labels in (rows, columns):
        repeated = pd.Index(labels).duplicated()
        if repeated.any():
            raise ValueError(f"The matrix names {labels[repeated.argmax()]!r} twice.")
    if set(rows) == set(columns):
        return table.iloc[:, pd.Index(columns).get_indexer(rows)], table.index
    for unnamed, named in (table.axes, table.axes[::-1]):
        if unnamed.equals(pd.RangeIndex(len(table))):
            return table, named
    stray = next(label for label in rows if label not in columns)
    raise ValueError(f"The matrix has a row for {stray!r}, but no column of that name.")
