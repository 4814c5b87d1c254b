"""CSV and TSV, as spreadsheets and other programs write them."""

import csv
import io
import re
from collections import Counter
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from prefelicit.files.cells import SAMPLE_ROWS, Cells, find_header, gather, tidy
from prefelicit.files.writing import unguard

DELIMITERS = "\t;,|"  # in a tie the comma loses, as it is also a decimal mark
_BLOCK_BYTES = 1 << 22  # also the longest row


def read_delimited(text: str, header_row: int | None) -> Cells:
    """Split `text` into cells. Rows count from 1 as in a spreadsheet, empty ones included."""
    delimiter = _find_delimiter(text)
    if '"' in text and f'{delimiter} "' in text:
        # Arrow sees a quote only at the very start of a cell.
        text = re.sub(rf'(?<![^\r\n{delimiter}]) *("[^"]*(?:""[^"]*)*")', r"\1", text)
    sample = _split(text[:_BLOCK_BYTES], delimiter, SAMPLE_ROWS + (header_row or 0))
    top = find_header(sample, header_row)
    width = _width(sample[top:])
    header = unguard(pa.array((sample[top] + [""] * width)[:width])).to_pylist()
    table, rows = _parse(text, delimiter, header, top + 1)
    cells = gather(header, table.columns, rows, top + 1)
    cells.delimiter = delimiter
    return cells


def _find_delimiter(text: str) -> str:
    """Return the delimiter that gives the most even rows, and then the fewest titles."""
    if stated := re.match(rf'"?sep=([{DELIMITERS}])', text):
        return stated[1]

    def evenness(delimiter: str) -> tuple[float, int]:
        try:
            sample = _split(text[:_BLOCK_BYTES], delimiter, SAMPLE_ROWS)
            top = find_header(sample)
        except ValueError:
            return -1, 0
        widths = [len(row) for row in sample[top:] if tidy("".join(row))]
        even = max((widths.count(width) for width in set(widths) if width > 1), default=0)
        return even / len(widths), -top

    scores = {delimiter: evenness(delimiter) for delimiter in DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best][0] > 0 else ","


def _split(text: str, delimiter: str, n_rows: int | None, strict: bool = False) -> list[list[str]]:
    rows: list[list[str]] = []
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=strict)
    try:
        for row in islice(reader, n_rows):
            rows.append([] if strict else row)
    except csv.Error:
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
    text: str, delimiter: str, header: list[str], header_row: int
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
    data, quoted = text.encode(), '"' in text
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            # Only a single thread knows the number of a row.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=on_other_width,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        if not ragged or "\n" in ragged[0].text:
            _split(text, delimiter, ragged[0].number if ragged else None, strict=True)
        if not ragged:
            raise
        raise ValueError(_describe_ragged(ragged[0], header, header_row)) from None
    n_rows = len(table) + len(skipped)
    if quoted and n_rows < _count_lines(data):
        # A cell spans lines. Arrow would let an unclosed quote swallow the rows below it.
        _split(text, delimiter, None, strict=True)
    rows = np.delete(np.arange(1, n_rows + 1), skipped)
    start = int(np.searchsorted(rows, header_row, side="right"))
    return table.slice(start), rows[start:]


def _count_lines(data: bytes) -> int:
    ends = data.count(b"\n") or data.count(b"\r")
    return ends + (not data.endswith((b"\n", b"\r")))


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
