"""CSV and TSV, as spreadsheets and other programs write them."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prefelicit.files.cells import BLANKS, NUMBER, Cells, Shift, gather, tidy
from prefelicit.files.header_rows import SAMPLE_ROWS, find_top, read_header
from prefelicit.files.ragged import find_ragged_rows, too_many_cells
from prefelicit.files.writing import unguard
from prefelicit.tables.errors import InputError, Row

DELIMITERS = "\t;,|"  # in a tie the comma loses, as it is also a decimal mark
_BATCH_ROWS = 500  # as Python lists; many more would set off the garbage collector
_BATCHES_A_CHUNK = 64
_FENCE = ["```"]
_QUOTED = rb'"[^"]*"'
_GAP = "<na>"
_R_CELL = rb"(?:(?:%s)+|NA|TRUE|FALSE|NaN|-?Inf|[-+\d][-+\d.:e ]*+)" % _QUOTED


def read_delimited(data: bytes, header_row: int | None) -> Cells:
    """Split UTF-8 into cells. Rows count from 1 as in a spreadsheet, empty ones included."""
    lines = data.splitlines(keepends=True)
    delimiter = _find_delimiter(lines)
    if has_bare_gaps := b"NA" in data and _quotes_all_text(lines, delimiter):
        lines = _mark_bare_gaps(lines, delimiter)
    sample = next(_batches(lines, delimiter, SAMPLE_ROWS + (header_row or 0)))
    header = read_header(sample, header_row)
    names = unguard(pa.array(header.names)).to_pylist()
    # A decimal comma in every row would also add a cell, but R quotes its row names.
    is_quoted = all(line.startswith(b'"') for line in lines[:SAMPLE_ROWS])
    if (is_quoted or delimiter != ",") and _has_row_names(names, sample[header.start :]):
        names = ["", *names]
    columns, lengths, is_overfull = _read_columns(lines, delimiter, header.start, len(names))
    overfull = np.flatnonzero(is_overfull)
    rows = np.arange(len(lengths)) + header.start + 1
    cells = gather(names, columns, rows, header.row)
    cells.delimiter = delimiter
    if has_bare_gaps:
        cells.blank(cells.columns, [_GAP])
    if len(overfull):
        error = too_many_cells(int(rows[overfull[0]]), lengths[overfull[0]], header.row, len(names))
        cells.shifts.insert(0, Shift(rows[overfull], error))
    ends_in_row = (
        not data.endswith((b"\n", b"\r")) and rows[-1:].tolist() == cells.rows[-1:].tolist()
    )
    cells.shifts += find_ragged_rows(
        cells, names, lengths[cells.rows - header.start - 1], ends_in_row
    )
    return cells


def _has_row_names(names: list[str], rows: list[list[str]]) -> bool:
    """Whether each row starts with a name that has no header, as R's `write.table` leaves it."""
    rows = [row for row in rows if row]
    if len(rows) < 2 or any(len(row) != len(names) + 1 or not row[-1] for row in rows):
        return False
    firsts = [row[0] for row in rows]
    is_numbered = all(map(str.isdecimal, firsts)) and len(set(firsts)) == len(firsts)
    return is_numbered or firsts == names[: len(firsts)]


def _quotes_all_text(lines: list[bytes], delimiter: str) -> bool:
    """Whether the first rows are as R writes them, so that a bare NA can only be a gap."""
    cell = _R_CELL + (rb"(?:,\d+)?" if delimiter != "," else b"")
    row = re.compile(rb"%s(?:%s%s)*+\s*" % (cell, re.escape(delimiter).encode(), cell))
    return lines[0].startswith(b'"') and all(map(row.fullmatch, lines[:SAMPLE_ROWS]))


def _mark_bare_gaps(lines: list[bytes], delimiter: str) -> list[bytes]:
    """Respell each bare NA, since the parser does not tell it from a quoted one."""
    mark = re.escape(delimiter).encode()
    bare = re.compile(rb"(%s)|(?<![^%s])NA(?![^%s\r\n])" % (_QUOTED, mark, mark))
    gap = _GAP.encode()
    return [
        bare.sub(lambda cell: cell[1] or gap, line) if b"NA" in line else line for line in lines
    ]


def _find_delimiter(lines: list[bytes]) -> str:
    """Return the delimiter that gives the most even rows, and then the fewest titles."""
    if stated := re.match(rf'"?sep=([{DELIMITERS}])'.encode(), b"".join(lines[:1])):
        return stated[1].decode()

    def evenness(delimiter: str) -> tuple[float, int]:
        sample: list[list[str]] = []
        with suppress(csv.Error):  # the rows above an unclosed quote still show the delimiter
            sample.extend(islice(_reader(lines, delimiter), SAMPLE_ROWS))
        try:
            top = find_top(sample)
        except InputError:
            return -1, 0
        widths = [len(row) for row in sample[top:] if tidy("".join(row))]
        even = max((widths.count(width) for width in set(widths) if width > 1), default=0)
        return even / len(widths), -top

    scores = {delimiter: evenness(delimiter) for delimiter in DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    if scores[best][0] > 0:
        return best
    return " " if _is_spaced(lines[:SAMPLE_ROWS]) else ","


def _is_spaced(lines: list[bytes]) -> bool:
    """Whether spaces separate numbers and quoted text. Elsewhere they are part of a name."""
    texts = [re.sub(_QUOTED, b"0", line).decode() for line in lines if not line.startswith(b"# ")]
    rows = [cells for text in texts if (cells := text.split())]
    has_header = len(rows) > 1 and len(rows[0]) == len(rows[1]) > 1
    values = chain(*rows[has_header:])
    return all(NUMBER.fullmatch(cell) or cell in ("NA", "TRUE", "FALSE") for cell in values)


def _reader(lines: list[bytes], delimiter: str, strict: bool = False) -> Any:
    texts = map(bytes.decode, lines)
    return csv.reader(texts, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _batches(
    lines: list[bytes], delimiter: str, size: int = _BATCH_ROWS
) -> Iterator[list[list[str]]]:
    """Yield the cells of `size` rows at a time."""
    lines = [*lines, b"\n"]  # so that a quote left open in the last row also spans lines
    reader, number = _reader(lines, delimiter), 1
    while (start := reader.line_num) < len(lines):
        batch: list[list[str]] = []
        with suppress(csv.Error):  # the check below names its row
            batch.extend(islice(reader, size))
        if reader.line_num > start + len(batch):
            _check_quotes(lines[start : reader.line_num], delimiter, number)
        if reader.line_num == len(lines):
            batch.pop()
        yield [[] if row == _FENCE else row for row in batch] if _FENCE in batch else batch
        number += size


def _check_quotes(lines: list[bytes], delimiter: str, number: int) -> None:
    """Refuse a quote that swallows the rows below it. `number` is that of the first row."""
    reader, start = _reader(lines, delimiter), 0
    try:
        for _ in reader:
            # Strict parsing of every row would refuse harmless cells, such as "Big" Ben.
            if reader.line_num > start + 1:
                next(_reader(lines[start : reader.line_num], delimiter, strict=True))
            number, start = number + 1, reader.line_num
    except csv.Error as error:
        if "limit" in str(error):
            raise InputError(
                "A cell in ",
                Row(number),
                f' has over {csv.field_size_limit():,} characters, or opens a quote (") that is '
                "never closed.",
            ) from None
        raise InputError(
            'A quote (") in ',
            Row(number),
            " is not closed where its cell ends. Close it, and write a quote inside a cell twice "
            '("").',
        ) from None


def _read_columns(
    lines: list[bytes], delimiter: str, start: int, width: int
) -> tuple[list[pa.ChunkedArray], np.ndarray, np.ndarray]:
    """Return `width` columns of text, each row's number of cells, and which have more values."""
    batches = (pa.array(each, pa.list_(pa.string())) for each in _batches(lines, delimiter))
    chunks = []
    while group := list(islice(batches, _BATCHES_A_CHUNK)):
        chunks.append(_transpose(pa.concat_arrays(group), width))
    joined = [pa.chunked_array(parts)[start:] for parts in zip(*chunks, strict=True)]
    *columns, lengths, is_overfull = joined
    return columns, lengths.to_numpy().astype(int), is_overfull.to_numpy()


def _transpose(rows: pa.Array, width: int) -> list[pa.Array]:
    starts, lengths = rows.offsets.to_numpy()[:-1], np.diff(rows.offsets)
    places = (pa.array(starts + place, mask=lengths <= place) for place in range(width))
    beyond = pc.utf8_trim(pc.binary_join(pc.list_slice(rows, width), ""), BLANKS)
    return [*map(rows.values.take, places), pa.array(lengths), pc.not_equal(beyond, "")]
