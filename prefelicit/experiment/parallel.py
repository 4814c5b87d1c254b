"""Running tasks through joblib, on this machine or on a Dask cluster, with a progress bar."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

import joblib
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from threadpoolctl import threadpool_limits

Result = TypeVar("Result")

CONNECT_SECONDS = 10


def run_tasks(
    function: Callable[..., Result],
    tasks: Sequence[Mapping[str, Any]],
    *,
    n_jobs: int = 1,
    scheduler: str | None = None,
    threads: int | None = None,
    description: str = "Running",
) -> Iterator[tuple[int, Result]]:
    """Yield `(position, function(**tasks[position]))` for every task, as each one finishes.

    `scheduler` is the address of a Dask scheduler, which takes the place of `n_jobs` local
    processes. `threads` limits BLAS in each task. Progress goes to standard error.
    """
    if not tasks:
        return
    calls = (
        joblib.delayed(_numbered)(position, function, task, threads)
        for position, task in enumerate(tasks)
    )
    with _backend(n_jobs, scheduler), _progress(description, len(tasks)) as advance:
        results = joblib.Parallel(return_as="generator_unordered", batch_size=1)(calls)
        try:
            for finished in results:
                yield finished
                advance()
        finally:
            # After Ctrl-C, joblib warns of the tasks that it drops.
            with warnings.catch_warnings(action="ignore"):
                results.close()


def _numbered(
    position: int, function: Callable[..., Result], task: Mapping[str, Any], threads: int | None
) -> tuple[int, Result]:
    with threadpool_limits(threads) if threads else nullcontext():
        return position, function(**task)


@contextmanager
def _backend(n_jobs: int, scheduler: str | None) -> Iterator[None]:
    if scheduler is None:
        with joblib.parallel_config(n_jobs=n_jobs):
            yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise ConnectionError("A scheduler needs Dask: pip install 'dask[distributed]'.") from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError):
        raise ConnectionError(f"No Dask scheduler answers at {scheduler}.") from None
    with (
        client,
        joblib.parallel_config("dask", n_jobs=-1, wait_for_workers_timeout=CONNECT_SECONDS),
    ):
        try:
            joblib.effective_n_jobs(-1)  # waits for a worker, and makes an adaptive cluster grow
        except TimeoutError:
            raise ConnectionError(
                f"The Dask scheduler at {scheduler} has no workers. Start one with "
                f"`dask worker {scheduler}`."
            ) from None
        yield


@contextmanager
def _progress(description: str, total: int) -> Iterator[Callable[[], None]]:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task(description, total=total)

        def advance() -> None:
            bar.advance(task)
            done = int(bar.tasks[0].completed)
            # A log file gets a line at each quarter in place of the bar.
            if bar.disable and 4 * done // total > 4 * (done - 1) // total:
                console.out(f"{description}: {done}/{total}", highlight=False)

        yield advance
