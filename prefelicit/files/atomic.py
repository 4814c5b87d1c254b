"""Replacing a file all at once, so that a failure leaves the earlier one whole."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path` only if the block finishes.

    Missing folders are made, and an earlier file's permissions are kept. After an error or
    Ctrl-C, `path` is as it was and nothing is left behind::

        with atomic_write("report.html") as file:
            file.write(page.encode())
    """
    if Path(path).exists() and not Path(path).is_file():
        # A device or a pipe must be written to, never replaced.
        with _blaming(path), Path(path).open("wb") as file:
            yield file
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.tmp")
    with _blaming(path, draft):
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    _sync_folder(target.parent)


def _sync_folder(folder: Path) -> None:
    """Make the new name survive a power cut, on the systems that can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _blaming(path: str | os.PathLike[str], draft: Path | None = None) -> Iterator[None]:
    """Name the user's `path` in a system error that names no file, or only our `draft`."""
    try:
        yield
    except OSError as error:
        if error.errno is None or (error.filename and Path(error.filename) != draft):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
