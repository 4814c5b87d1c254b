"""Items that are named by several columns, such as a codec and its level."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.tables.errors import InputError
from prefelicit.tables.frames import as_pandas
from prefelicit.tables.headers import require_header
from prefelicit.tables.ids import read_ids


def join_ids(table: Any, *sides: Sequence[Hashable]) -> pd.DataFrame:
    """Return one column of ids for each list of columns, whose cells it joins with "_".

    >>> table = pd.DataFrame({"a": ["jpg"], "a_level": [2], "b": ["raw"], "b_level": [None]})
    >>> join_ids(table, ["a", "a_level"], ["b", "b_level"]).values.tolist()
    [['jpg_2', 'raw']]
    """
    table, joined = as_pandas(table), {}
    meanings: dict[str, tuple[str, ...]] = {}
    for names in sides:
        read = [read_ids(table[require_header(table.columns, name)]) for name in names]
        cells = [np.array([*ids, ""], dtype=object)[codes] for codes, ids in read]
        codes, distinct = pd.MultiIndex.from_arrays(cells).factorize()
        ids = []
        for parts in (tuple(filter(None, each)) for each in distinct):
            ids.append("_".join(parts) or None)
            other = meanings.setdefault("_".join(parts), parts)
            if other != parts and len(other) == len(parts):
                raise InputError(f"Both {other} and {parts} would be the item {ids[-1]!r}.")
        joined[",".join(map(str, names))] = np.array(ids, dtype=object)[codes]
    return pd.DataFrame(joined, index=table.index)
