"""Rows that cannot be used: a few are left out and counted, and many are an error."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from prefelicit.core.arrays import Mask
from prefelicit.tables.errors import InputError, Part, Row, Tell, listed

MAX_SHARE = 0.1
_FEW_ROWS = 3  # a short table may lose this many, if most of it remains
_ROWS_NAMED = 3


def leave_out(
    table: pd.DataFrame,
    faults: Mapping[str, ArrayLike],
    tell: Tell,
    *,
    expected: Collection[str] = (),
    max_share: float = MAX_SHARE,
    remedy: Sequence[Part] = ("Complete those rows or delete them.",),
) -> pd.DataFrame:
    """Return the usable rows, and tell of the others by their labels in the index.

    Parameters
    ----------
    faults : where each fault occurs, under words that can follow "3 rows with". A row counts under
        its first fault.
    expected : the faults that the layout provides for, such as a skipped question. They may be
        any share of the table.
    max_share : above this share the other faults point to a wrong column or a damaged file, and
        raise an error that ends with `remedy`.

    >>> games = pd.DataFrame({"result": ["H", None, "A"]}, index=[2, 3, 4])
    >>> kept = leave_out(games, {"no result": games["result"].isna()}, lambda *p: print(*p, sep=""))
    Left out 1 of 3 rows: 1 with no result (row 3).
    """
    usable = np.ones(len(table), dtype=bool)
    found: dict[str, Mask] = {}
    for fault, where in faults.items():
        if (rows := usable & np.asarray(where, dtype=bool)).any():
            found[fault] = rows
            usable &= ~rows
    if not found:
        return table
    n_usable = int(usable.sum())
    counted = {
        fault: rows for fault, rows in found.items() if fault not in expected or not n_usable
    }
    n_faulty = sum(int(rows.sum()) for rows in counted.values())
    n_rows = n_usable + n_faulty
    is_few = n_faulty / n_rows <= max_share or (n_faulty <= _FEW_ROWS and n_faulty < n_usable)
    if not (is_few and n_usable):
        raise InputError(
            f"{n_faulty:,} of {n_rows:,} rows cannot be used, which is too many to leave out: ",
            *_describe(counted, table.index),
            ". ",
            *remedy,
        )
    count = f"Left out {len(table) - n_usable:,} of {len(table):,} rows: "
    tell(count, *_describe(found, table.index), ".")
    return table[usable]


def _describe(faults: Mapping[str, Mask], labels: pd.Index) -> list[Part]:
    parts: list[Part] = []
    for fault, rows in faults.items():
        named: list[Part] = [Row(label) for label in labels[rows][:_ROWS_NAMED]]
        named += ["others"] * bool(rows.sum() > _ROWS_NAMED)
        parts += ["; ", f"{rows.sum():,} with {fault} (", *listed(named, "and"), ")"]
    return parts[1:]
