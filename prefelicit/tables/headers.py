"""Matching a name to a header, whatever its letter case and spacing."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

import pandas as pd

from prefelicit.tables.errors import InputError, MissingColumnError, Part, Setting
from prefelicit.tables.ids import label_key
from prefelicit.tables.wording import first_few

MAX_NAMES_SHOWN = 20


def header_key(name: object) -> str:
    """Return what two spellings of one header have in common.

    >>> header_key(" Travel  TIME ") == header_key("travel_time")
    True
    """
    return label_key(str(name).replace("_", " "))


def find_header(headers: Collection[Any], name: Hashable) -> Any:
    """Return the header that `name` means, or None. An exact match comes first."""
    if not isinstance(name, Hashable):
        raise InputError(f"Give the name of one column, not a {type(name).__name__}.")
    if name in headers:
        return name
    key = header_key(name)
    matches = [header for header in _as_set(headers) if header_key(header) == key]
    if len(matches) > 1:
        raise InputError(
            f"{name!r} could mean the column {matches[0]!r} or {matches[1]!r}. Rename one of them.",
            column=name,
        )
    return matches[0] if matches else None


def match_headers(headers: Collection[Any], names: Iterable[Hashable]) -> dict[Any, Any]:
    """Return the header of each name that has one. No header serves two names."""
    headers, wanted = _as_set(headers), dict.fromkeys(names)
    found = {name: name for name in wanted if name in headers}
    if len(found) < len(wanted):
        spare = [header for header in headers if header not in wanted]
        for name in wanted:
            if name not in found and (header := find_header(spare, name)) is not None:
                found[name] = header
                spare.remove(header)
    return found


def require_header(
    headers: Collection[Any], name: Hashable, source: str | Setting | None = None
) -> Any:
    """Return the header that `name` means. `source` says who asked for it, for the error."""
    if (header := find_header(headers, name)) is None:
        raise missing_columns(headers, [name], source)
    return header


def missing_columns(
    headers: Iterable[Any], names: Sequence[Hashable], source: str | Setting | None = None
) -> MissingColumnError:
    asked: list[Part] = [" (", source, ")"] if source else []
    return MissingColumnError(
        f"There is no column {' or '.join(map(repr, names))}",
        *asked,
        f". The columns are: {first_few(headers, MAX_NAMES_SHOWN)}.",
        column=names[0],
    )


def find_column(table: pd.DataFrame, name: str, flag: str | Setting | None = None) -> str:
    """Return the header of `table` that `name` means, or raise an error that lists the headers.

    The error quotes `flag` as the place where the name was given.

    >>> find_column(pd.DataFrame(columns=["User", "Time"]), "user")
    'User'
    """
    return require_header(table.columns, name, flag)


def match_columns(table: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Return `table` with each header that means one of `names` spelled as in `names`.

    Names that match no header are passed over, so this suits optional columns.

    >>> list(match_columns(pd.DataFrame(columns=["TIME", "Note"]), ["time", "cost"]))
    ['time', 'Note']
    """
    found = match_headers(table.columns, names)
    respelled = {header: name for name, header in found.items() if header != name}
    return table.rename(columns=respelled) if respelled else table


def take_columns(table: pd.DataFrame, names: Sequence[str]) -> list[pd.Series]:
    """Return the columns that `names` mean, or raise an error that names the missing ones."""
    found = match_headers(table.columns, names)
    if missing := [name for name in dict.fromkeys(names) if name not in found]:
        raise missing_columns(table.columns, missing)
    return [table[found[name]] for name in names]


def _as_set(headers: Collection[Any]) -> dict[Any, None]:
    """Return an ordered set. A pandas Index of Arrow strings is slow to loop over."""
    return dict.fromkeys(headers.tolist() if isinstance(headers, pd.Index) else headers)
