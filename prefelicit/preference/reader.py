"""Turning users' tables into the encoded options and user codes that a fitted model takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Mask
from prefelicit.core.pairs import EncodedPairs
from prefelicit.tables.comparisons import Comparisons, find_users
from prefelicit.tables.encoding import Variable, encode, encode_options, fit_variables
from prefelicit.tables.frames import as_pandas, has_names, named_table
from prefelicit.tables.headers import find_header, match_headers, take_columns
from prefelicit.tables.pairs import PairLayout
from prefelicit.tables.roles import find_roles
from prefelicit.tables.slates import find_availability, read_availability

Availability = str | Literal[False] | None


@dataclass
class TableReader:
    """What a fitted model remembers of its training table, in order to read later ones alike."""

    columns: list[str]
    layout: PairLayout
    variables: list[Variable]
    user: str | None

    @classmethod
    def fit(
        cls,
        data: Comparisons,
        suffixes: Sequence[str],
        user: str | None,
        with_context: bool,
        position: str | None = None,
    ) -> "TableReader":
        table, levels = data.options, data.levels
        user_names = [] if user is None else [user, *(user + suffix for suffix in suffixes)]
        user_headers = match_headers(table.columns, user_names).values()
        layout = PairLayout.find(
            table, suffixes, [*user_headers, *position_headers(table, position, suffixes)]
        )
        variables = []
        for name in layout.features + layout.context * with_context:
            sides = [table[layout.sources([name], side)[0]] for side in (0, 1)]
            variables += fit_variables(name, sides, name in layout.context, data.weights, levels)
        return cls(list(table.columns), layout, variables, user)

    def comparisons(self, X: Any, owner: str = "the model") -> Comparisons:
        return Comparisons.of(named_table(X, self.columns, owner), self.user, self.layout.suffixes)

    def option_table(self, options: Any) -> pd.DataFrame:
        names = list(dict.fromkeys(self.layout.twins + self.layout.context))
        return named_table(options, names, "the model")

    def users(self, table: pd.DataFrame) -> pd.Series | None:
        return find_users(table, self.user, self.layout.suffixes)

    def offered(self, table: pd.DataFrame, available: Availability) -> Mask | None:
        """Return which options can be chosen, or None if no column says so."""
        header = find_roles(table.columns, {"available": available or None}).get("available")
        if available is None:
            inputs = match_headers(table.columns, self.layout.twins + self.layout.context).values()
            header = find_availability(table, [name for name in table if name not in inputs])
        return None if header is None else read_availability(table[header])

    def sides(self, data: Comparisons) -> tuple[Floats, Floats]:
        """Return the encoded options a and b, each of shape (variables, rows)."""
        names = [variable.column for variable in self.variables]
        a, b = (take_columns(data.options, self.layout.sources(names, side)) for side in (0, 1))
        return encode(self.variables, a), encode(self.variables, b)

    def pairs(self, data: Comparisons) -> EncodedPairs:
        return EncodedPairs(*self.sides(data), data.levels, data.weights)

    def options(self, table: pd.DataFrame) -> Floats:
        return encode_options(self.variables, table)

    def all_options(self, X: Any) -> Floats:
        """Return the options in a table of options, or on both sides of a table of comparisons."""
        X = as_pandas(X)
        if has_names(X):
            first_twin = self.layout.sources(self.layout.features, 0)[0]
            paired = find_header(X.columns, first_twin) is not None
        else:
            paired = np.shape(X)[-1:] == (len(self.columns),)
        if paired:
            return np.hstack(self.sides(self.comparisons(X)))
        return self.options(self.option_table(X))


def position_headers(
    table: pd.DataFrame, position: str | None, suffixes: Sequence[str]
) -> list[str]:
    """Return the headers of a's and b's positions, or none if the table lacks either."""
    names = [] if position is None else [position + suffix for suffix in suffixes]
    found = match_headers(table.columns, names)
    return [found[name] for name in names] if len(found) == 2 else []
