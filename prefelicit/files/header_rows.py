"""Finding a table's header: below any titles, above a survey tool's labels, or absent."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.files.cells import NUMBER, tidy
from prefelicit.tables.errors import InputError, Row, Setting
from prefelicit.tables.vocabulary import GAP_WORDS, NO_SCORE_MARKS, is_label_header, is_usual_header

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
            return _is_above_header(cells[position], below, cells[position + 2 :])
        if not below or cells[position][0].startswith("# "):
            return True
        if all(map(NUMBER.fullmatch, cells[position][count > 1 :] + below[1:])):
            return False  # a sparse row of a table that has no header
        numbers = (any if count > 1 else all)(map(NUMBER.fullmatch, below))
        if numbers and len(below) >= usual and (count > 1 or usual == 2):
            return False  # data follows, so this is a header with names missing
        return count <= max(2, usual / 2)

    return next((position for position in filled[:-1] if not is_title(position)), filled[-1])


def _is_above_header(row: Sequence[str], below: Sequence[str], rest: Sample) -> bool:
    """Whether a full row is a title even so, since only the next one holds usual headers."""
    are_names = all(map(_is_word, below)) and len(set(below)) == len(below)
    if not any(rest) or not are_names or _has_survey_labels(below):
        return False
    names = [*filter(is_usual_header, below)]
    if len(names) < 2 or max(map(len, names)) == 1 or any(map(is_usual_header, row)):
        return False
    # Data may hold "left" or "Player 1", but then other rows start alike.
    starts = {cell[:4].casefold() for later in rest for cell in later}
    return sum(name[:4].casefold() not in starts for name in names) >= 2


def _has_survey_labels(row: Sequence[str]) -> bool:
    return any(cell.casefold().replace(" ", "") in _SURVEY_LABELS for cell in row)


def _count_survey_rows(rows: Sample) -> int:
    """Count the rows of question texts and import ids that a survey tool puts below the header."""
    below = [count for count, row in enumerate(rows) if count and any(row)][:2]
    for count in below:
        if any(map(_IMPORT_ID.match, rows[count])):
            return count
    for count in below[:1]:
        if _has_survey_labels(rows[count]) and rows[count] != rows[0]:
            return count
    return 0


def _starts_with_data(rows: Sample, number: int) -> bool:
    """Whether the first row is like those below it, and so no header. `number` is that row's."""
    (corner, *cells), labels = rows[0], [row[0] for row in rows[1:]]
    n_words = sum(map(_is_word, cells))
    if labels and n_words and _is_like_the_rest(rows, number):
        return True
    if not labels or 2 * n_words >= len(cells):
        return False
    has_labels = any(map(_is_word, labels))
    if has_labels and {_stem(label) for label in labels} == {_stem(corner)} != {corner}:
        return True  # p1, above p2 and p3
    has_name = is_label_header(corner) if has_labels else _is_word(corner)
    names_items = set(labels) == set(cells) - {""} and not NUMBER.fullmatch(corner)
    if n_words or has_name or names_items:
        return False
    values = np.array([[*map(_number, row[has_labels:])] for row in rows])
    verdict = _holds_values(values, has_corner=not NUMBER.fullmatch(corner))
    if verdict is None:
        raise _in_doubt("numbers", number)
    return verdict


def _is_like_the_rest(rows: Sample, number: int) -> bool:
    """Whether a first row with words is data, as "Ann,Bob,1" is where both play again below."""
    first, others = rows[0], [row for row in rows[1:] if row != rows[0]]
    # An outcome such as "a" or "draw" is a usual header too, but leaves the names to the players.
    n_usual = sum(map(is_usual_header, first))
    if not others or n_usual > 1:
        return False
    columns = [set(column) for column in zip(*others, strict=True)]
    pools = [{*filter(_is_word, column)} for column in columns]
    words = [(cell, pool) for cell, pool in zip(first, pools, strict=True) if _is_word(cell)]
    numbers = {place: cell for place, cell in enumerate(first) if NUMBER.fullmatch(cell)}
    are_usual = all(cell in columns[place] for place, cell in numbers.items())
    if not (are_usual and all(pool for _, pool in words)):
        return False
    # Two columns that share a word hold the same kind of label.
    if all(any(cell in other and pool & other for other in pools) for cell, pool in words):
        return True
    steps = np.diff([*map(_number, numbers.values())])
    is_numbering = len(steps) > 0 and (steps > 0).all()
    if numbers and not is_numbering and not n_usual:
        raise _in_doubt("cells", number)
    return False


def _in_doubt(what: str, number: int) -> InputError:
    return InputError(
        f"The {what} in ",
        Row(number),
        " may name the columns, or be data. Say which: ",
        Setting("header_row", number),
        ", or ",
        Setting("header_row", 0),
        " for no header.",
    )


def _holds_values(values: Floats, has_corner: bool) -> bool | None:
    """Whether the first row's numbers are values, and not the ids of columns; None if unclear."""
    first, below = values[0][~np.isnan(values[0])], values[1:][~np.isnan(values[1:])]
    if not len(first) or not len(below):
        return False
    if _is_matrix(values) or len(set(first)) < len(first) or np.isnan(values[0, 1:]).any():
        return True
    if _is_matrix(values[1:]) or first.min() > 2 * below.max():
        return False
    is_inside = (first >= below.min()) & (first <= below.max())
    if first[0] in (0, 1) and (np.diff(first) == 1).all():
        return None if is_inside.all() and not has_corner else False
    if has_corner and (np.diff(first) > 0).all():
        return None if is_inside.any() else False
    return not has_corner or bool(is_inside.any())


def _stem(label: str) -> str:
    return label.rstrip("0123456789")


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
