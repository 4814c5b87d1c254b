"""Turning users' tables into the encoded options and user codes that a fitted model takes."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Ints, Mask
from prefelicit.core.pairs import EncodedPairs
from prefelicit.preference.gaps import assume_the_worst
from prefelicit.preference.guesses import Guessing, find_guesses, report_guesses, unforeseen_gaps
from prefelicit.preference.model import UtilityModel
from prefelicit.preference.personal import NEW_USER
from prefelicit.preference.plain_slate import PlainSlates
from prefelicit.preference.screening import ColumnWarning, unusable_features
from prefelicit.preference.voting import VotingModel
from prefelicit.tables.comparisons import Comparisons, find_users
from prefelicit.tables.encoding import (
    Variable,
    encode,
    encode_options,
    fit_variables,
    option_columns,
)
from prefelicit.tables.frames import as_pandas, has_names, named_table
from prefelicit.tables.headers import find_header, match_headers
from prefelicit.tables.ids import locate_ids, read_ids
from prefelicit.tables.pairs import PairLayout
from prefelicit.tables.roles import find_roles
from prefelicit.tables.slates import find_availability, read_availability
from prefelicit.tables.twin_order import refuse_centred_winners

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
        needed: Collection[str] = (),
    ) -> "TableReader":
        """Learn the table's layout, leaving out features that are unusable and not `needed`."""
        table, levels = data.options, data.levels
        user_names = [] if user is None else [user, *(user + suffix for suffix in suffixes)]
        user_headers = match_headers(table.columns, user_names).values()
        layout = PairLayout.find(
            table, suffixes, [*user_headers, *position_headers(table, position, suffixes)]
        )
        names, n_features = layout.features + layout.context * with_context, len(layout.features)
        a, b = layout.columns(table, names)
        refuse_centred_winners(a[:n_features], b[:n_features], data.grades)
        variables = []
        for name, *sides in zip(names, a, b, strict=True):
            fitted = fit_variables(name, sides, name in layout.context, data.weights, levels)
            if not fitted:
                warnings.warn(ColumnWarning(name, "constant"), stacklevel=3)
            variables += fitted
        unusable = unusable_features(variables, layout, data, needed)
        variables = [variable for variable in variables if variable.column not in unusable]
        used = {variable.column for variable in variables}
        layout.features = [name for name in layout.features if name in used]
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

    def sides(self, data: Comparisons, guesses: Guessing = "warn") -> tuple[Floats, Floats]:
        """Return the encoded options a and b, each of shape (variables, rows)."""
        names = [variable.column for variable in self.variables]
        sides, found = [], []
        for columns in self.layout.columns(data.options, names):
            sides.append(encoded := encode(self.variables, columns))
            gaps = unforeseen_gaps(self.variables, columns, encoded)
            found += find_guesses(self.variables, columns, encoded, gaps)
        # Context with no twin is read for both sides, and named once.
        report_guesses(list(dict.fromkeys(found)), guesses)
        return sides[0], sides[1]

    def pairs(self, data: Comparisons, guesses: Guessing = "warn") -> EncodedPairs:
        return EncodedPairs(*self.sides(data, guesses), data.levels, data.weights)

    def options(self, table: pd.DataFrame) -> Floats:
        return encode_options(self.variables, table)

    def options_to_rank(
        self,
        table: pd.DataFrame,
        model: UtilityModel | VotingModel,
        users: Ints,
        guesses: Guessing,
        slates: Ints | None = None,
        offered: Mask | None = None,
    ) -> Floats:
        """As `options`, but report what is guessed, and let no option win by a gap."""
        variables = self.variables
        columns = option_columns(variables, table)
        encoded = encode(variables, columns)
        gaps = unforeseen_gaps(variables, columns, encoded)
        report_guesses(find_guesses(variables, columns, encoded, gaps, offered), guesses)
        if gaps and guesses != "average":
            slates = np.zeros(len(table), dtype=int) if slates is None else slates
            assume_the_worst(variables, encoded, gaps, slates, users, model.utility)
        return encoded

    def plain_slate(
        self, table: pd.DataFrame, query: str | None, known: np.ndarray
    ) -> tuple[Floats, int] | None:
        """Return a plain slate's options, and its user's place among the `known`, or None."""
        slate = self._plain_slates.read(
            table, [name for name in (query, self.user) if isinstance(name, str)]
        )
        if slate is None or not (query is None or query in list(slate.ids)):
            return None
        if self.user in slate.ids:
            return slate.options, _locate_user(slate.ids[self.user], known)
        return (slate.options, NEW_USER) if self.users(table) is None else None

    @cached_property
    def _plain_slates(self) -> PlainSlates:
        return PlainSlates(self.variables, self.layout.context)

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


def _locate_user(text: str, known: np.ndarray) -> int:
    if (place := int(locate_ids([text], known)[0])) < 0:
        place = int(locate_ids(read_ids(np.array([text], dtype=object), known)[1], known)[0])
    return NEW_USER if place < 0 else place


def position_headers(
    table: pd.DataFrame, position: str | None, suffixes: Sequence[str]
) -> list[str]:
    """Return the headers of a's and b's positions, or none if the table lacks either."""
    names = [] if position is None else [position + suffix for suffix in suffixes]
    found = match_headers(table.columns, names)
    return [found[name] for name in names] if len(found) == 2 else []
