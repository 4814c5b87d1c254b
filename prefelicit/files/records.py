"""Formats whose cells have types of their own: Parquet and JSON Lines."""

import json
import re
from collections.abc import Iterator, Sequence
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
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    columns = [_plain(column) for column in table.columns]
    cells = gather(table.column_names, columns, np.arange(1, len(table) + 1))
    _note_lists(cells, [field.name for field in table.schema if pa.types.is_nested(field.type)])
    return cells


def read_json(text: str) -> Cells:
    """Read one object a line, or one array of objects. An absent key is a gap.

    An inner object's keys become columns such as "home.name".
    """
    if (listed := _as_one_array(text)) is not None:
        records = dict(enumerate(listed, 1))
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
    columns = [
        pair
        for name in names
        for pair in _flatten(name, [each.get(name) for each in records.values()])
    ]
    if not columns:
        raise InputError("The file is empty.")
    header, contents = zip(*columns, strict=True)
    cells = gather_values(header, contents, np.array(list(records)))
    _note_lists(cells, [name for name, values in columns if list in map(type, values)])
    return cells


def _as_one_array(text: str) -> list[Any] | None:
    """Return the records of a file that is one JSON value, or None for JSON Lines.

    An object may wrap the array, as in {"season": 2024, "matches": [...]}. Its other keys then
    apply to every record.
    """
    if text.lstrip().startswith("["):
        return _decode(text, 1)
    first_line, _, rest = text.strip().replace("\r", "\n").partition("\n")
    if not first_line.startswith("{") or (
        rest and not first_line.rstrip().endswith(("{", "[", ","))
    ):
        return None
    whole = _decode(text, 1)
    arrays = [
        key
        for key, value in whole.items()
        if isinstance(value, list) and set(map(type, value)) == {dict}
    ]
    if len(arrays) != 1:
        return [whole]
    records = whole.pop(arrays[0])
    return [whole | record for record in records]


def _flatten(name: str, values: list[Any]) -> Iterator[tuple[str, list[Any]]]:
    """Yield the name and the values of each column that one key's values make."""
    if dict not in map(type, values):
        yield name, values
        return
    others = [None if isinstance(value, dict) else value for value in values]
    if any(value is not None for value in others):
        yield name, others
    objects = [value if isinstance(value, dict) else {} for value in values]
    for key in dict.fromkeys(key for each in objects for key in each):
        yield from _flatten(f"{name}.{key}", [each.get(key) for each in objects])


def _note_lists(cells: Cells, names: list[str]) -> None:
    for name in {*map(tidy, names)} & cells.columns.keys():
        cells.flaws[name] = InputError(
            f"The column {name!r} holds lists, but a cell must hold one value. Give each entry a "
            "row or a column of its own, or delete that column.",
            column=name,
        )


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
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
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
