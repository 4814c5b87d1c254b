"""Who made each comparison. One judge's answers are not independent evidence."""

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Ints
from prefelicit.tables.headers import find_header
from prefelicit.tables.ids import read_ids
from prefelicit.tables.roles import suggested_columns, suggested_items


def judge_headers(headers: Collection[Any]) -> list[Hashable]:
    """Return the headers that name a judge, likeliest first.

    >>> judge_headers(["User", "a", "b", "judge"])
    ['judge', 'User']
    """
    return suggested_columns(headers, "judge")


def split_judges(X: Any) -> tuple[Any, pd.Series | None]:
    """Return X without its columns of judges, and the likeliest of those, if it has any."""
    if not isinstance(X, pd.DataFrame):
        return X, None
    # The first two columns name the items, as in user and opponent, unless others plainly do.
    headers = judge_headers(X.columns)
    if headers and not suggested_items(X.columns):
        headers = judge_headers(X.columns[2:])
    return (X.drop(columns=headers), X[headers[0]]) if headers else (X, None)


def ranking_judge(table: Any, query: Hashable, taken: list[Hashable]) -> Hashable:
    """Return the header of a table's judges, or None. The `taken` columns have other roles."""
    if not isinstance(table, pd.DataFrame) or (query := find_header(table.columns, query)) is None:
        return None
    taken = [query, *(find_header(table.columns, name) for name in taken if name is not None)]
    for header in judge_headers(table.columns):
        if header in taken or table[header].isna().any() or table[header].nunique() < 2:
            continue
        # A user that differs in every row of a query is who was ranked, and not who ranked.
        if table.duplicated([query, header], keep=False).mean() > 0.5:
            return header
    return None


def number_judges(judge: Any) -> tuple[Ints, np.ndarray] | None:
    """Return each row's code and the ids, or None for one judge. Each blank is a judge of its own.

    >>> number_judges(["x", None, "x", ""])
    (array([0, 1, 0, 2]), array(['x', '', ''], dtype='<U1'))
    """
    if np.ndim(judge) != 1:
        raise ValueError(f"judge must hold one id a row, but its shape is {np.shape(judge)}.")
    codes, ids = read_ids(pd.Series(judge))
    blank = codes < 0
    codes[blank] = len(ids) + np.arange(blank.sum())
    if len(ids) > 1 or (ids and blank.any()):
        return codes, np.array(ids + [""] * int(blank.sum()))
    return None
