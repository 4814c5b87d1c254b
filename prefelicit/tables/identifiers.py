"""Telling ids from features, by their values."""

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Ints
from prefelicit.tables.queries import combine_codes
from prefelicit.tables.slates import count_below
from prefelicit.tables.times import holds_times

# Among fewer values than this, a feature can be all distinct or in order by chance.
_MIN_VALUES = 20
_MAX_CONSTANTS = 30


def holds_alternatives(column: pd.Series, queries: Ints, gains: Floats) -> bool:
    """Whether a column holds a few labels that recur across queries, but never within one."""
    codes, labels = pd.factorize(column)
    if codes.min() < 0 or not 1 < len(labels) <= min(_MAX_CONSTANTS, len(column) / 2):
        return False
    if combine_codes(queries, codes).max() + 1 < len(column):
        return False
    # A label that always wins shows a file that lists each choice first: it would leak the answer.
    beaten = count_below(queries, -gains) > 0
    return bool(np.bincount(codes, beaten)[np.bincount(codes) > (queries.max() + 1) / 2].all())


def holds_ids(column: pd.Series, queries: Ints) -> bool:
    """Whether a column counts or names the rows, or the queries, which are numbered from 0."""
    if not (column.dtype.kind == "i" or pd.api.types.is_string_dtype(column.dropna())):
        return False
    if holds_times(column):
        return False
    codes, values = pd.factorize(column)
    n_queries = queries.max() + 1
    if len(values) < min(n_queries, len(column)) * 0.9:
        return False
    of_query = np.empty(n_queries, dtype=codes.dtype)
    of_query[queries] = codes
    n_things = n_queries if (of_query[queries] == codes).all() else len(column)
    if column.dtype.kind != "i":
        return len(values) >= max(_MIN_VALUES, 0.9 * n_things)
    if len(values) < max(n_things, 3):
        return False
    steps = np.diff(values)
    if (steps == 1).all() and values[0] in (0, 1):
        return True
    # A column that rises throughout a file whose queries are contiguous is a running number.
    in_order = (steps > 0).all() and np.count_nonzero(np.diff(queries)) == n_queries - 1
    span = int(values.max()) - int(values.min()) + 1
    dense = span == n_things or (values.min() in (0, 1) and span <= 2 * n_things)
    return n_things >= _MIN_VALUES and bool(in_order or dense)
