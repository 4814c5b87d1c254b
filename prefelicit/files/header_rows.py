"""Finding a table's header: below any titles, above a survey tool's labels, or absent."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.files.cells import NUMBER, tidy
from prefelicit.tables.errors import InputError, Row, Setting
from prefelicit.tables.vocabulary import GAP_WORDS, NO_SCORE_MARKS, is_label_header

SAMPLE_ROWS = 100  # the header is sought among this many rows
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")
_SURVEY_LABELS = {"responseid", "startdate", "recordeddate", "open-endedresponse"}
_NO_VALUE = {"", *GAP_WORDS, *NO_SCORE_MARKS}

Sample = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Header:
    """The columns' names. A table that has none gets "1", "2" and so on."""

    names: Sequence[str]
    row: int | None  # counted from 1
    start: int  # how many rows precede the data


def read_header(sample: Sample, header_row: int | None) -> Header:
    """Return the header, given the file's first rows. A `header_row` of 0 says there is none.

    >>> read_header([["4", "5", "4"], ["2", "3", "1"]], None)
    Header(names=['1', '2', '3'], row=None, start=0)
    """
    top = find_top(sample, header_row)
    rows = [[tidy(cell) for cell in row] for row in sample[top:]]
    filled = [place for row in rows for place, cell in enumerate(row) if cell]
    left, right = min(filled), max(filled) + 1
    table = [(row + [""] * right)[left:right] for row in rows if any(row)]
    if header_row == 0 or (header_row is None and _starts_with_data(table, top + 1)):
        return Header([""] * left + [str(place + 1) for place in range(right - left)], None, top)
    return Header(sample[top], top + 1, top + 1 + _count_survey_rows(rows))


def find_top(sample: Sample, header_row: int | None = None) -> int:
    """Return the position of the table's first row: the first that is no title.

    >>> find_top([["Survey", "", ""], [], ["user", "time", "cost"], ["ann", "5", "2"]])
    2
    """
    cells = [[cell for cell in map(tidy, row) if cell] for row in sample]
    filled = [position for position, row in enumerate(cells) if row]
    if not filled:
        raise InputError("The file is empty.")
    if header_row == 0:
        return filled[0]
    if header_row is not None:
        if header_row - 1 not in filled:
            raise InputError("The header cannot be ", Row(header_row), ", which is empty.")
        return header_row - 1
    usual = median_high(len(cells[position]) for position in filled[len(filled) // 2 :])

    def is_title(position: int) -> bool:
        count, below = len(cells[position]), cells[position + 1]
        corner = not tidy(sample[position][0])  # a matrix leaves its first header cell empty
        if count + corner >= usual:
            return False
        if not below or cells[position][0].startswith("# "):
            return True
        if all(map(NUMBER.fullmatch, cells[position][count > 1 :] + below[1:])):
            return False  # a sparse row of a table that has no header
        numbers = (any if count > 1 else all)(map(NUMBER.fullmatch, below))
        if numbers and len(below) >= usual and (count > 1 or usual == 2):
            return False  # data follows, so this is a header with names missing
        return count <= max(2, usual / 2)

    return next((position for position in filled[:-1] if not is_title(position)), filled[-1])


def _count_survey_rows(rows: Sample) -> int:
    """Count the rows of question texts and import ids that a survey tool puts below the header."""
    for count, row in enumerate(rows[1:3], 1):
        if any(row) and all(_IMPORT_ID.match(cell) for cell in row if cell):
            return count
    labels = {cell.casefold().replace(" ", "") for row in rows[1:2] for cell in row}
    return int(bool(labels & _SURVEY_LABELS) and list(rows[1]) != list(rows[0]))


def _starts_with_data(rows: Sample, number: int) -> bool:
    """Whether the first row's numbers are values like those below, and not the ids of columns."""
    if len(rows) < 2 or any(_is_word(cell) for cell in rows[0][1:]):
        return False
    corner, grid = rows[0][0], np.array([[*map(_number, row)] for row in rows])
    has_labels = any(_is_word(row[0]) for row in rows[1:])
    if _is_word(corner) and (is_label_header(corner) or not has_labels):
        return False
    if has_labels and not corner:
        return False
    if {row[0] for row in rows[1:]} == set(rows[0][1:]) - {""} and not NUMBER.fullmatch(corner):
        return False  # a matrix whose items are numbered
    values = grid[:, 1:] if has_labels else grid
    if _is_matrix(values):
        return True
    first, below = values[0][~np.isnan(values[0])], values[1:][~np.isnan(values[1:])]
    if not len(first) or not len(below) or len(grid[0]) < 2:
        return False
    if len(set(first)) < len(first):
        return True
    is_full = not np.isnan(grid[0, 1:]).any()
    counts_up = len(first) > 1 and (first == np.floor(first[0]) + np.arange(len(first))).all()
    if is_full and (counts_up or _is_matrix(values[1:])):
        return False
    if is_full and 2 * ((first >= below.min()) & (first <= below.max())).sum() < len(first):
        return False
    if is_full and not NUMBER.fullmatch(corner) and (np.diff(first) > 0).all():
        raise InputError(
            "The numbers in ",
            Row(number),
            " may name the columns, or be data. Say which: ",
            Setting("header_row", number),
            ", or ",
            Setting("header_row", 0),
            " for no header.",
        )
    return True


def _is_matrix(values: Floats) -> bool:
    """Whether the cells form a square with one value, or none, along its diagonal."""
    return values.shape[0] == values.shape[1] > 1 and len(np.unique(values.diagonal())) == 1


def _is_word(cell: str) -> bool:
    return not NUMBER.fullmatch(cell) and cell.casefold() not in _NO_VALUE


def _number(cell: str) -> float:
    top, _, bottom = cell.replace(",", ".").partition("/")
    try:
        return float(top) / float(bottom or 1)
    except (ValueError, ZeroDivisionError):
        return np.nan
