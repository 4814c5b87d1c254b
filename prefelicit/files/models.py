"""Saving and loading models."""

import os
from collections.abc import Iterable
from typing import Any

from prefelicit.files.atomic import atomic_write


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Store `model` at `path`."""
    import skops.io

    with atomic_write(path) as file:
        skops.io.dump({"format": 1, "model": model}, file)


def load(path: str | os.PathLike[str], *, trusted: Iterable[type | str] = ()) -> Any:
    """Return the model stored at `path`."""
    import skops.io

    ours = [n for n in skops.io.get_untrusted_types(file=path) if n.startswith("prefelicit.")]
    return skops.io.load(path, trusted=[*ours, *trusted])["model"]
