"""Formats whose cells have types of their own: Parquet and JSON Lines."""

import json
import re
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prefelicit.files.cells import Cells, gather, tidy
from prefelicit.tables.errors import InputError, Row
from prefelicit.tables.ids import id_text

_NO_RECORD = re.compile(r"\s*($|#|//|```)")


def is_json(data: bytes) -> bool:
    """Whether `data` starts as JSON records do, after any comments."""
    return bool(re.match(rb'(\s*+(#|//|```).*+)*+\s*(\[\s*)?\{\s*["}]', data))


def read_parquet(data: bytes) -> Cells:
    """Read a Parquet file. A pandas index is kept as a column only if it has a name."""
    from pyarrow.parquet import ParquetFile

    table = ParquetFile(pa.BufferReader(data)).read()
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    for entry in reversed(index):
        if isinstance(entry, dict):  # a range, of which only the ends are stored
            name, values = entry["name"], [np.arange(entry["start"], entry["stop"], entry["step"])]
            if name is None or name in table.column_names or len(values[0]) != len(table):
                continue
        else:
            name, values, table = entry, table[entry], table.drop_columns(entry)
            if name.startswith("__index_level_"):
                if len(index) > 1 or pa.types.is_integer(values.type):
                    continue
                name = ""  # the labels of a matrix
        table = table.add_column(0, str(name), values)
    columns = [_plain(column) for column in table.columns]
    return gather(table.column_names, columns, np.arange(1, len(table) + 1))


def read_json(text: str) -> Cells:
    """Read one object a line, or one array of objects. An absent key is a gap."""
    if text.lstrip().startswith("["):
        records = dict(enumerate(_decode(text, 1), 1))
    else:
        lines = enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1)
        records = {
            number: _decode(line, number) for number, line in lines if not _NO_RECORD.match(line)
        }
    for number, record in records.items():
        if not isinstance(record, dict):
            raise InputError(
                "The record in ", Row(number), ' is not an object, such as {"time": 5}.'
            )
    names = list(dict.fromkeys(name for record in records.values() for name in record))
    if not names:
        raise InputError("The file is empty.")
    columns = [[record.get(name) for record in records.values()] for name in names]
    return gather_values(names, columns, np.array(list(records)))


def gather_values(
    header: Sequence[str],
    columns: Sequence[list[Any]],
    rows: np.ndarray,
    header_row: int | None = None,
) -> Cells:
    """Gather columns of Python values, which may mix numbers and text."""
    cells = gather(header, [_as_column(values) for values in columns], rows, header_row)
    named = zip(header, columns, strict=True)
    cells.pointed = {tidy(name) for name, values in named if float in map(type, values)}
    return cells


def as_text(value: Any) -> str | None:
    """Return a typed cell as CSV would hold it."""
    return None if value is None or value != value else id_text(value)


def _as_column(values: Sequence[Any]) -> pa.ChunkedArray:
    """Return numbers or booleans as they are, and a column with anything else as text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float} or kinds == {bool}:
        try:
            return _plain(pa.chunked_array([pa.array(values, from_pandas=True)]))
        except (OverflowError, pa.ArrowInvalid):
            pass  # ids too long for 64 bits
    return pa.chunked_array([list(map(as_text, values))], pa.string())


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return `column` as int64, float64, bool or text. A duration becomes minutes."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _plain(column.cast(kind.value_type))
    if pa.types.is_boolean(kind):
        return column
    if pa.types.is_duration(kind):
        return pc.divide(column, pa.scalar(timedelta(minutes=1), kind))
    if pa.types.is_floating(kind):
        return column.cast(pa.float64())
    if pa.types.is_integer(kind) and kind != pa.uint64():
        return column.cast(pa.int64())
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return pa.chunked_array([list(map(as_text, column.to_pylist()))], pa.string())


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        names = [name for name, _ in pairs]
        raise KeyError(max(names, key=names.count))
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)


def _decode(text: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except KeyError as error:
        raise InputError(
            "The record from ", Row(first_line), f" repeats the key {error}."
        ) from None
    except json.JSONDecodeError as error:
        raise InputError(
            "The JSON in ",
            Row(first_line + error.lineno - 1),
            f" is not valid at character {error.colno} ({error.msg.removesuffix(' at')}). Write "
            "one whole object on each line.",
        ) from None
