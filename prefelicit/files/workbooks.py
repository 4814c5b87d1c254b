"""Excel workbooks."""

import io
from datetime import datetime, time
from typing import Any

import numpy as np
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from prefelicit.files.cells import Cells
from prefelicit.files.header_rows import SAMPLE_ROWS, read_header
from prefelicit.files.numbers import EXACT_DIGITS
from prefelicit.files.records import as_text, gather_values
from prefelicit.files.sheet_markup import SheetMarkup
from prefelicit.tables.errors import InputError, Row, Setting
from prefelicit.tables.headers import header_key


def read_workbook(data: bytes, sheet: str | None, header_row: int | None) -> Cells:
    """Read the named sheet, or the only one that holds a table."""
    page = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(data)), sheet)
    markup = SheetMarkup(data, page.name)
    if markup.uncalculated:
        row, column = markup.uncalculated[0]
        raise InputError(
            "The formula in ",
            Row(row + 1),
            f", column {column + 1} was never calculated. Open the workbook in a spreadsheet, "
            "recalculate it and save it.",
        )
    rows = page.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    grid = [[_value(cell) for cell in row] for row in rows]
    for (row, column), digits in markup.ids.items():
        grid[row][column] = digits
    first_rows = grid[: SAMPLE_ROWS + (header_row or 0)]
    sample = [[as_text(value) or "" for value in row] for row in first_rows]
    header = read_header(sample, header_row)
    _fill_merged(grid, page, header.start)
    columns = [[row[number] for row in grid[header.start :]] for number in range(len(header.names))]
    return gather_values(header.names, columns, np.arange(header.start, len(grid)) + 1, header.row)


def _choose_sheet(book: CalamineWorkbook, sheet: str | None) -> CalamineSheet:
    entries = [entry for entry in book.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
    if sheet is None:
        names = [entry.name for entry in entries if entry.visible == SheetVisibleEnum.Visible]
        visible = [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
        # A sheet of notes has one column, so it gives way to a sheet with a table.
        pages = [page for page in visible if _has_rows(page, width=2)]
        pages = pages or [page for page in visible if _has_rows(page, width=1)] or visible[:1]
        fault = "The workbook has several sheets with a table"
    else:
        names = [entry.name for entry in entries if header_key(entry.name) == header_key(sheet)]
        pages = [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
        fault = f"The workbook has no sheet {sheet!r}"
    if len(pages) != 1:
        titles = ", ".join(repr(page.name) for page in pages or entries)
        raise InputError(f"{fault}. Name one of {titles} (", Setting("sheet"), ").")
    return pages[0]


def _has_rows(page: CalamineSheet, width: int) -> bool:
    rows = page.to_python(nrows=SAMPLE_ROWS)
    return sum(sum(value != "" for value in row) >= width for row in rows) > 1


def _value(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 10**EXACT_DIGITS:
        return int(cell)  # a workbook has only one type of number
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date()
    return None if cell == "" else cell


def _fill_merged(grid: list[list[Any]], page: CalamineSheet, start: int) -> None:
    """Repeat a value that is merged down over several rows of data."""
    for (first, column), (last, _) in page.merged_cell_ranges:
        if first >= start and column < len(grid[0]):
            for row in grid[first + 1 : last + 1]:
                row[column] = grid[first][column]
