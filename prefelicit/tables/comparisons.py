"""The one type that carries comparisons, from a user's table to an estimator or a splitter."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from prefelicit.core.arrays import Floats, Ints
from prefelicit.tables.errors import Setting
from prefelicit.tables.grades import Answers, GradeScale, Scale, read_grades, read_weights
from prefelicit.tables.headers import missing_columns
from prefelicit.tables.ids import read_ids
from prefelicit.tables.queries import combine_codes, ordered_codes
from prefelicit.tables.roles import find_ids
from prefelicit.tables.weights import as_counts


@dataclass(frozen=True)
class Comparisons:
    """n comparisons, one a row.

    Attributes
    ----------
    options : the two options side by side, with their context: an estimator's `X`.
    queries : (n,) the id of each row's query. Ids may restart for each user.
    users : (n,) who answered, as given.
    time : (n,) when the answer was given.
    answers : the grades and their scale; None for comparisons that are only to be predicted.
    weights : (n,) how many comparisons each row counts as; all are positive.
    """

    options: pd.DataFrame
    queries: pd.Index
    users: pd.Series | None = None
    time: pd.Series | None = None
    answers: Answers | None = None
    weights: Floats | None = None

    @classmethod
    def of(cls, table: pd.DataFrame, user: Hashable = None, suffixes: Sequence[str] = ()) -> Self:
        """Return the comparisons in a table whose index names their queries."""
        users = find_users(table, user, suffixes)
        queries = table.index
        if users is not None and users.name in queries.names:
            is_only_level = queries.nlevels == 1
            queries = pd.RangeIndex(len(table)) if is_only_level else queries.droplevel(users.name)
        return cls(table, queries, users)

    def __len__(self) -> int:
        return len(self.options)

    @property
    def grades(self) -> Floats:
        assert self.answers is not None
        return self.answers.grades

    @property
    def y(self) -> np.ndarray:
        """The grades, as whole numbers where they are such, for an estimator on a signed scale."""
        return self.grades.astype(self.scale.labels(int).dtype)

    @property
    def scale(self) -> GradeScale:
        assert self.answers is not None
        return self.answers.scale

    @property
    def levels(self) -> Ints:
        return self.scale.levels(self.grades)

    def answered(
        self, y: ArrayLike, sample_weight: ArrayLike | None = None, scale: Scale = "auto"
    ) -> Self:
        """Add a first set of answers. Their scale is the grades of the rows that carry weight."""
        grades, binary = read_grades(y, scale)
        weights = as_counts(read_weights(sample_weight, len(self)))
        counted = grades if weights is None or len(grades) != len(self) else grades[weights > 0]
        return self.with_answers(Answers(grades, GradeScale.spanning(counted, binary)), weights)

    def with_answers(self, answers: Answers, sample_weight: ArrayLike | None = None) -> Self:
        """Add answers whose scale is known, and leave out the rows of weight zero."""
        answers.require_rows(len(self))
        weights = read_weights(sample_weight, len(self))
        data = replace(self, answers=answers, weights=weights)
        return data if weights is None or weights.all() else data.take(np.flatnonzero(weights))

    def take(self, rows: Ints) -> Self:
        columns = {name: value for name, value in vars(self).items() if value is not None}
        return replace(self, **{name: value.take(rows) for name, value in columns.items()})

    def require_users(self, user: Hashable) -> Self:
        """Refuse a table that lacks the column `user`, unless that is None."""
        if user is not None and self.users is None:
            raise missing_columns(self.options.columns, [user], Setting("user"))
        return self

    def user_codes(self, known: np.ndarray | None = None) -> tuple[Ints, list[str]]:
        """Return each row's position among the sorted user ids (-1 for none), and those ids."""
        return (np.full(len(self), -1), []) if self.users is None else read_ids(self.users, known)

    def query_codes(self, users: Ints, sort: bool = False) -> Ints:
        """Number the queries from 0. A query is the rows that share an id and a user.

        With `sort`, which is slower, the numbers do not depend on the order of the rows.
        """
        labels = self.queries.to_flat_index()
        ids = ordered_codes(labels) if sort else pd.factorize(labels)[0]
        # A row without a query shares it with no other.
        return combine_codes(np.where(ids < 0, ids.max() + 1 + np.arange(len(ids)), ids), users)

    def ties_as_half_wins(self) -> Self:
        """Count each tie as half a win for either side, for a model that knows no ties."""
        ties = np.flatnonzero(self.grades == 0)
        if not len(ties):
            return self
        data = self.take(np.concatenate([np.arange(len(self)), ties]))
        weights = np.where(data.grades == 0, 0.5, 1) * (1 if data.weights is None else data.weights)
        grades = data.grades.copy()
        grades[ties], grades[len(self) :] = self.scale.sizes[0], -self.scale.sizes[0]
        return replace(data, answers=Answers(grades, self.scale), weights=weights)


def find_users(table: pd.DataFrame, user: Hashable, suffixes: Sequence[str]) -> pd.Series | None:
    """Return the users' ids, which pairing may have made twins, or None if the table has none."""
    if user is None:
        return None
    return find_ids(table, user, *(f"{user}{suffix}" for suffix in suffixes[:1]))
