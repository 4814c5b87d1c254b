"""From a log of options offered and chosen to one row per comparison."""

import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prefelicit.core.arrays import Ints, Mask
from prefelicit.tables.errors import InputError, Row, Setting
from prefelicit.tables.frames import as_pandas, refuse_repeated_headers
from prefelicit.tables.ids import encode_ids
from prefelicit.tables.queries import combine_codes, ordered_codes
from prefelicit.tables.roles import find_roles

MAX_PAIRS = 20_000_000

_YES = {"1", "1.0", "true", "t", "yes", "y", "x", "chosen"}
_NO = {"0", "0.0", "false", "f", "no", "n", "not chosen"}
# With fewer groups than this, each may hold exactly one choice by coincidence.
_MIN_QUERIES = 6


def pairs_from_choices(
    log: Any,
    query: Hashable = "query",
    chosen: Hashable = "chosen",
    user: Hashable | None = None,
    option: Hashable | None = None,
    *,
    max_pairs: int = MAX_PAIRS,
) -> tuple[pd.DataFrame, NDArray[np.int64]]:
    """Pair each chosen option with each option of its query that was passed over.

    Two chosen options are not compared, and a query with nothing chosen or nothing passed over
    gives no pair. Such queries are counted in `X.attrs["queries"]` and in a warning.

    Parameters
    ----------
    log : DataFrame
        One row per offered option, in any order.
    query : column name
        Rows that share it, and the user, were offered together. So ids may restart for each user.
    chosen : column name
        1/0, booleans or yes/no. A blank is "no" in a column that marks only the choices.
    user : column name, optional
        Who chose. It stays one column; every other column becomes `<name>_a` and `<name>_b`.
    option : column name, optional
        A label of the option, which is dropped.
    max_pairs : int
        A log that would give more pairs is refused before they are made.

    Returns
    -------
    X : DataFrame
        One row per pair, indexed and sorted by query. Shuffling the log does not change it.
    y : array of shape (n_pairs,)
        1 where a was chosen and -1 where b was, each in half of the rows.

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
    log = as_pandas(log)
    roles, features = _find_columns(log, query=query, chosen=chosen, user=user, option=option)
    query, chosen, user, option = map(roles.get, ("query", "chosen", "user", "option"))
    queries = _number_queries(log, query, user)
    is_chosen = _read_chosen(log[chosen], queries)
    offered = np.bincount(queries)
    winners = np.bincount(queries[is_chosen], minlength=len(offered))
    losers = offered - winners
    if (winners > 1).mean() > 0.5:
        _refuse_restarting_ids(log[features], queries, is_chosen, query)
    _check_pair_count(winners * losers, max_pairs, query, chosen)

    tiebreakers = features if option is None else [option, *features]
    order = _canonical_order(log[tiebreakers], 2 * queries + ~is_chosen)
    winner, loser = (order[rows] for rows in _pair_positions(winners, losers))
    # Sides follow the Thue-Morse sequence: it is balanced and aperiodic, so every fold gets both.
    a_won = np.bitwise_count(np.arange(len(winner))) % 2 == 0
    sides = {"_a": np.where(a_won, winner, loser), "_b": np.where(a_won, loser, winner)}

    index = pd.Index(log[query].take(winner))
    columns = {} if user is None else {user: log[user].take(winner).set_axis(index)}
    for name in features:
        for suffix, rows in sides.items():
            columns[f"{name}{suffix}"] = log[name].take(rows).set_axis(index)
    X = pd.DataFrame(columns, copy=False)
    X.attrs = {"queries": _count_queries(winners, losers)}
    return X, np.where(a_won, 1, -1)


def _find_columns(log: Any, **named: Hashable) -> tuple[dict[str, Hashable], list[Hashable]]:
    """Return the header of each role, and the features."""
    if not isinstance(log, pd.DataFrame):
        raise ValueError(f"The log must be a DataFrame, not {type(log).__name__}.")
    refuse_repeated_headers(log)
    for role in ("query", "chosen"):
        if named[role] is None:
            raise InputError(f"A log needs its {role} column. Name it with ", Setting(role), ".")
    roles = find_roles(log.columns, named)
    if len(log) == 0:
        raise ValueError("The log is empty: it has no rows.")
    features = [name for name in log.columns if name not in roles.values()]
    if not features:
        raise ValueError("The log has no feature columns, so nothing tells its options apart.")
    return roles, features


def _number_queries(log: pd.DataFrame, query: Hashable, user: Hashable | None) -> Ints:
    queries = ordered_codes(log[query])
    _refuse_rows(log[query], queries < 0, "is blank", "Every option needs its query.")
    if user is None:
        return queries
    users = ordered_codes(log[user])
    has_user = np.bincount(queries, users >= 0) > 0
    advice = "Other rows of that query name a user; fill it in on every row."
    _refuse_rows(log[user], (users < 0) & has_user[queries], "is blank", advice)
    return combine_codes(queries, users)


def _read_chosen(column: pd.Series, queries: Ints) -> Mask:
    codes, spellings = encode_ids(column)
    # A gap has the code -1, which picks the blank at the end.
    words = [*(spelling.strip().lower() for spelling in spellings), ""]
    yes, no, blank = (
        np.array([word in meaning for word in words])[codes] for meaning in (_YES, _NO, {""})
    )
    unread = ~(yes | no | blank)
    found = f"holds {spellings[codes[np.argmax(unread)]]!r}" if unread.any() else ""
    _refuse_rows(column, unread, found, "Mark each option with 1/0, true/false or yes/no.")
    if no.any():
        answered = np.bincount(queries, ~blank) > 0
        advice = "Say whether that option was chosen, or remove its row."
        _refuse_rows(column, blank & answered[queries], "is blank", advice)
    return yes


def _refuse_rows(column: pd.Series, faulty: Mask, fault: str, advice: str) -> None:
    if faulty.any():
        name, row = column.name, Row(column.index[np.argmax(faulty)])
        raise InputError(f"The column {name!r} {fault} in ", row, f". {advice}", column=name)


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


def _check_pair_count(pairs: Ints, max_pairs: int, query: Hashable, chosen: Hashable) -> None:
    if pairs.sum() == 0:
        raise ValueError(
            f"No query has both a chosen option and another one. Check the columns {query!r} "
            f"and {chosen!r}."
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


def _pair_positions(winners: Ints, losers: Ints) -> tuple[Ints, Ints]:
    """Return the rows of each winner and loser, where each query lists its winners first."""
    offered, pairs = winners + losers, winners * losers
    query = np.repeat(np.arange(len(pairs)), pairs)
    first_row = (np.cumsum(offered) - offered)[query]
    within_query = np.arange(len(query)) - (np.cumsum(pairs) - pairs)[query]
    winner, loser = np.divmod(within_query, losers[query])
    return first_row + winner, first_row + winners[query] + loser


def _count_queries(winners: Ints, losers: Ints) -> dict[str, int]:
    counts = {
        "total": len(winners),
        "no_choice": int((winners == 0).sum()),
        "no_alternative": int(((winners > 0) & (losers == 0)).sum()),
        "several_choices": int(((winners > 1) & (losers > 0)).sum()),
    }
    rules = {
        "no_choice": "had no choice and gave no pairs",
        "no_alternative": "had nothing but chosen options and gave no pairs",
        "several_choices": "had several choices, each paired with every option passed over",
    }
    if notes := [f"{counts[kind]:,} {rule}" for kind, rule in rules.items() if counts[kind]]:
        warnings.warn(f"Of {len(winners):,} queries, {'; '.join(notes)}.", stacklevel=3)
    return counts
