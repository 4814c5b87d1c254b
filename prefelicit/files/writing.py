"""Writing CSV in which users' text stays text."""

import csv
import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from prefelicit.files.atomic import atomic_write
from prefelicit.tables.errors import InputError

# Text that a spreadsheet would run gets an apostrophe in front. So does such text that already
# has apostrophes, which lets the reader always take exactly one away.
_FORMULA = r"'*\s*[-=+@]"
_NEGATIVE_NUMBER = r"-\d+(\.\d+)?([eE][-+]?\d+)?$"
# Other dialects end a cell or a row at these, and minimal quoting would leave them bare.
_OTHER_SEPARATORS = r"[;|\t\r]"


def write_csv(table: pd.DataFrame, file: BinaryIO, *, header: bool = True) -> None:
    """Write the columns of `table`, without its index, as UTF-8 CSV at full precision.

    >>> file = io.BytesIO()
    >>> write_csv(pd.DataFrame({"item": ["=1+1"], "strength": [-0.5]}), file)
    >>> file.getvalue()
    b"item,strength\\n'=1+1,-0.5\\n"
    """
    names = _guarded(pd.Series(table.columns.map(str)))
    columns = [
        column if column.dtype.kind in "iuf" else _guarded(column) for _, column in table.items()
    ]
    texts = [names, *(column for column in columns if column.dtype.kind == "O")]
    risky = any(text.str.contains(_OTHER_SEPARATORS).any() for text in texts)
    pd.DataFrame(dict(enumerate(column.array for column in columns))).to_csv(
        file,
        header=header and names.tolist(),
        index=False,
        lineterminator="\n",
        quoting=csv.QUOTE_ALL if risky else csv.QUOTE_MINIMAL,
        float_format=lambda number: str(number).removesuffix(".0"),
    )


def unguard(texts: pa.Array) -> pa.Array:
    """Take away the apostrophe that `write_csv` puts before a formula."""
    if not pc.any(pc.starts_with(texts, "'")).as_py():
        return texts
    return pc.replace_substring_regex(texts, f"^'({_FORMULA})", r"\1")


def _guarded(column: pd.Series) -> pd.Series:
    texts = column.astype("string[pyarrow]").fillna("")
    formula = texts.str.match(_FORMULA) & ~texts.str.match(_NEGATIVE_NUMBER)
    return texts.mask(formula, "'" + texts)


def append_row(path: str | os.PathLike[str], row: Mapping[str, object]) -> None:
    """Add one row to a CSV file, and return once it is on the disk.

    A new file gets the keys of `row` as its header, and an older one must have that header. The
    file is replaced whole, so a kill or a full disk never leaves half a row: that suits answers
    typed by a person, not bulk data. Two processes may append to one file.
    """
    from filelock import FileLock

    line = io.BytesIO()
    write_csv(pd.DataFrame([row]), line, header=False)
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_name(f".{target.name}.lock")):
        earlier = target.read_bytes() if target.exists() else b""
        with atomic_write(path) as file:
            file.write(_ready_for_row(earlier, list(row), path) + line.getvalue())


def _ready_for_row(earlier: bytes, names: list[str], path: str | os.PathLike[str]) -> bytes:
    """Return the file so far with its header, and with its last line ended."""
    if not earlier.strip():
        header = io.BytesIO()
        write_csv(pd.DataFrame(columns=names), header)
        return header.getvalue()
    try:
        found = next(csv.reader(io.StringIO(earlier.decode("utf-8-sig"), newline="")))
    except (UnicodeDecodeError, csv.Error):
        found = []
    if unguard(pa.array(found, pa.string())).to_pylist() != names:
        raise InputError(
            f"{path} is not a comma-separated UTF-8 file with the columns {', '.join(names)}, so "
            "no row was added to it. Name another file."
        )
    return earlier if earlier.endswith((b"\n", b"\r")) else earlier + b"\n"
