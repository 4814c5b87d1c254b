"""Splitting a study's rows into parts, such as scenes, that each get a scale of their own."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Ints
from prefelicit.tables.errors import InputError, Position


def split_rows(by: pd.Series) -> dict[Hashable, Ints]:
    """Return the positions of each value's rows, in the order in which the values first occur."""
    codes, names = pd.factorize(by)
    if codes.min(initial=0) < 0:
        where = Position(int(codes.argmin()))
        what = "The part to rate by" if by.name is None else repr(by.name)
        raise InputError(f"{what} is missing at ", where, ".", column=by.name)
    rows = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    return dict(zip(names.tolist(), rows, strict=True))


@contextmanager
def naming_part(name: Hashable, rows: Ints | None = None) -> Iterator[None]:
    """Say which part an error is about, unless `name` is None. `rows` are that part's positions."""
    try:
        yield
    except ValueError as error:
        if name is None:
            raise
        named = error if isinstance(error, InputError) else InputError(str(error))
        named = named if rows is None else named.located(rows.tolist())
        raise named.prefixed(f"In {name!r}: ") from error
