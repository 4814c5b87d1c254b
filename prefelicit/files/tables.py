"""The one reader of tables, whatever their format."""

import gzip
import os
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterable
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from prefelicit.files.cells import Cells
from prefelicit.files.columns import type_columns
from prefelicit.files.delimited import read_delimited
from prefelicit.files.numbers import MARKS
from prefelicit.files.ragged import check_shifts
from prefelicit.files.records import is_json, read_json, read_parquet
from prefelicit.files.workbooks import read_workbook
from prefelicit.files.writing import unguard
from prefelicit.tables.errors import InputError
from prefelicit.tables.headers import header_key
from prefelicit.tables.vocabulary import SUMMARIES

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DAMAGE = (
    BadZipFile,
    CalamineError,
    EOFError,
    KeyError,
    OSError,
    ParseError,
    pa.ArrowException,
    zlib.error,
)
_FORMATS = "Save it as CSV, TSV, Excel (.xlsx), Parquet or JSON Lines."


def read_table(
    path: str | os.PathLike[str] | IO[bytes],
    *,
    text: Iterable[str | int | None] = (),
    used: Iterable[str | int | None] | None = None,
    unused_as_text: bool = False,
    gaps: Iterable[str] = (),
    decimal: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
    row_numbers: bool = False,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet or JSON Lines file, as people really save them.

    The format, encoding, separator, header row and decimal mark come from the contents. What
    they leave open raises a ValueError that names the row and column.

    Parameters
    ----------
    path : path or binary file
    text : names in any letter case, or positions from 0
        Columns of ids and labels, which stay as typed. None and absent names are passed over.
    used : names or positions, default all
        The columns that matter. Any other that is doubtful stays text and raises no error.
    unused_as_text : bool
        Leave every column outside `used` as the file has it, for printing it back.
    gaps : words in any letter case
        What else stands for a missing value, such as "-", in the used columns outside `text`.
    decimal : "." or ","
        The decimal mark, for a file that leaves it open.
    sheet : str
        The sheet of a workbook that has several.
    header_row : int
        The row that holds the column names, counted from 1. With 0 there is none, and the
        columns are named "1", "2" and so on.
    row_numbers : bool
        Index the rows by their numbers in the file, instead of from 0.

    Returns
    -------
    DataFrame
        Each column is int64, float64, bool or text. Whole numbers and booleans with gaps are
        float64. If the first header cell is empty, as in a matrix, that column is named "".

    Examples
    --------
    >>> from io import BytesIO
    >>> read_table(BytesIO(b"Survey\\n\\nuser;cost;chosen\\n007;2,5;yes\\nNA;3;no\\n"))
      user  cost  chosen
    0  007   2.5    True
    1   NA   3.0   False
    """
    if decimal not in (None, *MARKS):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    is_path = isinstance(path, str | os.PathLike)
    data = Path(path).expanduser().read_bytes() if is_path else path.read()  # type: ignore
    try:
        cells = _read_cells(data, sheet, header_row)
        del data
        names = list(cells.columns)
        needed = names if used is None else _select(names, used)
        labels = _select(names, text)
        check_shifts(cells, names if unused_as_text else needed and needed + labels)
        if flawed := [name for name in needed + labels if name in cells.flaws]:
            raise cells.flaws[flawed[0]]
        if not len(cells.rows):
            raise InputError("The table is empty: it has a header, but no rows below it.")
        if words := [word.lower() for word in gaps]:
            cells.blank({*needed} - {*labels}, words)
        columns = type_columns(cells, labels, needed, decimal)
        if unused_as_text:
            columns |= {name: cells.columns[name] for name in set(names) - {*needed, *labels}}
        table = _as_frame(columns, cells)
        _refuse_summary_row(table, cells)
    except InputError as error:
        raise error.prefixed(f"{path}: " if is_path else "") from None
    if row_numbers:
        table.index = pd.Index(cells.rows, name="row")
    del cells, columns
    pa.default_memory_pool().release_unused()  # or Arrow keeps several times the file's size
    return table


def _read_cells(data: bytes, sheet: str | None, header_row: int | None) -> Cells:
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.decompress(data)
        if data.startswith(b"PK\x03\x04"):
            return read_workbook(data, sheet, header_row)
        if data.startswith(b"PAR1\x15"):
            return read_parquet(data)
    except _DAMAGE:
        raise InputError(f"The file is cut short, damaged or not a table. {_FORMATS}") from None
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"This is an old (.xls) or password-protected workbook. {_FORMATS}")
    content = _as_utf8(data)
    if is_json(content):
        return read_json(content.decode())
    return read_delimited(content, header_row)


def _as_utf8(data: bytes) -> bytes:
    from charset_normalizer import from_bytes

    # The threshold lets every encoding through that fits the bytes. The order then decides, for
    # the library's own ranking can prefer Windows-1252 for a short file of valid UTF-8.
    fits = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    best = min(fits, key=lambda fit: _ENCODINGS.index(fit.encoding), default=None)
    if best is None or "\0" in str(best)[:2]:
        raise InputError(
            f"The file is not text in UTF-8, Windows-1252 or UTF-16 with its mark. {_FORMATS}"
        )
    return data.removeprefix(BOM_UTF8) if best.encoding == "utf_8" else str(best).encode()


def _select(names: list[str], wanted: Iterable[str | int | None]) -> list[str]:
    listed = [wanted] if isinstance(wanted, str) else list(wanted)
    keys = {header_key(name) for name in listed if isinstance(name, str)}
    return [
        name
        for position, name in enumerate(names)
        if position in listed or header_key(name) in keys
    ]


def _as_frame(columns: dict[str, pa.ChunkedArray], cells: Cells) -> pd.DataFrame:
    def convert(column: pa.ChunkedArray) -> pd.Series:
        if column.type == pa.string() and cells.delimiter:
            column = unguard(column)
        elif column.type in (pa.int64(), pa.bool_()) and column.null_count:
            column = column.cast(pa.float64(), safe=False)
        return column.to_pandas()

    return pd.DataFrame({name: convert(column) for name, column in columns.items()})


def _refuse_summary_row(table: pd.DataFrame, cells: Cells) -> None:
    """Refuse a last row of totals. An item that is merely named Total is data."""
    if len(table) < 3:
        return
    above, last = table.iloc[:-1], table.iloc[-1]
    for position, label in enumerate(last):
        if not isinstance(label, str) or header_key(label.rstrip(":")) not in SUMMARIES:
            continue
        if (above.iloc[:, position] == label).any():
            continue
        numbers = above.select_dtypes("number")
        figures = last[numbers.columns].to_numpy(float)
        sums_up = len(figures) and any(
            np.allclose(figures, summary, rtol=0.01, atol=0.05)
            for summary in (numbers.sum(), numbers.mean(), numbers.median())
        )
        if sums_up or (last.isna() & above.notna().all()).any():
            name = table.columns[position]
            raise cells.fault(name, len(above), "marks a summary, not data. Delete that row.")
