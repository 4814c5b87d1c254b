"""Writing CSV."""

import os
from collections.abc import Mapping
from typing import BinaryIO

import pandas as pd


def write_csv(table: pd.DataFrame, file: BinaryIO) -> None:
    """Write the columns of `table`, without its index, as UTF-8 CSV."""
    table.to_csv(file, index=False)


def append_row(path: str | os.PathLike[str], row: Mapping[str, object]) -> None:
    """Add one row to a CSV file."""
    pd.DataFrame([row]).to_csv(path, mode="a", index=False, header=not os.path.exists(path))
