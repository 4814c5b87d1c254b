"""Which columns of a table of comparisons describe option a, option b, or their context."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array


@dataclass
class PairLayout:
    """The unsuffixed names of a table's twins and lone columns."""

    features: list[str]
    context: list[str]
    twins: list[str]
    suffixes: list[str]

    @classmethod
    def find(
        cls, table: pd.DataFrame, suffixes: Sequence[str], skip: Collection[str] = ()
    ) -> "PairLayout":
        """Pair up the columns. Twins that are equal in every row count as context.

        >>> table = pd.DataFrame({"time_a": [5], "time_b": [9], "rain_a": [1], "rain_b": [1]})
        >>> layout = PairLayout.find(table, ("_a", "_b"))
        >>> layout.features, layout.context
        (['time'], ['rain'])
        """
        if len(suffixes) != 2 or not all(suffixes) or suffixes[0] == suffixes[1]:
            raise ValueError(f"suffixes must be two different endings, not {suffixes!r}.")
        columns = [column for column in table.columns if column not in skip]
        present = set(columns)
        twins, lone = [], []
        for column in columns:
            sides = [side for side in (0, 1) if column.endswith(suffixes[side])]
            if not sides:
                lone.append(column)
                continue
            side = max(sides, key=lambda side: len(suffixes[side]))
            name = column.removesuffix(suffixes[side])
            if (partner := name + suffixes[1 - side]) not in present:
                raise ValueError(f"Column {column!r} has no twin: {partner!r} is missing.")
            if side == 0:
                twins.append(name)
        if not twins:
            raise ValueError(
                f"No column has a twin, such as 'time{suffixes[0]}' and 'time{suffixes[1]}'. "
                "Name other endings with suffixes=, or pair a log with pairs_from_choices."
            )
        if clash := set(twins) & set(lone):
            raise ValueError(f"Column {min(clash)!r} appears both alone and as twins.")
        features = [
            name for name in twins if _differ(table[name + suffixes[0]], table[name + suffixes[1]])
        ]
        if not features:
            raise ValueError("Options a and b are the same in every row: nothing tells them apart.")
        context = [name for name in twins if name not in features] + lone
        return cls(features, context, twins, list(suffixes))

    def sources(self, names: Iterable[str], side: int) -> list[str]:
        """Return the table's columns that hold `names` for side 0 (a) or 1 (b)."""
        return [name + self.suffixes[side] if name in self.twins else name for name in names]


def pair_table(X: Any, suffixes: Sequence[str]) -> pd.DataFrame:
    """Return X as a table. An array holds a's features, then b's, and they are named x0, x1..."""
    if has_names(X):
        return checked_table(X)
    values = _as_matrix(X)
    half, odd = divmod(values.shape[1], 2)
    if odd:
        raise ValueError(
            f"An array holds a's features, then b's, but X has an odd number of columns "
            f"({values.shape[1]} feature(s)). Use a DataFrame to add context."
        )
    names = [f"x{index}{suffix}" for suffix in suffixes for index in range(half)]
    return pd.DataFrame(values, columns=names, copy=False)


def named_table(X: Any, names: Sequence[str], owner: str) -> pd.DataFrame:
    """Return X as a table, giving an array the column names that a fitted model knows."""
    X = _from_records(X)
    if has_names(X):
        return checked_table(X)
    values = _as_matrix(X)
    if values.shape[1] != len(names):
        raise ValueError(
            f"X has {values.shape[1]} features, but {owner} is expecting {len(names)} features "
            "as input."
        )
    return pd.DataFrame(values, columns=list(names), copy=False)


def has_names(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and any(isinstance(name, str) for name in X.columns)


def checked_table(table: pd.DataFrame) -> pd.DataFrame:
    if not len(table):
        raise ValueError("The table is empty: it has column names but no rows.")
    if not table.columns.is_unique:
        raise ValueError(f"Column {table.columns[table.columns.duplicated()][0]!r} appears twice.")
    return table if table.columns.inferred_type == "string" else table.rename(columns=str)


def take_columns(table: pd.DataFrame, names: Sequence[str]) -> list[pd.Series]:
    """Return the named columns, or raise an error that names the missing ones."""
    if missing := [name for name in names if name not in table.columns]:
        raise ValueError(
            f"Missing column{'s' * (len(missing) > 1)} {', '.join(map(repr, missing))}. "
            f"The table has: {', '.join(table.columns[:30])}."
        )
    return [table[name] for name in names]


def _from_records(X: Any) -> Any:
    """Return one named row, a list of such rows or a dict of columns as a table."""
    if isinstance(X, pd.Series) and X.index.inferred_type == "string":
        X = X.to_dict()
    if isinstance(X, Mapping):
        return pd.DataFrame(X if any(map(np.ndim, X.values())) else [X])
    return pd.DataFrame(X) if isinstance(X, list) and X and isinstance(X[0], Mapping) else X


def _as_matrix(X: Any) -> np.ndarray:
    return check_array(X, dtype=np.float64, ensure_all_finite=False, input_name="X")


def _differ(a: pd.Series, b: pd.Series) -> bool:
    # Most features differ within a few rows, which saves reading the rest.
    for rows in (slice(50), slice(None)):
        left, right = a.iloc[rows], b.iloc[rows]
        known = left.notna().to_numpy()
        if (known != right.notna().to_numpy()).any():
            return True
        if (left.to_numpy()[known] != right.to_numpy()[known]).any():
            return True
    return False
