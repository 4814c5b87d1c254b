"""Matching a name to a header, whatever its letter case and spacing."""

import unicodedata
from collections.abc import Iterable

import pandas as pd

from prefelicit.tables.wording import first_few

MAX_NAMES_SHOWN = 20


def header_key(name: object) -> str:
    """Return what two spellings of one header have in common.

    >>> header_key(" Travel  TIME ") == header_key("travel_time")
    True
    """
    words = unicodedata.normalize("NFC", str(name)).casefold().replace("_", " ").split()
    return " ".join(words)


def find_column(table: pd.DataFrame, name: str, flag: str | None = None) -> str:
    """Return the header of `table` that `name` means, or raise an error that lists the headers.

    >>> find_column(pd.DataFrame(columns=["User", "Time"]), "user", "--user")
    'User'
    """
    header = _header_for(table, name)
    if header is None:
        shown = first_few(table.columns, MAX_NAMES_SHOWN)
        asked = f"{name!r} ({flag})" if flag else repr(name)
        raise ValueError(f"There is no column {asked}. The columns are: {shown}.")
    return header


def match_columns(table: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Return `table` with each header that means one of `names` spelled as in `names`.

    Names that match no header are passed over, so this suits optional columns.

    >>> list(match_columns(pd.DataFrame(columns=["TIME", "Note"]), ["time", "cost"]))
    ['time', 'Note']
    """
    wanted = list(names)
    absent = [name for name in wanted if name not in table.columns]
    spare = table.iloc[:0].drop(columns=wanted, errors="ignore")
    headers = {_header_for(spare, name): name for name in absent}
    return table.rename(columns=headers) if any(headers) else table


def _header_for(table: pd.DataFrame, name: str) -> str | None:
    if name in table.columns:
        return name
    key = header_key(name)
    matches = [header for header in table.columns if header_key(header) == key]
    if len(matches) > 1:
        raise ValueError(
            f"{name!r} could mean the column {matches[0]!r} or {matches[1]!r}. Rename one of them."
        )
    return matches[0] if matches else None
