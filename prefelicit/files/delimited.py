"""CSV and TSV, as spreadsheets and other programs write them."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from prefelicit.files.cells import SAMPLE_ROWS, Cells, find_header, gather, tidy
from prefelicit.files.ragged import check_ragged_rows, too_many_cells
from prefelicit.files.writing import unguard
from prefelicit.tables.errors import InputError, Row

DELIMITERS = "\t;,|"  # in a tie the comma loses, as it is also a decimal mark
_BATCH_ROWS = 10_000  # held as Python strings at one time


def read_delimited(data: bytes, header_row: int | None) -> Cells:
    """Split UTF-8 into cells. Rows count from 1 as in a spreadsheet, empty ones included."""
    lines = data.splitlines(keepends=True)
    delimiter = _find_delimiter(lines)
    sample = list(islice(_records(lines, delimiter), SAMPLE_ROWS + (header_row or 0)))
    top = find_header(sample, header_row)
    header = unguard(pa.array(sample[top])).to_pylist()
    body = islice(_records(lines, delimiter), top + 1, None)
    columns, lengths = _transpose(body, len(header), top + 1)
    cells = gather(header, columns, np.arange(len(lengths)) + top + 2, top + 1)
    cells.delimiter = delimiter
    ends_in_row = not data.endswith((b"\n", b"\r")) and top + 1 + len(lengths) in cells.rows[-1:]
    check_ragged_rows(cells, header, lengths[cells.rows - top - 2], ends_in_row)
    return cells


def _find_delimiter(lines: list[bytes]) -> str:
    """Return the delimiter that gives the most even rows, and then the fewest titles."""
    if stated := re.match(rf'"?sep=([{DELIMITERS}])'.encode(), b"".join(lines[:1])):
        return stated[1].decode()

    def evenness(delimiter: str) -> tuple[float, int]:
        sample: list[list[str]] = []
        with suppress(csv.Error):  # the rows above an unclosed quote still show the delimiter
            sample.extend(islice(_reader(lines, delimiter), SAMPLE_ROWS))
        try:
            top = find_header(sample)
        except InputError:
            return -1, 0
        widths = [len(row) for row in sample[top:] if tidy("".join(row))]
        even = max((widths.count(width) for width in set(widths) if width > 1), default=0)
        return even / len(widths), -top

    scores = {delimiter: evenness(delimiter) for delimiter in DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best][0] > 0 else ","


def _reader(lines: list[bytes], delimiter: str, strict: bool = False) -> Any:
    texts = map(bytes.decode, lines)
    return csv.reader(texts, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _records(lines: list[bytes], delimiter: str) -> Iterator[list[str]]:
    """Yield each row's cells, refusing a quote that swallows the rows below it."""
    lines = [*lines, b"\n"]  # so that a quote left open in the last row also spans lines
    reader = _reader(lines, delimiter)
    number, start = 1, 0
    try:
        for record in reader:
            # Strict parsing of every row would refuse harmless cells, such as "Big" Ben.
            if reader.line_num > start + 1:
                next(_reader(lines[start : reader.line_num], delimiter, strict=True))
            if start < len(lines) - 1:
                yield [] if record == ["```"] else record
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


def _transpose(
    records: Iterator[list[str]], width: int, header_row: int
) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    """Return `width` columns of text, and the number of cells that each row had."""
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    lengths: list[int] = []
    while True:
        flat: list[str] = []
        for record in islice(records, _BATCH_ROWS):
            lengths.append(len(record))
            if len(record) != width:
                if tidy("".join(record[width:])):
                    raise too_many_cells(header_row + len(lengths), len(record), header_row, width)
                record = (record + [""] * width)[:width]
            flat += record
        if not flat:
            columns = [pa.chunked_array(column, pa.string()) for column in chunks]
            return columns, np.array(lengths, dtype=int)
        for position, column in enumerate(chunks):
            column.append(pa.array(flat[position::width], pa.string()))
