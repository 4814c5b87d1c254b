"""Numbering the values of long columns, which is most of the time that a large fit takes."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from prefelicit.core.arrays import Ints

LONG_COLUMN = 50_000
_SAMPLE = 20_000


def factorize(values: Any) -> tuple[Ints, list[Any]]:
    """Return a code for each value, and the value that each code stands for.

    A value may have several codes, and a code may be unused. A gap is None or NaN.

    >>> factorize(np.array(["b", None, "b"], dtype=object))
    (array([0, 1, 0]), ['b', None])
    """
    if isinstance(values, pd.Categorical):
        return _with_gaps(values.codes, values.categories.tolist())
    if isinstance(values, pd.arrays.ArrowExtensionArray):
        encoded = pa.array(values).dictionary_encode()
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        codes = encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
        return _with_gaps(codes.to_numpy(), encoded.dictionary.to_pylist())
    if isinstance(values, pd.arrays.NumpyExtensionArray):
        values = np.asarray(values)
    if isinstance(values, np.ndarray) and len(values) >= LONG_COLUMN:
        if values.dtype.kind in "iu":
            low, high = int(values.min()), int(values.max())
            if high - low < 1_000:
                return np.subtract(values, low, dtype=np.intp), list(range(low, high + 1))
        elif values.dtype.kind == "U":
            return _by_bytes(np.ascontiguousarray(values))
        elif values.dtype == object and (found := _by_address(values)):
            return found
    return _by_value(values)


def _by_value(values: Any) -> tuple[Ints, list[Any]]:
    codes, distinct = pd.factorize(values)
    return _with_gaps(codes, distinct.tolist())


def _with_gaps(codes: Ints, distinct: list[Any]) -> tuple[Ints, list[Any]]:
    if codes.min(initial=0) >= 0:
        return codes, distinct
    return np.where(codes < 0, np.intp(len(distinct)), codes), [*distinct, None]


def _by_bytes(values: np.ndarray) -> tuple[Ints, list[Any]]:
    buffers = [None, pa.py_buffer(values.view(np.uint8))]
    array = pa.Array.from_buffers(pa.binary(values.itemsize), len(values), buffers)
    encoded = array.dictionary_encode()
    distinct = np.frombuffer(b"".join(encoded.dictionary.to_pylist()), dtype=values.dtype)
    return encoded.indices.to_numpy(), distinct.tolist()


def _by_address(values: np.ndarray) -> tuple[Ints, list[Any]] | None:
    """Hash the objects' addresses, not their text, where a column repeats the same objects."""
    sample = np.frombuffer(values[:_SAMPLE].tobytes(), dtype=np.intp)
    if len(pd.unique(sample)) > 0.9 * _SAMPLE:
        return None
    codes, addresses = pd.factorize(np.frombuffer(values.tobytes(), np.intp), size_hint=_SAMPLE)
    rows = np.empty(len(addresses), dtype=np.intp)
    rows[codes] = np.arange(len(codes))
    merged, distinct = _by_value(values[rows])
    return (codes if (merged == np.arange(len(rows))).all() else merged[codes]), distinct
