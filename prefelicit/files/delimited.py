"""CSV and TSV, as spreadsheets and other programs write them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from prefelicit.files.cells import SAMPLE_ROWS, Cells, find_header, gather, tidy
from prefelicit.files.scans import may_span_lines
from prefelicit.files.writing import unguard

DELIMITERS = "\t;,|"  # in a tie the comma loses, as it is also a decimal mark
_BLOCK_BYTES = 1 << 20  # also the longest row


def read_delimited(data: bytes, header_row: int | None) -> Cells:
    """Split UTF-8 into cells. Rows count from 1 as in a spreadsheet, empty ones included."""
    start = data[:_BLOCK_BYTES]
    delimiter = _find_delimiter(start)
    if f'{delimiter} "'.encode() in start:
        # Arrow sees a quote only at the very start of a cell.
        data = re.sub(rf'(?<![^\r\n{delimiter}]) *("[^"]*(?:""[^"]*)*")'.encode(), rb"\1", data)
    sample = _split(data, delimiter, SAMPLE_ROWS + (header_row or 0))
    top = find_header(sample, header_row)
    width = _width(sample[top:])
    header = unguard(pa.array((sample[top] + [""] * width)[:width])).to_pylist()
    table, rows = _parse(data, delimiter, header, top + 1)
    cells = gather(header, table.columns, rows, top + 1)
    cells.delimiter = delimiter
    return cells


def _find_delimiter(data: bytes) -> str:
    """Return the delimiter that gives the most even rows, and then the fewest titles."""
    if stated := re.match(rf'"?sep=([{DELIMITERS}])'.encode(), data):
        return stated[1].decode()

    def evenness(delimiter: str) -> tuple[float, int]:
        try:
            sample = _split(data, delimiter, SAMPLE_ROWS)
            top = find_header(sample)
        except ValueError:
            return -1, 0
        widths = [len(row) for row in sample[top:] if tidy("".join(row))]
        even = max((widths.count(width) for width in set(widths) if width > 1), default=0)
        return even / len(widths), -top

    scores = {delimiter: evenness(delimiter) for delimiter in DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best][0] > 0 else ","


def _split(
    data: bytes, delimiter: str, n_rows: int | None, strict: bool = False
) -> list[list[str]]:
    rows: list[list[str]] = []
    # Only a character cut in half at the end of a sample can need replacing.
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", "replace", newline="")
    reader = csv.reader(lines, delimiter=delimiter, strict=strict)
    try:
        for row in islice(reader, n_rows):
            rows.append([] if strict else row)
    except csv.Error as error:
        if "limit" in str(error):
            raise ValueError(
                f"Row {len(rows) + 1} has a cell of over {csv.field_size_limit():,} characters, "
                'or opens a quote (") that is never closed.'
            ) from None
        raise ValueError(
            f'Row {len(rows) + 1} opens a quote (") that is not closed where its cell ends. '
            'Close it, and write a quote inside a cell twice ("").'
        ) from None
    return rows


def _width(rows: list[list[str]]) -> int:
    """The header's number of cells, unless it differs from most rows by a final delimiter."""
    named = max(number for number, name in enumerate(rows[0], 1) if tidy(name))
    widths = Counter(len(row) for row in rows[1:] if tidy("".join(row)))
    usual = widths.most_common(1)[0][0] if widths else named
    padded = all(not tidy("".join(row[named:])) for row in rows if len(row) == usual)
    return usual if usual >= named and padded else len(rows[0])


def _parse(
    data: bytes, delimiter: str, header: list[str], header_row: int
) -> tuple[pa.Table, np.ndarray]:
    """Return the rows below the header as text, and their numbers."""
    skipped: list[int] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_other_width(row: pyarrow.csv.InvalidRow) -> str:
        if row.number > header_row and tidy(row.text.replace(delimiter, "")) not in ("", "```"):
            ragged.append(row)
            return "error"
        skipped.append(row.number - 1)
        return "skip"

    names = [str(number) for number in range(len(header))]
    quoted = b'"' in data
    block_bytes = max(_BLOCK_BYTES, 8192 * len(header))  # so that a block holds many rows

    def parse(handler: Callable[[pyarrow.csv.InvalidRow], str] | None) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            # Only a single thread knows the number of a row.
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=handler is None, block_size=block_bytes
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=handler,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                check_utf8=False,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )

    table = None
    for handler in (None, on_other_width):
        with suppress(pa.ArrowInvalid):
            table = parse(handler)
            break
    # Arrow lets an unclosed quote swallow the rows below it, so a cell of several lines is checked.
    if ragged:
        if "\n" in ragged[0].text:
            _split(data, delimiter, ragged[0].number, strict=True)
        raise ValueError(_describe_ragged(ragged[0], header, header_row))
    if table is None or (quoted and any(map(may_span_lines, table.columns))):
        _split(data, delimiter, None, strict=True)
    if table is None:
        raise ValueError(f"A row is longer than the limit of {block_bytes:,} bytes.")
    rows = np.arange(1, len(table) + len(skipped) + 1)
    rows = np.delete(rows, skipped) if skipped else rows
    start = int(np.searchsorted(rows, header_row, side="right"))
    return table.slice(start), rows[start:]


def _describe_ragged(row: pyarrow.csv.InvalidRow, header: list[str], header_row: int) -> str:
    count, width = row.actual_columns, len(header)
    start = f"Row {row.number} has {count} cell{'s' * (count != 1)}, but the header"
    if count < width:
        missing = repr(tidy(header[count])) if tidy(header[count]) else count + 1
        return (
            f"{start} (row {header_row}) has {width}: it ends before column {missing}. "
            "Complete the row, or delete it."
        )
    return (
        f"{start} (row {header_row}) has {width}: column {width + 1} is one too many. Put quotes "
        "round a cell that holds the separator, or say which row is the header (--header-row)."
    )
