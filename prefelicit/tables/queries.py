"""Numbering queries and users in an order that does not depend on the order of the rows."""

from typing import Any

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Ints
from prefelicit.core.groups import run_numbers, run_starts
from prefelicit.tables.errors import InputError, Position, Setting
from prefelicit.tables.headers import missing_columns
from prefelicit.tables.ids import encode_ids, read_ids
from prefelicit.tables.roles import find_ids

_MOST_KEYS_A_ROW = 4


def ordered_codes(values: Any) -> Ints:
    """Number the distinct values from 0 in sorted order; a gap is -1.

    Ids that all spell numbers sort as numbers, so a file read as text gives the same order.

    >>> ordered_codes(pd.Series(["10", "9", None, "10"]))
    array([ 1,  0, -1,  1])
    """
    if pd.api.types.is_numeric_dtype(values):
        return pd.factorize(values, sort=True)[0]
    if pd.api.types.infer_dtype(values) == "string":
        codes, ids = pd.factorize(values, sort=True)
    else:
        codes, ids = encode_ids(values)
    try:
        numbers = np.asarray(ids, dtype=object).astype(float)
    except ValueError:
        return codes
    return np.append(np.argsort(np.argsort(numbers, kind="stable")), -1)[codes]


def combine_codes(major: Ints, minor: Ints) -> Ints:
    """Number the distinct (major, minor) pairs from 0 in sorted order.

    >>> combine_codes(np.array([1, 0, 1, 1]), np.array([0, 5, -1, 0]))
    array([2, 0, 1, 2])
    """
    keys = major.astype(np.int64) * (int(minor.max()) + 2) + minor
    # Logs mostly come in order, or with few keys, and then need no sort.
    if (keys[1:] >= keys[:-1]).all():
        return run_numbers(keys)
    keys -= keys.min()
    if (size := int(keys.max()) + 1) > _MOST_KEYS_A_ROW * len(keys):
        return dense_ranks(keys)
    occurs = np.zeros(size, dtype=bool)
    occurs[keys] = True
    return np.cumsum(occurs)[keys] - 1


def dense_ranks(keys: np.ndarray) -> Ints:
    """Return the inverse of `np.unique`, in half of its memory.

    >>> dense_ranks(np.array([7.5, 2, 7.5]))
    array([1, 0, 1])
    """
    order = np.argsort(keys)
    numbers = run_starts(keys[order]).cumsum(dtype=np.min_scalar_type(len(keys)))
    ranks = np.empty_like(order)
    ranks[order] = numbers - 1
    return ranks


def read_queries(options: pd.DataFrame, query: str) -> Ints:
    """Number the queries of a table with one row an option."""
    if not isinstance(query, str):
        raise ValueError(f"query must be one column's name, not {query!r}.")
    if (ids := find_ids(options, query)) is None:
        raise missing_columns(options.columns, [query], Setting("query"))
    codes = pd.factorize(ids)[0] if pd.api.types.is_numeric_dtype(ids) else read_ids(ids)[0]
    if codes.min() < 0:
        raise InputError(
            f"The column {ids.name!r} is blank in ",
            Position(int(codes.argmin())),
            ". Each option needs a query.",
            column=ids.name,
        )
    return codes
