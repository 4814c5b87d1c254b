"""Reading criteria's weights from a table that lists them, in place of their ratios."""

import numpy as np
import pandas as pd

from prefelicit.tables.errors import InputError
from prefelicit.tables.ids import id_text
from prefelicit.tables.matrix import read_fractions
from prefelicit.tables.roles import suggested_columns


def listed_weights(table: pd.DataFrame) -> pd.Series | None:
    """Return the weights in a column beside their names, or None for any other table.

    >>> listed_weights(pd.DataFrame({"on": ["cost", "time"], "weight": [4, "1/2"]})).to_dict()
    {'cost': 4.0, 'time': 0.5}
    """
    if table.shape[1] != 2:
        return None
    if suggested_columns(table.columns[1:], "precedence"):
        raise InputError(
            f"{table.columns[1]!r} gives the criteria's order, and not their weights. "
            "List weights, where more matters more, under the header 'weight'.",
            column=table.columns[1],
        )
    # A file without a header has lost its first row to it, so put that back.
    names, cells = (pd.Series([header, *column], dtype=object) for header, column in table.items())
    weights = pd.Series(read_fractions(cells), names.map(id_text))
    if suggested_columns(table.columns[1:], "weight"):
        return weights.iloc[1:]
    if np.isfinite(read_fractions(names)).any() or weights.iloc[1:].isna().all():
        return None
    return weights.iloc[1:] if np.isnan(weights.iloc[0]) else weights
