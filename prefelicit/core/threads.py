"""Sharing blocks of rows among cores.

Tall, narrow matrix products gain little from BLAS's own threads, and the pools of NumPy's and
SciPy's BLAS slow each other down. So a fit holds BLAS to one thread and runs blocks side by side.
Results come back in order, so they do not depend on the number of cores.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

_MAX_WORKERS = 8
_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def available_cores() -> int:
    """Return the threads that BLAS may use, which joblib lowers inside its workers."""
    return min((library.num_threads for library in _blas().lib_controllers), default=1)


@contextmanager
def block_threads() -> Iterator[None]:
    """Let `map_blocks` use the cores that BLAS would."""
    workers = min(available_cores(), _MAX_WORKERS)
    if workers == 1:
        yield
        return
    with _blas().limit(limits=1), ThreadPoolExecutor(workers) as pool:
        token = _pool.set(pool)
        try:
            yield
        finally:
            _pool.reset(token)


def map_blocks(function: Callable[[T], R], blocks: Sequence[T]) -> Iterable[R]:
    pool = _pool.get()
    return map(function, blocks) if pool is None or len(blocks) < 2 else pool.map(function, blocks)


def row_blocks(n_rows: int, most: int) -> list[slice]:
    """Split rows into equal slices of at most `most`: one, or an even number."""
    count = 1 if n_rows <= most else 2 * -(-n_rows // (2 * most))
    return [slice(n_rows * k // count, n_rows * (k + 1) // count) for k in range(count)]
