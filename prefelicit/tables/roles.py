"""Giving columns their roles: the one resolver behind Python, the commands and the served model.

A role is what a column is for: "user", "query", "chosen", "outcome", "expert" and so on. It has the
name of the argument, and of the flag, that names its column.
"""

from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any

import pandas as pd

from prefelicit.tables.errors import InputError, Setting
from prefelicit.tables.headers import find_header, header_key, match_headers, require_header
from prefelicit.tables.vocabulary import ITEM_PAIRS, USUAL_HEADERS


def find_roles(
    headers: Collection[Any], named: Mapping[str, Hashable], optional: Iterable[str] = ()
) -> dict[str, Any]:
    """Return the header of each role. No column may have two.

    Parameters
    ----------
    named : the column that the user named for each role, or None. A named column must exist.
    optional : the roles that, if not named, take a column of their own name where there is one.

    >>> find_roles(["Who", "Query", "time"], {"user": "who", "option": None}, optional=["query"])
    {'user': 'Who', 'query': 'Query'}
    """
    roles = {
        role: require_header(headers, name, Setting(role))
        for role, name in named.items()
        if name is not None
    }
    spare = [header for header in headers if header not in roles.values()]
    roles |= match_headers(spare, [role for role in optional if role not in roles])
    owners: dict[Hashable, str] = {}
    for role, header in roles.items():
        if (first := owners.setdefault(header, role)) != role:
            both = Setting(first), " and ", Setting(role)
            raise InputError(f"The column {header!r} cannot be both ", *both, ".", column=header)
    return roles


def suggested_columns(headers: Iterable[Any], role: str) -> list[Any]:
    """Return the headers that suggest a role, likeliest first.

    >>> suggested_columns(["ID", "time", "User"], "user")
    ['User', 'ID']
    """
    keys = [(header_key(header), header) for header in headers]
    usual = USUAL_HEADERS.get(role, (role,))
    return [header for name in usual for key, header in keys if key == name]


def suggested_items(
    headers: Collection[Any], usual: Iterable[tuple[str, str]] = ITEM_PAIRS
) -> list[tuple[Any, Any]]:
    """Return the pairs of headers, such as left and right, that suggest two compared items."""
    pairs = [(find_header(headers, a), find_header(headers, b)) for a, b in usual]
    return [pair for pair in pairs if None not in pair]


def find_ids(table: pd.DataFrame, *names: Hashable) -> pd.Series | None:
    """Return the column, or else the level of the index, that the first possible name means."""
    for name in names:
        if (header := find_header(table.columns, name)) is not None:
            return table[header]
    levels = [level for level in table.index.names if level is not None]
    if names and (level := find_header(levels, names[0])) is not None:
        return table.index.get_level_values(level).to_series(index=table.index)
    return None
