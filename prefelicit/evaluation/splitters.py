"""Cross-validation that reads users and queries from `X`, and so needs no `groups=`."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state

from prefelicit.core.arrays import Ints
from prefelicit.tables.comparisons import Comparisons
from prefelicit.tables.errors import MissingColumnError, Setting
from prefelicit.tables.frames import as_pandas
from prefelicit.tables.queries import combine_codes, ordered_codes


def read_groups(X: pd.DataFrame, user: Hashable) -> tuple[Ints, Ints]:
    """Number each row's user and query from 0, in sorted order."""
    data = Comparisons.of(X, user)
    if user is not None and data.users is None:
        raise MissingColumnError(
            f"There is no user column {user!r}. Name it with ",
            Setting("user"),
            ", or pass user=None to split by query alone.",
            column=user,
        )
    codes, ids = data.user_codes()
    users = np.append(ordered_codes(pd.Series(ids, dtype=object)), -1)[codes]
    queries = data.query_codes(users, sort=True)
    # A query without a user counts as a person of its own.
    return ordered_codes(np.where(users < 0, users.max() + 1 + queries, users)), queries


def shuffle_groups(users: Ints, queries: Ints, seed: int) -> tuple[Ints, Ints]:
    """Renumber the users and the queries at random."""
    random = check_random_state(seed)
    return (
        random.permutation(users.max() + 1)[users],
        random.permutation(queries.max() + 1)[queries],
    )


class _QuerySplit(BaseCrossValidator):
    """Deals whole queries into folds. A query is the rows that share an index label and a user."""

    def __init__(
        self,
        n_splits: int = 5,
        *,
        user: Hashable | None = "user",
        random_state: int | None = None,
    ) -> None:
        if not isinstance(n_splits, int | np.integer) or n_splits < 2:
            raise ValueError(f"n_splits must be a whole number from 2 up, not {n_splits!r}.")
        self.n_splits = n_splits
        self.user = user
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """Yield the positions of the training rows and of the test rows of each fold."""
        turns = self._turns(*self._read_groups(X))
        folds = turns % self.n_splits
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)

    @abstractmethod
    def _turns(self, users: Ints, queries: Ints) -> Ints:
        """Return, for each row, the turn at which its group is dealt."""

    def _read_groups(self, X: Any) -> tuple[Ints, Ints]:
        if not isinstance(X := as_pandas(X), pd.DataFrame):
            raise ValueError(f"{type(self).__name__} needs a DataFrame indexed by query.")
        self._require(len(X), "rows")
        users, queries = read_groups(X, self.user)
        if self.random_state is None:
            return users, queries
        return shuffle_groups(users, queries, self.random_state)

    def _require(self, count: int, what: str) -> None:
        if count < self.n_splits:
            raise ValueError(f"Cannot make {self.n_splits} folds from {count} {what}.")


class NewUserSplit(_QuerySplit):
    """Hold out whole users, to measure how well a model serves people it has never met.

    Users are dealt into the folds in turn, in sorted order, or shuffled if `random_state` is
    given. With `user=None`, queries are dealt instead. `X`'s index names the query.

    >>> X = pd.DataFrame({"user": ["ann", "ann", "bo", "bo"]}, index=[1, 2, 3, 4])
    >>> [test.tolist() for _, test in NewUserSplit(2).split(X)]
    [[0, 1], [2, 3]]
    """

    def _turns(self, users: Ints, queries: Ints) -> Ints:
        self._require(users.max() + 1, "queries" if self.user is None else "users")
        return users


class KnownUserSplit(_QuerySplit):
    """Hold out some queries of every user, to measure how well a model serves people it knows.

    Each user's queries are dealt into the folds in turn, in sorted order, or shuffled if
    `random_state` is given. The deal carries on from one user to the next, so that the folds are
    even. `X`'s index names the query. A user with a single query is new in the fold that tests it.

    >>> X = pd.DataFrame({"user": ["ann", "ann", "bo", "bo"]}, index=[1, 2, 3, 4])
    >>> [test.tolist() for _, test in KnownUserSplit(2).split(X)]
    [[0, 2], [1, 3]]
    """

    def _turns(self, users: Ints, queries: Ints) -> Ints:
        self._require(queries.max() + 1, "queries")
        return combine_codes(users, queries)
