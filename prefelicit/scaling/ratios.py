"""Priorities from a reciprocal matrix, as in the Analytic Hierarchy Process.

`ratios[i, j]` says how many times i is as good as j. The diagonal is ignored, and a cell that is
empty or zero is taken from its mirror.
"""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from prefelicit.core.arrays import Floats
from prefelicit.scaling.matrices import (
    as_scale,
    least_squares,
    name_pair,
    read_counts,
    read_matrix,
    use_instead,
)
from prefelicit.tables.errors import (
    InputError,
    Setting,
)
from prefelicit.tables.wording import first_few

# Saaty's mean consistency index of random matrices, for 3 to 15 items.
_RANDOM_INDEX = (0.58, 0.90, 1.12, 1.24, 1.32, 1.41, 1.45, 1.49, 1.51, 1.48, 1.56, 1.57, 1.59)
_ROUNDING = 0.005  # reciprocals are often typed to two decimals


def ahp(ratios: Any) -> pd.Series:
    """Return the principal eigenvector of a complete reciprocal matrix, summing to one.

    >>> ahp([[1, 3], [1 / 3, 1]]).round(2).tolist()
    [0.75, 0.25]
    """
    _, vector, items = _principal(ratios)
    return as_scale(vector / vector.sum(), items, "ahp")


def ahp_hierarchy(
    criteria: Any, ratios: Mapping[Hashable, Any], method: Callable[[Any], pd.Series] = ahp
) -> pd.Series:
    """Return each option's priority under each criterion times the criterion's own, summed.

    Parameters
    ----------
    criteria : their reciprocal matrix, or their weights as a dict or Series. The criteria of a
        matrix without names are those of `ratios`, in order.
    ratios : for each criterion, the options' reciprocal matrix. Or their priorities as a Series,
        which may itself be the result for that criterion's sub-criteria.
    method : what turns a matrix into priorities: `ahp` or `log_least_squares`.

    >>> ratios = {"cost": [[1, 3], [1 / 3, 1]], "time": [[1, 1 / 4], [4, 1]]}
    >>> ahp_hierarchy([[1, 4], [1 / 4, 1]], ratios).round(2).tolist()
    [0.64, 0.36]
    """

    def priorities(given: Any) -> pd.Series:
        if not isinstance(given, pd.Series | Mapping):
            return method(given)
        values = pd.Series(given, dtype=float)
        if not (np.isfinite(values).all() and values.min() >= 0 and values.any()):
            raise ValueError(f"Priorities must be numbers from 0 up, not {values.tolist()}.")
        return values / values.sum()

    weights = priorities(criteria)
    if isinstance(criteria, list | tuple | np.ndarray) and len(weights) == len(ratios):
        weights.index = pd.Index([*ratios])
    if {*weights.index} != {*ratios}:
        raise ValueError(
            f"The criteria are {first_few(weights.index, 10)}, but the options are compared under "
            f"{first_few(ratios, 10)}."
        )
    local = pd.DataFrame({name: priorities(ratios[name]) for name in weights.index})
    for row, column in np.argwhere(local.isna())[:1]:
        option, criterion = str(local.index[row]), str(local.columns[column])
        raise ValueError(f"{option!r} is not compared under the criterion {criterion!r}.")
    return as_scale(local.to_numpy() @ weights.to_numpy(), local.index, "ahp")


def consistency_ratio(ratios: Any) -> float:
    """Return Saaty's consistency ratio: 0 if consistent, and by custom acceptable below 0.1."""
    value, _, items = _principal(ratios)
    k = len(items)
    if k == 2:
        return 0.0
    # Past the table, a random matrix's mean eigenvalue is close to linear in its size.
    random = _RANDOM_INDEX[k - 3] if k <= 15 else (1.7699 * k - 4.3513) / (k - 1)
    return max(0.0, (value - k) / (k - 1) / random)


def log_least_squares(ratios: Any) -> pd.Series:
    """Return the priorities, summing to one, whose log-ratios best fit the cells that are given.

    >>> log_least_squares([[1, 2, None], [None, 1, 3], [None, None, 1]]).round(2).tolist()
    [0.6, 0.3, 0.1]
    """
    logs, items = _log_ratios(ratios)
    return as_scale(special.softmax(least_squares(logs, items)), items, "log_least_squares")


def ratio_matrix(counts: Any) -> pd.DataFrame:
    """Return wins over losses as a reciprocal matrix, empty where a pair is unanimous or unseen."""
    cells, items = read_counts(counts)
    cells = np.where(cells > 0, cells, np.nan)
    np.fill_diagonal(cells, 1)
    return pd.DataFrame(cells / cells.T, index=items, columns=items)


def _principal(ratios: Any) -> tuple[float, Floats, pd.Index]:
    logs, items = _log_ratios(ratios)
    if np.isnan(logs).any():
        raise InputError(
            f"The eigenvector needs every pair, but there is no ratio for "
            f"{name_pair(items, *np.argwhere(np.isnan(logs))[0])}. ",
            *use_instead("log_least_squares"),
        )
    values, vectors = np.linalg.eig(np.exp(logs))
    largest = values.real.argmax()
    return float(values[largest].real), np.abs(vectors[:, largest]), items


def _log_ratios(ratios: Any) -> tuple[Floats, pd.Index]:
    cells, items = read_matrix(ratios)
    cells[cells == 0] = np.nan
    np.fill_diagonal(cells, 1)
    larger, smaller = np.maximum(cells, cells.T), np.minimum(cells, cells.T)
    wrong = np.abs(smaller - 1 / larger) > 2 * _ROUNDING
    if wrong.any():
        i, j = np.argwhere(wrong)[0].tolist()
        raise InputError(
            f"The ratios for {name_pair(items, i, j)} are {cells[i, j]:g} and {cells[j, i]:g}, "
            "which are not reciprocal. For a matrix of counts, use ",
            Setting("method", "model", in_python="ratio_matrix first"),
            ".",
        )
    # Of 3 and 0.33, the larger is the judgement and the smaller its rounded reciprocal.
    logs = np.log(cells)
    logs = np.where(np.isnan(cells) | (cells < cells.T), -logs.T, logs)
    return np.where(cells == cells.T, 0, logs), items
