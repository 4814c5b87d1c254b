"""Which columns of a table of comparisons describe option a, option b, or their context."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from prefelicit.tables.errors import InputError, MissingColumnError, Setting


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
