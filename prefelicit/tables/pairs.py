"""Which columns of a table of comparisons describe option a, option b, or their context."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.tables.errors import InputError, MissingColumnError, Setting
from prefelicit.tables.headers import take_columns
from prefelicit.tables.rounding import rounding_error

_MOST_BLANK_CONTEXT, _MOST_BLANK_CONSTANT = 0.25, 0.02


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
        """Pair up the columns. Twins that are equal, but for rounding and a few gaps, are context.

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
                raise MissingColumnError(
                    f"Column {column!r} has no twin: {partner!r} is missing.", column=partner
                )
            if side == 0:
                twins.append(name)
        if not twins:
            raise InputError(
                f"No column has a twin, such as 'time{suffixes[0]}' and 'time{suffixes[1]}'. "
                "Name other endings with ",
                Setting("suffixes"),
                ", or pair a log with pairs_from_choices.",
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

    def columns(self, table: pd.DataFrame, names: Sequence[str]) -> list[list[pd.Series]]:
        """Return the columns of `names` for a and for b. Context fills its gaps from its twin."""
        a, b = (take_columns(table, self.sources(names, side)) for side in (0, 1))
        for index, name in enumerate(names):
            if name in self.context and (a[index].hasnans or b[index].hasnans):
                a[index], b[index] = _filled(a[index], b[index]), _filled(b[index], a[index])
        return [a, b]


def _filled(column: pd.Series, twin: pd.Series) -> pd.Series:
    if column.dtype != twin.dtype:
        column, twin = column.astype(object), twin.astype(object)
    return column.where(column.notna().to_numpy(), twin.array)


def _differ(a: pd.Series, b: pd.Series) -> bool:
    is_numpy = all(
        isinstance(side.dtype, np.dtype) and side.dtype.kind in "fiub" for side in (a, b)
    )
    first, second = (side.to_numpy() if is_numpy else side.array for side in (a, b))
    # Most features differ within a few rows, which saves reading the rest.
    if _known_values_differ(first[:50], second[:50]) or _known_values_differ(first, second):
        return True
    known_a, known_b = a.notna().to_numpy(), b.notna().to_numpy()
    if not (one_sided := np.count_nonzero(known_a != known_b)):
        return False
    # Values that change between rows and never within one are context. A single value with gaps
    # is more likely a mark, such as "x" for wifi.
    most = _MOST_BLANK_CONTEXT if a[known_a & known_b].nunique() > 1 else _MOST_BLANK_CONSTANT
    return bool(one_sided > most * np.count_nonzero(known_a | known_b))


def _known_values_differ(a: Any, b: Any) -> bool:
    known = ~(pd.isna(a) | pd.isna(b))
    left, right = np.asarray(a[known]), np.asarray(b[known])
    unequal = left != right
    kinds = {left.dtype.kind, right.dtype.kind}
    if not (unequal.any() and "f" in kinds and kinds <= set("fiu")):
        return bool(unequal.any())
    left, right = left[unequal], right[unequal]
    size = float(np.abs(left).max())
    return bool(np.isinf(size) or np.abs(left - right).max() > rounding_error(size))
