"""Rows of unequal length: telling omitted empty cells from shifted cells and a file cut short.

Spreadsheets omit a row's last empty cells, or add some, for many rows at a time. A lost or stray
delimiter also changes a row's length, but moves its cells into the wrong columns.
"""

import warnings
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prefelicit.core.arrays import Mask
from prefelicit.files.cells import Cells, Shift, tidy
from prefelicit.files.numbers import GAP_WORDS, Numerals
from prefelicit.tables.errors import InputError, Row, Setting
from prefelicit.tables.wording import first_few


def too_many_cells(row: int, length: int, header_row: int | None, width: int) -> InputError:
    """Return the error for a row that has a value beyond the header's last cell."""
    above = f"the header (row {header_row}) has" if header_row else "the first rows have"
    return InputError(
        f"There are {length} cells in ",
        Row(row),
        f", but {above} {width}: column {width + 1} is one too many. Put "
        "quotes round a cell that holds the separator, or say which row is the header (",
        Setting("header_row"),
        ").",
    )


def find_ragged_rows(
    cells: Cells, header: Sequence[str], lengths: np.ndarray, ends_in_row: bool
) -> list[Shift]:
    """Return the rows that show damage, and those that might hide it.

    `lengths` counts the cells that the file has in each row of `cells`. `ends_in_row` says that
    no line end follows the last of them.
    """
    names = [tidy(name) for name in header]
    width = max(number for number, name in enumerate(names, 1) if name)
    short = lengths < width
    uneven = short | (lengths != np.bincount(np.append(lengths[~short], len(header))).argmax())
    if not uneven.any():
        return []
    steps = np.diff(lengths, prepend=len(header), append=-1) != 0
    alone = steps[:-1] & steps[1:]

    # A line with no delimiter is a note or a fragment, and some row must bear the header out.
    broken = short & ((lengths == 1) | short.all())
    broken[-1] |= short[-1] and alone[-1] and ends_in_row
    if broken.any():
        position = broken.argmax()
        length = lengths[position]
        missing = next(name for name in names[length:] if name)
        error = InputError(
            f"The header has {width} columns, but ",
            Row(int(cells.rows[position])),
            f" ends before column {missing!r}. If the file is whole, complete that row or delete "
            "it.",
            column=missing,
        )
        return [Shift(cells.rows, error)]
    for name in cells.columns:
        if (misfit := _first_misfit(cells.columns[name], uneven)) is not None:
            error = cells.fault(
                name,
                misfit,
                f"is unlike the rest of that column, and the row has {lengths[misfit]} cells, so "
                "they seem to have shifted. Restore a lost separator, or put quotes round a cell "
                "that holds one.",
            )
            return [Shift(cells.rows[uneven], error)]

    doubtful = uneven & alone
    if short.any() and not [*cells.columns.values()][-1].filter(~short).null_count:
        doubtful |= short  # they lack a column that every complete row fills
    if not doubtful.any():
        return []
    rows = cells.rows[doubtful]
    warning = (
        f"Some rows have more or fewer cells than the others: {first_few(rows.tolist())}. Their "
        "cells were matched to the header from the left, so check that none has shifted."
    )
    return [Shift(rows, warning)]


def check_shifts(cells: Cells, used: Collection[str]) -> None:
    """Refuse, or warn of, the shifts that may have reached a column in `used`."""
    for shift in cells.shifts:
        if _is_in_place(cells, np.isin(cells.rows, shift.rows), used):
            continue
        if isinstance(shift.complaint, InputError):
            raise shift.complaint
        warnings.warn(shift.complaint, stacklevel=3)


def _is_in_place(cells: Cells, suspects: Mask, used: Collection[str]) -> bool:
    """Whether some rows are shown to be sound as far as the last used column.

    The proof is a word followed by a number, at or after that column, just where the other rows
    have them. An earlier shift would have moved that boundary.
    """
    ahead, after_word = set(used), False
    if not ahead or not 0 < suspects.sum() < len(suspects):
        return False
    for name, column in cells.columns.items():
        column = column.cast(pa.string())
        if _first_misfit(column, suspects) is not None:
            return False
        numbers, words = _by_kind(column)
        is_filled = not column.filter(suspects).null_count
        if after_word and is_filled and not len(words):
            return True
        ahead.discard(name)
        after_word = not ahead and is_filled and not len(numbers)
    return False


def _first_misfit(column: pa.ChunkedArray, suspects: Mask) -> int | None:
    """Find a suspect row's word in a column of numbers, or its number in a column of words."""
    numbers, words = _by_kind(column.filter(~suspects))
    if bool(len(numbers)) == bool(len(words)):
        return None
    their_numbers, their_words = _by_kind(column.filter(suspects))
    misfits = their_words if len(numbers) else their_numbers
    return pc.index(column, misfits[0]).as_py() if len(misfits) else None


def _by_kind(column: pa.ChunkedArray) -> tuple[pa.Array, pa.Array]:
    """Return the distinct numbers and the distinct words, without those for a gap."""
    texts = pc.unique(column).drop_null()
    texts = texts.filter(pc.invert(pc.is_in(pc.ascii_lower(texts), GAP_WORDS)))
    numeric = Numerals(texts).quantities()
    return texts.filter(numeric), texts.filter(pc.invert(numeric))
