"""Sharing blocks of rows among cores.

Tall, narrow matrix products gain little from BLAS's own threads, and the pools of NumPy's and
SciPy's BLAS slow each other down. So a fit holds BLAS to one thread and runs blocks side by side.
Results come back in order, so they do not depend on the number of cores.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")
_Map = Callable[..., Iterable[Any]]

_MAX_WORKERS = 8
_blas_owner = threading.Lock()


class _ThreadState(threading.local):
    mapper: Callable[[], _Map] | None = None  # None outside `block_threads`


_this_thread = _ThreadState()


def available_cores() -> int:
    """Return the number of threads that this process should keep busy.

    It is the lowest of: the cores that CPU affinity and a container's quota allow;
    OMP_NUM_THREADS, which joblib sets in its workers; and the limit of any BLAS that
    threadpoolctl can see.
    """
    return min(joblib.cpu_count(), _requested_threads())


@contextmanager
def block_threads() -> Iterator[None]:
    """Hold BLAS to one thread, and keep one pool for all the `map_blocks` calls of a fit."""
    if _this_thread.mapper is not None:
        yield
        return
    most = min(_requested_threads(), _MAX_WORKERS)  # read before we limit BLAS ourselves

    @cache  # counting cores reads files, which a small fit never needs
    def mapper() -> _Map:
        workers = min(joblib.cpu_count(), most)
        if workers == 1:
            return map
        return stack.enter_context(ThreadPoolExecutor(workers, initializer=_run_serially)).map

    with _single_threaded_blas(), ExitStack() as stack:
        _this_thread.mapper = mapper
        try:
            yield
        finally:
            _this_thread.mapper = None


def map_blocks(function: Callable[[T], R], blocks: Sequence[T]) -> Iterable[R]:
    """Apply `function` to each block, in parallel if there are several.

    Outside `block_threads` it starts a pool of its own, so a prediction needs no set-up.
    """
    if len(blocks) < 2:
        return map(function, blocks)
    if _this_thread.mapper is not None:
        return _this_thread.mapper()(function, blocks)
    with block_threads():
        return list(map_blocks(function, blocks))


def row_blocks(n_rows: int, most: int) -> list[slice]:
    """Split rows into equal slices of at most `most`: one, or an even number."""
    count = 1 if n_rows <= most else 2 * -(-n_rows // (2 * most))
    return [slice(n_rows * k // count, n_rows * (k + 1) // count) for k in range(count)]


def _requested_threads() -> int:
    limits = [library.num_threads for library in _blas().lib_controllers]
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if outermost.isdecimal():
        limits.append(int(outermost))
    return min(filter(None, limits), default=sys.maxsize)


def _run_serially() -> None:
    """Keep a worker from starting a pool inside its own."""
    _this_thread.mapper = lambda: map


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _single_threaded_blas() -> Iterator[None]:
    """Limit BLAS, unless another thread already has.

    The limit is process-wide. A second thread would save the first one's limit of 1 as the
    original, and restore it for good.
    """
    if not _blas_owner.acquire(blocking=False):
        yield
        return
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _blas_owner.release()
