"""A table as its file holds it, before any column has a type: the header, and the rows below."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prefelicit.tables.errors import InputError, Row, Setting
from prefelicit.tables.headers import header_key

BLANKS = " \t\r\n\0\u00a0\u200b\u202f\u3000\ufeff"
NUMBER = re.compile(r"[-+\u2212]?[.,]?\d[\d.,]*([eE][-+]?\d+|/\d+)?")


@dataclass(frozen=True)
class Shift:
    """A sign that the cells of some rows stand in the wrong columns."""

    rows: np.ndarray  # the file's own numbers
    complaint: InputError | str  # text is a warning


@dataclass
class Cells:
    """Named columns, in which text is trimmed and an empty cell is null."""

    columns: dict[str, pa.ChunkedArray]
    rows: np.ndarray  # the file's own number for each row
    delimiter: str | None = None
    pointed: Collection[str] = ()  # columns whose decimal mark is known to be a point
    # These matter only if they touch a column that is used, which the caller knows.
    flaws: dict[str, InputError] = field(default_factory=dict)
    shifts: list[Shift] = field(default_factory=list)

    def blank(self, names: Collection[str], words: list[str]) -> None:
        """In the named columns, turn these lower-case words into gaps, in any letter case."""
        for name in names:
            if (column := self.columns[name]).type == pa.string():
                is_gap = pc.is_in(pc.utf8_lower(column), pa.array(words))
                self.columns[name] = pc.if_else(is_gap, None, column)

    def fault(self, name: str, position: int, *words: str | Setting) -> InputError:
        """Return an error that quotes one cell, says where it is, and goes on with `words`."""
        column = repr(name) if name else list(self.columns).index(name) + 1
        value, row = self.columns[name][position].as_py(), Row(int(self.rows[position]))
        return InputError(f"{value!r} in ", row, f", column {column} ", *words, column=name)


def tidy(text: str) -> str:
    """Trim `text` and compose its accents, so that what looks the same is the same."""
    return unicodedata.normalize("NFC", text.strip(BLANKS))


def first_true(mask: pa.ChunkedArray) -> int | None:
    """Return the first position at which `mask` holds."""
    position = pc.index(mask, True).as_py()
    return None if position < 0 else position


def recode(column: pa.ChunkedArray, old: pa.Array, new: pa.Array) -> pa.ChunkedArray:
    """Replace each of the `old` values by the `new` one beside it, and any other by a gap."""
    return pa.chunked_array([new]).take(pc.index_in(column, old))


def gather(
    header: Sequence[str],
    columns: Sequence[pa.ChunkedArray],
    rows: np.ndarray,
    header_row: int | None = None,
) -> Cells:
    """Name the columns, and drop empty rows and the columns that have no name and no values."""
    named: dict[str, pa.ChunkedArray] = {}
    firsts: dict[str, tuple[str, int]] = {}
    flaws, shifts = {}, []
    where = f"row {header_row}, " if header_row else ""
    tidied = map(_tidied, columns)
    for number, (name, values) in enumerate(zip(map(tidy, header), tidied, strict=True), 1):
        if not name and values.null_count == len(values):
            continue
        if not name and named:
            position = first_true(values.is_valid())
            error = InputError(
                f"{values[position].as_py()!r} in ",
                Row(int(rows[position])),
                f", column {number} has no name above it in the header ({where}column {number}). "
                "Name that column, or say which row is the header (",
                Setting("header_row"),
                ").",
            )
            shifts.append(Shift(rows[values.is_valid().to_numpy()], error))
            continue
        first, earlier = firsts.setdefault(header_key(name), (name, number))
        if earlier != number:
            flaws[first] = InputError(
                f"The header {name!r} is repeated ({where}columns {earlier} and {number}). "
                "Rename one of them.",
                column=name,
            )
            name = f"{name} (column {number})"
        named[name] = values
    if all(values.null_count for values in named.values()):
        kept = np.zeros(len(rows), dtype=bool)
        for values in named.values():
            kept |= values.is_valid().to_numpy()
        named, rows = {name: values.filter(kept) for name, values in named.items()}, rows[kept]
    cells = Cells(named, rows, flaws=flaws, shifts=shifts)
    _refuse_second_header(cells)
    return cells


def _tidied(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Apply `tidy` to a column, and turn its empty cells into gaps."""
    if column.type != pa.string():
        return column
    column = pc.utf8_trim(column, BLANKS)
    if not pc.all(pc.string_is_ascii(column), min_count=0).as_py():
        # Arrow's utf8_normalize does not compose accents.
        distinct = pc.unique(column).drop_null()
        column = recode(column, distinct, pa.array(map(tidy, distinct.to_pylist()), pa.string()))
    return pc.if_else(pc.equal(column, ""), None, column)


def _refuse_second_header(cells: Cells) -> None:
    names = [name for name in cells.columns if name]
    if len(names) < 2 or all(map(NUMBER.fullmatch, names)):
        return
    same = pa.scalar(True)
    for name in names:
        if cells.columns[name].type != pa.string():
            return
        same = pc.and_(same, pc.equal(cells.columns[name], name))
        if (position := first_true(same)) is None:
            return
    assert position is not None
    raise cells.fault(
        names[0], position, "starts a second header, as when two files are joined. Delete that row."
    )
