"""Rows of unequal length: telling omitted empty cells from shifted cells and a file cut short.

Spreadsheets omit a row's last empty cells, or add some, for many rows at a time. A lost or stray
delimiter also changes a row's length, but moves its cells into the wrong columns.
"""

import warnings
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prefelicit.files.cells import Cells, tidy
from prefelicit.files.numbers import GAP_WORDS, Numerals
from prefelicit.tables.errors import InputError, Row, Setting
from prefelicit.tables.wording import first_few


def too_many_cells(row: int, length: int, header_row: int, width: int) -> InputError:
    """Return the error for a row that has a value beyond the header's last cell."""
    return InputError(
        f"There are {length} cells in ",
        Row(row),
        f", but the header (row {header_row}) has {width}: column {width + 1} is one too many. Put "
        "quotes round a cell that holds the separator, or say which row is the header (",
        Setting("header_row"),
        ").",
    )


def check_ragged_rows(
    cells: Cells, header: Sequence[str], lengths: np.ndarray, ends_in_row: bool
) -> None:
    """Refuse rows that show damage, and warn of those that might hide it.

    `lengths` counts the cells that the file has in each row of `cells`. `ends_in_row` says that
    no line end follows the last of them.
    """
    names = [tidy(name) for name in header]
    width = max(number for number, name in enumerate(names, 1) if name)
    short = lengths < width
    uneven = short | (lengths != np.bincount(np.append(lengths[~short], len(header))).argmax())
    if not uneven.any():
        return
    steps = np.diff(lengths, prepend=len(header), append=-1) != 0
    alone = steps[:-1] & steps[1:]

    # A line with no delimiter is a note or a fragment, and some row must bear the header out.
    broken = short & ((lengths == 1) | short.all())
    broken[-1] |= short[-1] and alone[-1] and ends_in_row
    if broken.any():
        position = broken.argmax()
        length = lengths[position]
        missing = next(name for name in names[length:] if name)
        raise InputError(
            f"The header has {width} columns, but ",
            Row(int(cells.rows[position])),
            f" ends before column {missing!r}. If the file is whole, complete that row or delete "
            "it.",
            column=missing,
        )
    for name in cells.columns:
        _refuse_shifted_cell(cells, name, uneven, lengths)

    doubtful = uneven & alone
    if short.any() and not cells.columns[names[width - 1]].filter(~short).null_count:
        doubtful |= short  # they lack a column that every complete row fills
    if doubtful.any():
        warnings.warn(
            "Some rows have more or fewer cells than the others: "
            f"{first_few(cells.rows[doubtful].tolist())}. Their cells were matched to the header "
            "from the left, so check that none has shifted.",
            stacklevel=2,
        )


def _refuse_shifted_cell(cells: Cells, name: str, uneven: np.ndarray, lengths: np.ndarray) -> None:
    """Refuse an uneven row's word in a column of numbers, or its number in a column of words."""
    column = cells.columns[name]
    numbers, words = _by_kind(column.filter(~uneven))
    if bool(len(numbers)) == bool(len(words)):
        return
    their_numbers, their_words = _by_kind(column.filter(uneven))
    misfits = their_words if len(numbers) else their_numbers
    if len(misfits):
        position = pc.index(column, misfits[0]).as_py()
        raise cells.fault(
            name,
            position,
            f"is unlike the rest of that column, and the row has {lengths[position]} cells, so "
            "they seem to have shifted. Restore a lost separator, or put quotes round a cell that "
            "holds one.",
        )


def _by_kind(column: pa.ChunkedArray) -> tuple[pa.Array, pa.Array]:
    """Return the distinct numbers and the distinct words, without those for a gap."""
    texts = pc.unique(column).drop_null()
    texts = texts.filter(pc.invert(pc.is_in(pc.ascii_lower(texts), GAP_WORDS)))
    numeric = Numerals(texts).quantities()
    return texts.filter(numeric), texts.filter(pc.invert(numeric))
