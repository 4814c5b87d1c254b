"""Which rows the held-out test of `train` fits on, and which it tests."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Ints
from prefelicit.evaluation.splitters import (
    KnownUserSplit,
    NewUserSplit,
    read_groups,
    shuffle_groups,
)
from prefelicit.tables.comparisons import Comparisons
from prefelicit.tables.queries import combine_codes, ordered_codes

ENOUGH_HELD_OUT = 20_000
"""Once this many pairs are tested, further folds would barely change the figures."""

_KNOWN = "known users"
_USUAL_FOLDS, _SHARED_FOLDS = 5, 3
_SHARE_FOR_LAST_FOLD = 0.1  # of enough: a third fit pays only where the figures are still rough
_AMPLE = 3  # times enough


@dataclass(frozen=True)
class Fold:
    """The rows of one fit, and the rows that it is tested on, by who was held out."""

    train: Ints
    tests: dict[str, Ints]


def plan_folds(
    data: Comparisons, held_out: str, n_folds: int | None, is_search: bool
) -> list[list[Fold]]:
    """Return the rounds of a test. The folds of one round test the same kinds of user.

    `held_out` is "known", "new" or "both". A log with times is tested on its latest queries.
    Otherwise a search, or a stated `n_folds`, gets a cross-validation for each kind of user, and
    a single model gets at most three fits that serve both kinds.
    """
    fewest = 2 if is_search else 1
    if data.time is not None:
        return [_latest_folds(data, held_out, n_folds or _USUAL_FOLDS, fewest)]
    user = None if data.users is None else data.users.name
    users, queries = read_groups(data.options, user)
    kinds = _kinds(users.max() + 1, queries.max() + 1, held_out, user)
    if n_folds is None and not is_search:
        # Only part of the log is tested. Dealt in order, that part would follow the log's own
        # cycles: always the first tasks of a survey, or never a Friday.
        return [_shared_folds(*shuffle_groups(users, queries, seed=0), list(kinds))]
    rounds = []
    for who, n_groups in kinds.items():
        n_splits = min(n_folds or _USUAL_FOLDS, n_groups)
        splitter = (KnownUserSplit if who == _KNOWN else NewUserSplit)(n_splits, user=user)
        n_tested = max(fewest, math.ceil(n_splits * ENOUGH_HELD_OUT / len(data)))
        splits = islice(splitter.split(data.options), n_tested)
        rounds.append([Fold(train, {who: test}) for train, test in splits])
    return rounds


def _kinds(n_users: int, n_queries: int, held_out: str, user: Hashable) -> dict[str, int]:
    """Return who can be held out, each with the number of groups to deal into folds."""
    kinds = {}
    if n_users < n_queries and (held_out != "new" or n_users == 1):
        kinds[_KNOWN] = int(n_queries)
    if n_users > 1 and (held_out != "known" or not kinds):
        kinds["new users" if user else "new queries"] = int(n_users)
    if not kinds:
        raise ValueError("There is only one query, so none can be held out.")
    return kinds


def _shared_folds(users: Ints, queries: Ints, kinds: list[str]) -> list[Fold]:
    """Hold out a third of the users, and a fifth of the other users' queries, in each fold.

    So a known user keeps most of their history, and in a small log every user is new once.
    """
    turns = combine_codes(users, queries)
    history = np.bincount(users[np.unique(turns, return_index=True)[1]])
    new = np.full(len(users), -1) if kinds == [_KNOWN] else users % _SHARED_FOLDS
    known = np.full(len(users), -1)
    if _KNOWN in kinds:
        # A user with a single query would not be known once it was held out.
        returning = history[users] > 1
        known[returning] = ordered_codes(turns[returning]) % _USUAL_FOLDS
        known[known == new] = -1
        if not np.isin(known, range(_SHARED_FOLDS)).any():
            kinds = kinds[1:]  # the few returning users were new whenever their turn came
    folds, counts = list[Fold](), np.zeros(len(kinds), dtype=int)
    for number in range(_SHARED_FOLDS):
        train = np.flatnonzero((new != number) & (known != number))
        wanted = ENOUGH_HELD_OUT * (1 if len(folds) < 2 else _SHARE_FOR_LAST_FOLD)
        if len(train) < len(users) and counts.min() < wanted:
            held = {who: (known if who == _KNOWN else new) == number for who in kinds}
            tests = {who: _thinned(np.flatnonzero(rows), turns) for who, rows in held.items()}
            folds.append(Fold(train, tests))
            counts += [len(test) for test in tests.values()]
    return folds


def _thinned(rows: Ints, queries: Ints) -> Ints:
    """Keep evenly spread queries of a huge test, whose scoring would cost more than its fit."""
    stride = max(len(rows) // (_AMPLE * ENOUGH_HELD_OUT), 1)
    return rows[ordered_codes(queries[rows]) % stride == 0]


def _latest_folds(data: Comparisons, held_out: str, n_folds: int, n_periods: int) -> list[Fold]:
    """Test the latest 1/n_folds of the queries in periods, each after all that came before it."""
    users = data.user_codes()[0]
    queries = data.query_codes(users)
    ends = pd.Series(ordered_codes(data.time)).groupby(queries).max().to_numpy()
    shares = 1 - np.arange(n_periods, 0, -1) / (n_periods * n_folds)
    # Queries of the same time stay together, so cut at the nearest change of time.
    earlier = np.cumsum(np.bincount(ends)) / len(ends)
    cuts = np.unique(
        [np.abs(earlier[earlier < 1] - share).argmin() for share in shares if earlier[0] < 1]
    )
    periods = np.searchsorted(cuts, ends[queries])
    who = "latest queries" if held_out == "both" else f"latest queries of {held_out} users"
    folds = []
    for period in range(1, len(cuts) + 1):
        train, test = periods < period, periods == period
        if held_out != "both":
            test &= np.isin(users, users[train & (users >= 0)]) == (held_out == "known")
        if test.any():
            folds.append(Fold(np.flatnonzero(train), {who: np.flatnonzero(test)}))
    if len(folds) < n_periods:
        raise ValueError(f"There are too few {who}, or too few different times, to test on.")
    return folds
