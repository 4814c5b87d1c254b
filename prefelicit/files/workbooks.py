"""Excel workbooks."""

import io
import re
import warnings
from datetime import datetime, time
from typing import Any

import numpy as np

from prefelicit.files.cells import SAMPLE_ROWS, Cells, find_header
from prefelicit.files.records import as_text, gather_values
from prefelicit.tables.headers import header_key

_MERGED = re.compile(rb'<mergeCell ref="([A-Z0-9:]+)"')
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


def read_workbook(data: bytes, sheet: str | None, header_row: int | None) -> Cells:
    """Read the named sheet, or the only one that holds a table."""
    from openpyxl import load_workbook

    with warnings.catch_warnings():
        # openpyxl warns of the styles and extensions that it would not write back.
        warnings.simplefilter("ignore", UserWarning)
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        page = _choose_sheet(book, sheet)
        grid = [[_value(cell) for cell in row] for row in page.iter_rows()]
    # The streaming reader reports neither merged cells nor formulas without a value.
    with page._get_source() as source:
        markup = source.read()
    if formula := _UNCALCULATED.search(markup):
        raise ValueError(
            f"Cell {formula[1].decode()} holds a formula that was never calculated. Open the "
            "workbook in a spreadsheet and save it."
        )
    width = max(map(len, grid), default=0)
    grid = [row + [None] * (width - len(row)) for row in grid]
    first_rows = grid[: SAMPLE_ROWS + (header_row or 0)]
    sample = [[as_text(value) or "" for value in row] for row in first_rows]
    top = find_header(sample, header_row)
    _fill_merged(grid, markup, top)
    body = grid[top + 1 :]
    columns = [[row[number] for row in body] for number in range(width)]
    return gather_values(sample[top], columns, np.arange(top + 2, len(grid) + 1), top + 1)


def _choose_sheet(book: Any, sheet: str | None) -> Any:
    for page in book.worksheets:
        page.reset_dimensions()  # some programs state them wrongly
    if sheet is None:
        visible = [page for page in book.worksheets if page.sheet_state == "visible"]
        # A sheet of notes has one column, so it gives way to a sheet with a table.
        pages = [page for page in visible if _has_rows(page, width=2)]
        pages = pages or [page for page in visible if _has_rows(page, width=1)] or visible[:1]
        fault = "The workbook has several sheets with a table"
    else:
        pages = [page for page in book.worksheets if header_key(page.title) == header_key(sheet)]
        fault = f"The workbook has no sheet {sheet!r}"
    if len(pages) != 1:
        titles = ", ".join(repr(page.title) for page in pages or book.worksheets)
        raise ValueError(f"{fault}. Name one of {titles} (--sheet).")
    return pages[0]


def _has_rows(page: Any, width: int) -> bool:
    rows = page.iter_rows(max_row=SAMPLE_ROWS, values_only=True)
    return sum(sum(value is not None for value in row) >= width for row in rows) > 1


def _value(cell: Any) -> Any:
    value = cell.value
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))  # an id shown as 007
    if isinstance(value, datetime) and value.time() == time():
        return value.date()
    return value


def _fill_merged(grid: list[list[Any]], markup: bytes, top: int) -> None:
    """Repeat a value that is merged down over several rows of data."""
    from openpyxl.utils import range_boundaries

    for span in _MERGED.findall(markup):
        column, first, _, last = range_boundaries(span.decode())
        if first > top + 1:
            for row in grid[first:last]:
                row[column - 1] = grid[first - 1][column - 1]
