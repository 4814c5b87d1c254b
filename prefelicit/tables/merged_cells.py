"""What holds for a whole query but is written in one of its rows, as merged cells leave it."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Ints, Mask
from prefelicit.core.groups import run_numbers
from prefelicit.tables.codes import factorize_known
from prefelicit.tables.errors import InputError, Row
from prefelicit.tables.headers import match_headers
from prefelicit.tables.ids import read_ids
from prefelicit.tables.queries import combine_codes, read_queries
from prefelicit.tables.roles import find_ids


def fill_queries(
    options: pd.DataFrame, query: str | None, user: Hashable, context: Sequence[str]
) -> pd.DataFrame:
    """Return `options` with each query's user and context on all of its rows.

    Without `query`, the rows are one query if only the first names a user, or none does.

    >>> options = pd.DataFrame({"query": [1, 1, 2], "user": ["ann", None, None]})
    >>> fill_queries(options, "query", "user", [])["user"].isna().tolist()
    [False, False, True]
    """
    users = None if user is None else find_ids(options, user)
    columns = [options[header] for header in match_headers(options.columns, context).values()]
    gappy = [column for column in columns if _partly_blank(column)]
    if not gappy and (users is None or not _partly_blank(users)):
        return options
    queries = np.zeros(len(options), dtype=int) if query is None else read_queries(options, query)
    filled = {}
    if users is not None:
        if query is not None or _blank(users)[1:].all():
            filled[users.name] = users = fill_users(users, queries)
        queries = combine_codes(queries, read_ids(users)[0])
    filled |= {column.name: _fill_context(column, queries) for column in gappy}
    return options.assign(**{str(name): column for name, column in filled.items()})


def fill_users(users: pd.Series, queries: Ints) -> pd.Series:
    """Give each blank the user of its query. `queries` numbers ids that may restart for each user.

    Blanks stay in a query that names nobody, or that lies apart from others with the same id.
    """
    codes = read_ids(users)[0]
    blank = codes < 0
    n_named, n_blank = np.bincount(queries, ~blank), np.bincount(queries, blank)
    n_users = _count_values(codes, queries)
    # One row is no query of its own. But several that name a user, beside several blanks, may be
    # that user's query and a stranger's with the same id.
    is_one_query = ((n_users == 1) & (np.minimum(n_named, n_blank) == 1))[queries]
    runs = run_numbers(queries)
    lacking = blank & (is_one_query | (np.bincount(runs, ~blank) > 0)[runs])
    if not lacking.any():
        return users
    above = _known_rows(blank, runs).ffill().to_numpy()
    is_headed = (n_named == n_users)[queries] & ~np.isnan(above)
    if (unclear := lacking & ~is_one_query & ~is_headed).any():
        raise InputError(
            f"The column {users.name!r} is blank in ",
            Row(users.index[unclear.argmax()]),
            ", though other rows of that query name a user. Fill it in, or give the rows without "
            "a user a query of their own.",
            column=users.name,
        )
    first = _known_rows(blank, queries).transform("first").to_numpy()
    return _copy_rows(users, lacking, np.where(np.isnan(above), first, above))


def find_merged(table: pd.DataFrame, queries: Ints, users: pd.Series) -> dict[Any, pd.Series]:
    """Return, filled in, the columns of a log that describe a query in only one of its rows.

    A feature that only one option has looks the same. So the column must be blank just where
    `users` is, or else never change for a user who has several queries.
    """
    people, filled = read_ids(users)[0], {}
    for name, column in table.items():
        if not column.hasnans or (np.bincount(queries, column.notna()) != 1).any():
            continue
        known = column.notna().to_numpy()
        by_user = column[known].groupby(people[known])
        is_personal = by_user.nunique().max() == 1 and by_user.size().mean() >= 2
        if column.nunique() > 1 and (is_personal or (known == (people >= 0)).all()):
            filled[name] = _fill_context(column, queries)
    return filled


def _fill_context(column: pd.Series, queries: Ints) -> pd.Series:
    blank = _blank(column)
    is_constant = _count_values(np.where(blank, -1, pd.factorize(column)[0]), queries) == 1
    first = _known_rows(blank, queries).transform("first").to_numpy()
    return _copy_rows(column, blank & is_constant[queries], first)


def _known_rows(blank: Mask, queries: Ints) -> "pd.api.typing.SeriesGroupBy":
    """Return the positions of the cells that are not blank, with NaN for the others, by query."""
    return pd.Series(np.where(blank, np.nan, np.arange(len(blank)))).groupby(queries)


def _count_values(codes: Ints, queries: Ints) -> Ints:
    """Count each query's distinct codes, other than -1."""
    first_rows = np.unique(combine_codes(queries, codes), return_index=True)[1]
    return np.bincount(queries[first_rows], codes[first_rows] >= 0).astype(int)


def _copy_rows(column: pd.Series, targets: Mask, sources: np.ndarray) -> pd.Series:
    rows = np.where(targets, sources, np.arange(len(column))).astype(int)
    return column.take(rows).set_axis(column.index)


def _blank(column: pd.Series) -> Mask:
    if column.dtype.kind != "O":
        return pd.isna(column.array)
    codes, values = factorize_known(column)
    return np.array([*(not str(value).strip() for value in values), True])[codes]


def _partly_blank(column: pd.Series) -> bool:
    blank = _blank(column)
    return bool(blank.any() and not blank.all())
