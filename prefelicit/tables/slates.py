"""A log with one row per option: which options were offered together, and how each fared."""

import warnings
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Ints, Mask
from prefelicit.tables.errors import InputError, Part, Setting, Tell, join_parts
from prefelicit.tables.frames import as_pandas, refuse_repeated_headers
from prefelicit.tables.headers import header_key
from prefelicit.tables.merged_cells import fill_users, find_merged
from prefelicit.tables.queries import combine_codes, ordered_codes
from prefelicit.tables.roles import find_roles
from prefelicit.tables.unusable import leave_out
from prefelicit.tables.values import (
    holds_flags,
    read_flags,
    read_numbers,
    read_row_weights,
    refuse_rows,
    require_constant,
)
from prefelicit.tables.vocabulary import is_availability_header

ANSWER_ROLES = ("rank", "relevance", "chosen")


@dataclass(frozen=True)
class Slates:
    """The n options that were offered. A slate is the options of one query.

    Attributes
    ----------
    rows : the log's rows, without those that were not available.
    roles : the header of each role.
    queries : (n,) the queries, numbered from 0 in sorted order.
    gains : (n,) within a query, more is better and equal gains are not compared. A choice gives
        1 and 0, a best-worst task 2, 1 and 0, and a ranking the number of options below.
    weights : (n,) equal within a query.
    n_unavailable : how many rows were left out.
    """

    rows: pd.DataFrame
    roles: dict[str, Any]
    queries: Ints
    gains: Floats
    weights: Floats | None
    n_unavailable: int

    @property
    def features(self) -> list[Any]:
        return [name for name in self.rows.columns if name not in self.roles.values()]

    @property
    def answer(self) -> str:
        """The role of the column that holds the answers."""
        return next(role for role in ANSWER_ROLES if role in self.roles)


def warn(*message: Part) -> None:
    """Tell a Python caller of the rows that were left out."""
    warnings.warn(join_parts(message), stacklevel=2)


def read_slates(
    log: Any,
    query: Hashable = "query",
    chosen: Hashable = "chosen",
    user: Hashable = None,
    option: Hashable = None,
    *,
    available: Hashable | Literal[False] = None,
    rank: Hashable = None,
    relevance: Hashable = None,
    worst: Hashable = None,
    weight: Hashable = None,
    tell: Tell = warn,
) -> Slates:
    """Read a log's queries and answers. The arguments are those of `pairs_from_choices`."""
    log = as_pandas(log)
    if not isinstance(log, pd.DataFrame):
        raise ValueError(f"The log must be a DataFrame, not {type(log).__name__}.")
    refuse_repeated_headers(log)
    named = {"query": query, "chosen": chosen, "user": user, "option": option, "rank": rank}
    named |= {"relevance": relevance, "worst": worst, "weight": weight}
    roles = _find_columns(log, named | {"available": None if available is False else available})
    if len(log) == 0:
        raise ValueError("The log is empty: it has no rows.")
    spare = [header for header in log.columns if header not in roles.values()]
    if available is None and (found := find_availability(log, spare)) is not None:
        roles["available"] = found
        advice = Setting("available", False)
        warnings.warn(f"{found!r} is read as availability; {advice} keeps it.", stacklevel=3)

    log = leave_out(log, {f"a blank {roles['query']!r}": log[roles["query"]].isna()}, tell)
    if "user" in roles:
        written, log = log[roles["user"]], _with_users(log, roles["query"], roles["user"])
        features = [name for name in spare if name not in roles.values()]
        if gappy := [name for name in features if log[name].hasnans]:
            queries = _number_queries(log, roles["query"], roles["user"])
            log = log.copy(deep=False)
            for name, column in find_merged(log[gappy], queries, written).items():
                log[name] = column
    rows = _offered(log, roles) if "available" in roles else log
    queries = _number_queries(rows, roles["query"], roles.get("user"))
    n_unavailable, gains = len(log) - len(rows), _read_gains(rows, roles, queries)
    if (blank := np.isnan(gains)).any():
        rows = leave_out(rows, {"no answer, in a query that was answered": blank}, tell)
        gains, queries = gains[~blank], ordered_codes(queries[~blank])
    weights = None
    if "weight" in roles:
        weights = read_row_weights(rows[roles["weight"]])
        require_constant(rows[roles["weight"]], weights, queries)
    return Slates(rows, roles, queries, gains, weights, n_unavailable)


def find_availability(table: pd.DataFrame, headers: Iterable[Any]) -> Any:
    """Return the one of `headers` that says, under a usual name, what was offered; or None."""
    found = [h for h in headers if is_availability_header(str(h)) and holds_flags(table[h])]
    if len(found) > 1:
        raise InputError(
            f"Both {found[0]!r} and {found[1]!r} seem to say what was offered. Name one with ",
            Setting("available"),
            ".",
        )
    return found[0] if found else None


def read_availability(column: pd.Series) -> Mask:
    offered, blank = read_flags(column)
    refuse_rows(column, blank, "is blank", "Say whether that option was offered.")
    return offered


def count_below(queries: Ints, gains: Floats) -> Ints:
    """Count, for each option, those of its query that have a lower gain.

    >>> count_below(np.array([0, 0, 0, 1]), np.array([5.0, 2.0, 2.0, 9.0]))
    array([2, 0, 0, 0])
    """
    tiers = combine_codes(queries, ordered_codes(gains))
    tied, offered = np.bincount(tiers), np.bincount(queries)
    return (np.cumsum(tied) - tied)[tiers] - (np.cumsum(offered) - offered)[queries]


def _find_columns(log: pd.DataFrame, named: dict[str, Hashable]) -> dict[str, Any]:
    kinds = [role for role in ("rank", "relevance", "worst") if named[role] is not None]
    graded = bool({"rank", "relevance"} & {*kinds})
    if graded and header_key(named["chosen"] or "chosen") != "chosen":
        kinds.append("chosen")
    if len(kinds) > 1:
        raise InputError("Give ", Setting(kinds[0]), " or ", Setting(kinds[1]), ", not both.")
    for role in ("query",) if graded else ("query", "chosen"):
        if named[role] is None:
            raise InputError(f"A log needs its {role} column. Name it with ", Setting(role), ".")
    # Beside a ranking, a column called "chosen" is not read. As a feature it would leak the answer.
    return find_roles(log.columns, named | ({"chosen": None} if graded else {}), ["chosen"])


def _offered(log: pd.DataFrame, roles: dict[str, Any]) -> pd.DataFrame:
    offered = read_availability(column := log[roles["available"]])
    if not offered.any():
        raise InputError(f"The column {column.name!r} marks no option as available.")
    absent = log[~offered]
    for role in ("chosen", "worst", "rank", "relevance"):
        if role in roles:
            answers = absent[roles[role]]
            picked = read_flags(answers)[0] if role in ("chosen", "worst") else None
            refuse_rows(
                answers,
                read_numbers(answers) > 0 if picked is None else picked,
                "has an answer for an option that was not available,",
                f"Mend it or {column.name!r}. If that column is a feature, rename it.",
            )
    return log[offered]


def _with_users(log: pd.DataFrame, query: Hashable, user: Hashable) -> pd.DataFrame:
    if not log[user].hasnans:
        return log
    log = log.copy(deep=False)
    log[user] = fill_users(log[user], ordered_codes(log[query]))
    return log


def _number_queries(log: pd.DataFrame, query: Hashable, user: Hashable | None) -> Ints:
    queries = ordered_codes(log[query])
    return queries if user is None else combine_codes(queries, ordered_codes(log[user]))


def _read_gains(rows: pd.DataFrame, roles: dict[str, Any], queries: Ints) -> Floats:
    """Return NaN for a blank whose meaning is unknown."""
    if "rank" in roles:
        ranks = read_numbers(column := rows[roles["rank"]])
        advice = "The best rank is 1, and an option that was not ranked is left blank."
        refuse_rows(column, ranks < 1, "is below 1", advice)
        return count_below(queries, np.where(np.isnan(ranks), -np.inf, -ranks)).astype(float)
    if "relevance" in roles:
        grades = read_numbers(rows[roles["relevance"]])
        unknown = _among_answers(np.isnan(grades), queries) & (grades <= 0).any()
        return np.where(unknown, np.nan, np.nan_to_num(grades))
    best = _read_picks(rows[roles["chosen"]], queries)
    if "worst" not in roles:
        return best
    worst = _read_picks(column := rows[roles["worst"]], queries)
    refuse_rows(column, best + worst == 2, "marks the best option", "No option can be both.")
    return 1 + best - worst


def _read_picks(column: pd.Series, queries: Ints) -> Floats:
    """Return 1 and 0. A blank is 0 in a column that marks only the picks, and otherwise unknown."""
    picked, blank = read_flags(column)
    if (picked | blank).all() or not blank.any():
        return picked.astype(float)
    return np.where(_among_answers(blank, queries), np.nan, picked)


def _among_answers(blank: Mask, queries: Ints) -> Mask:
    """Return the blanks, but for those of a query that went wholly unanswered."""
    return blank & (np.bincount(queries, ~blank) > 0)[queries]
