"""Turning users' tables into the encoded options and user codes that a fitted model takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Ints
from prefelicit.tables.encoding import Variable, encode, fit_variables
from prefelicit.tables.ids import encode_ids
from prefelicit.tables.pairs import PairLayout, named_table, take_columns


@dataclass
class TableReader:
    columns: list[str]
    layout: PairLayout
    variables: list[Variable]
    user: str | None

    @classmethod
    def fit(
        cls,
        table: pd.DataFrame,
        suffixes: Sequence[str],
        user: str | None,
        with_context: bool,
        weights: Floats | None,
        signs: Ints,
    ) -> "TableReader":
        user_columns = [] if user is None else [user, *(user + suffix for suffix in suffixes)]
        layout = PairLayout.find(table, suffixes, skip=user_columns)
        variables = []
        for name in layout.features + layout.context * with_context:
            sides = [table[layout.sources([name], side)[0]] for side in (0, 1)]
            variables += fit_variables(name, sides, name in layout.context, weights, signs)
        return cls(list(table.columns), layout, variables, user)

    def pair_table(self, X: Any, owner: str = "the model") -> pd.DataFrame:
        return named_table(X, self.columns, owner)

    def option_table(self, options: Any) -> pd.DataFrame:
        names = list(dict.fromkeys(self.layout.twins + self.layout.context))
        return named_table(options, names, "the model")

    def side(self, table: pd.DataFrame, side: int) -> Floats:
        names = self.layout.sources([variable.column for variable in self.variables], side)
        return encode(self.variables, take_columns(table, names))

    def options(self, table: pd.DataFrame) -> Floats:
        names = [variable.column for variable in self.variables]
        return encode(self.variables, take_columns(table, names))

    def users(self, table: pd.DataFrame, required: bool = False) -> tuple[Ints, list[str]]:
        """Return each row's position among the table's user ids (-1 for none), and the ids."""
        if self.user is not None:
            for name in (self.user, self.user + self.layout.suffixes[0]):
                if name in table.columns:
                    return encode_ids(table[name])
            if required:
                take_columns(table, [self.user])
        return np.full(len(table), -1), []
