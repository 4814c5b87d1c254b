"""The one reader of tables."""

import os
from collections.abc import Iterable

import pandas as pd

from prefelicit.files.headers import header_key


def read_table(
    path: str | os.PathLike[str],
    *,
    text: Iterable[str | int | None] = (),
    decimal: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
    row_numbers: bool = False,
) -> pd.DataFrame:
    """Read a table. Columns named (or numbered from 0) in `text` stay as typed."""
    cells = pd.read_csv(path, dtype=str, keep_default_na=False, na_values=[""])
    kept = {cells.columns[name] if isinstance(name, int) else name for name in text if name != None}  # noqa: E711
    keys = {header_key(name) for name in kept}
    table = pd.read_csv(path)
    for name in table.columns:
        if header_key(name) in keys:
            table[name] = cells[name]
    if row_numbers:
        table.index = pd.RangeIndex(2, len(table) + 2, name="row")
    return table.rename(columns={"Unnamed: 0": ""})
