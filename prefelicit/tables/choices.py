"""From a log of options offered and chosen to one row per comparison."""

import warnings
from collections.abc import Hashable, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prefelicit.core.arrays import Ints, Mask
from prefelicit.tables.errors import InputError, Setting
from prefelicit.tables.ids import id_text
from prefelicit.tables.queries import combine_codes, ordered_codes
from prefelicit.tables.slates import Slates, count_below, read_slates

MAX_PAIRS = 20_000_000

# With fewer groups than this, each may hold exactly one choice by coincidence.
_MIN_QUERIES = 6
_QUERIES_NAMED = 3


def pairs_from_choices(
    log: Any,
    query: Hashable = "query",
    chosen: Hashable = "chosen",
    user: Hashable | None = None,
    option: Hashable | None = None,
    *,
    available: Hashable | Literal[False] | None = None,
    rank: Hashable | None = None,
    relevance: Hashable | None = None,
    worst: Hashable | None = None,
    weight: Hashable | None = None,
    max_pairs: int = MAX_PAIRS,
) -> tuple[pd.DataFrame, NDArray[np.int64]]:
    """Pair each option with each option of its query that it was preferred to.

    Options with the same answer, such as two chosen ones, are not compared. Queries that give no
    pair or have several choices are counted in `X.attrs["queries"]` and in a warning.

    Parameters
    ----------
    log : DataFrame
        One row per option, in any order.
    query : column name
        Rows that share it, and the user, were offered together. So ids may restart for each user.
    chosen : column name
        1/0, booleans or yes/no. A blank is "no" in a column that marks only the choices.
    user : column name, optional
        Who chose. It stays one column; every feature becomes `<name>_a` and `<name>_b`.
    option : column name, optional
        A label of the option, which is dropped. To give each named option a constant, leave its
        name among the features.
    available : column name or False, optional
        Rows with 0 or no were not offered. A column of flags with a name such as `avail` is taken
        by default, with a warning; False keeps it as a feature.
    rank : column name, optional
        In place of `chosen`: 1 is the best, and a blank is below every ranked option.
    relevance : column name, optional
        In place of `chosen`: more is better. A blank is 0 in a column of positive grades.
    worst : column name, optional
        Marks the worst option of a best-worst task, whose best is `chosen`.
    weight : column name, optional
        The query's weight. It stays one column, for `sample_weight=X.pop(weight)`.
    max_pairs : int
        A log that would give more pairs is refused before they are made.

    Returns
    -------
    X : DataFrame
        One row per pair, indexed and sorted by query. Shuffling the log does not change it.
    y : array of shape (n_pairs,)
        1 where a was preferred and -1 where b was, each in half of the rows.

    Examples
    --------
    >>> log = pd.DataFrame({"query": [7, 7, 7], "chosen": [0, 1, 0], "time": [30, 20, 45]})
    >>> X, y = pairs_from_choices(log)
    >>> X.assign(y=y)  # doctest: +NORMALIZE_WHITESPACE
           time_a  time_b  y
    query
    7          20      30  1
    7          45      20 -1
    """
    answers: dict[str, Any] = {"rank": rank, "relevance": relevance, "worst": worst}
    slates = read_slates(
        log, query, chosen, user, option, available=available, weight=weight, **answers
    )
    X, y, rows = pair_slates(slates, max_pairs=max_pairs)
    if slates.weights is not None:
        X[slates.roles["weight"]] = slates.weights[rows]
    return X, y


def pair_slates(
    slates: Slates, features: Sequence[Hashable] | None = None, max_pairs: int = MAX_PAIRS
) -> tuple[pd.DataFrame, NDArray[np.int64], Ints]:
    """Return the pairs of `features` (default: all), their signs, and each winner's row."""
    log, roles, queries = slates.rows, slates.roles, slates.queries
    features = slates.features if features is None else features
    if not features:
        raise ValueError("The log has no feature columns, so nothing tells its options apart.")
    below, above = count_below(queries, slates.gains), count_below(queries, -slates.gains)
    is_best = (above == 0) & (below > 0)
    n_best = np.bincount(queries, is_best)
    if (n_best > 1).mean() > 0.5:
        _refuse_restarting_ids(log[slates.features], queries, is_best, roles["query"])
    n_pairs = np.bincount(queries, below).astype(np.int64)
    _check_pair_count(n_pairs, max_pairs, roles["query"], roles[slates.answer])

    tiebreakers = [roles["option"], *features] if "option" in roles else [*features]
    order = _canonical_order(log[tiebreakers], combine_codes(queries, above))
    winner, loser = (order[rows] for rows in _pair_positions(queries[order], below[order]))
    # Sides follow the Thue-Morse sequence: it is balanced and aperiodic, so every fold gets both.
    a_won = np.bitwise_count(np.arange(len(winner))) % 2 == 0
    sides = {"_a": np.where(a_won, winner, loser), "_b": np.where(a_won, loser, winner)}

    index, user = pd.Index(log[roles["query"]].take(winner)), roles.get("user")
    columns = {} if user is None else {user: log[user].take(winner).set_axis(index)}
    # All of a's columns come before b's, which is how an array without names is read.
    for suffix, rows in sides.items():
        for name in features:
            columns[f"{name}{suffix}"] = log[name].take(rows).set_axis(index)
    X = pd.DataFrame(columns, copy=False)
    X.attrs = {"queries": _count_queries(slates, n_best)}
    return X, np.where(a_won, 1, -1), winner


def _refuse_restarting_ids(
    features: pd.DataFrame, queries: Ints, is_chosen: Mask, query: Hashable
) -> None:
    """Refuse queries that some other column cuts into ordinary ones, with one choice each."""
    for name, column in features.items():
        parts = combine_codes(queries, ordered_codes(column))
        ordinary = (np.bincount(parts, is_chosen) == 1) & (np.bincount(parts) > 1)
        if ordinary.sum() >= _MIN_QUERIES and ordinary.mean() >= 0.9:
            raise ValueError(
                f"The ids in {query!r} restart for each {name!r}, so they join options that were "
                f"never offered together. Name {name!r} as the user, or make the ids unique."
            )


def _check_pair_count(pairs: Ints, max_pairs: int, query: Hashable, answer: Hashable) -> None:
    if pairs.sum() == 0:
        raise ValueError(
            f"No query has both a preferred option and another one. Check the columns {query!r} "
            f"and {answer!r}."
        )
    if pairs.sum() > max_pairs:
        raise InputError(
            f"The log would give {pairs.sum():,} pairs ({pairs.max():,} from one query), and the "
            f"limit is {max_pairs:,}. Check that {query!r} names the query, or raise ",
            Setting("max_pairs"),
            ".",
        )


def _canonical_order(tiebreakers: pd.DataFrame, keys: Ints) -> Ints:
    """Sort the rows by `keys`, and then by as many columns as it takes to break the ties."""
    for _, column in tiebreakers.items():
        if np.bincount(keys).max() == 1:
            break
        keys = combine_codes(keys, ordered_codes(column))
    return np.argsort(keys, kind="stable")


def _pair_positions(queries: Ints, below: Ints) -> tuple[Ints, Ints]:
    """Return the rows of each winner and loser, where each query lists its options best first.

    An option's losers are then the last `below` rows of its query.
    """
    winner = np.repeat(np.arange(len(below)), below)
    query_ends = np.cumsum(np.bincount(queries))[queries]
    return winner, np.arange(len(winner)) + (query_ends - np.cumsum(below))[winner]


def _count_queries(slates: Slates, n_best: np.ndarray) -> dict[str, int]:
    if slates.answer == "chosen" and "worst" not in slates.roles:
        answered, several = np.bincount(slates.queries, slates.gains) > 0, n_best > 1
        unanswered = "had no choice"
    else:
        answered = several = np.zeros(len(n_best), dtype=bool)
        unanswered = "had no option above another"
    kinds = {
        "no_choice": (n_best == 0) & ~answered,
        "no_alternative": (n_best == 0) & answered,
        "several_choices": several,
    }
    rules = {
        "no_choice": f"{unanswered} and gave no pairs",
        "no_alternative": "had nothing but chosen options and gave no pairs",
        "several_choices": "had several choices, each paired with every option passed over",
    }
    notes = [
        f"{which.sum():,} {rules[kind]} ({_name_queries(slates, which)})"
        for kind, which in kinds.items()
        if which.any()
    ]
    if notes:
        warnings.warn(f"Of {len(n_best):,} queries, {'; '.join(notes)}.", stacklevel=4)
    return {"total": len(n_best)} | {kind: int(which.sum()) for kind, which in kinds.items()}


def _name_queries(slates: Slates, which: Mask) -> str:
    ids = slates.rows[slates.roles["query"]][which[slates.queries]].unique()
    more = " and others" * (len(ids) > _QUERIES_NAMED)
    return f"query {', '.join(map(id_text, ids[:_QUERIES_NAMED]))}{more}"
