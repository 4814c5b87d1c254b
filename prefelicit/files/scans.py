"""Quick looks at a column's raw bytes, which spare a clean file the work of tidying it."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa


def for_each(action: Callable[[Any], Any], columns: Iterable[Any]) -> list[Any]:
    """Apply `action` to each column on all cores. Arrow and NumPy release the interpreter."""
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(action, columns))


def is_bare(column: pa.ChunkedArray) -> bool:
    """Whether no cell is "" or holds a space, a control character or anything beyond ASCII."""
    for chunk, starts, data in _raw(column):
        # As signed numbers, the bytes beyond ASCII are negative.
        if data[starts[0] : starts[-1]].view(np.int8).min(initial=127) <= ord(" "):
            return False
        if np.count_nonzero(starts[1:] == starts[:-1]) != chunk.null_count:
            return False
    return True


def may_span_lines(column: pa.ChunkedArray) -> bool:
    """Whether a cell holds a line end, or a lower control character."""
    return any(data.min(initial=255) <= ord("\r") for _, _, data in _raw(column))


def may_be_padded(column: pa.ChunkedArray) -> bool:
    """Whether a cell starts with 0 and then a digit or a letter."""
    for _, starts, data in _raw(column):
        firsts = starts[:-1][np.diff(starts) > 1]
        if (data.take(firsts[data.take(firsts) == ord("0")] + 1) >= ord("0")).any():
            return True
    return False


def _raw(column: pa.ChunkedArray) -> Iterator[tuple[pa.Array, np.ndarray, np.ndarray]]:
    """Yield each chunk of text, where its cells start (and the last ends), and its bytes."""
    for chunk in filter(len, column.chunks):
        _, offsets, data = chunk.buffers()
        starts = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
        yield chunk, starts, np.frombuffer(data or b"", np.uint8, starts[-1])
