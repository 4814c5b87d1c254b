"""Saving and loading models.

    model  <->  document of plain values  <->  zip of JSON and arrays
         `values`                      `archive`

A module for each family of models (`preferences`, `bases`, `ratings`, `panels`, `elicitors`) maps
its attributes to names in the file, so that renaming one never changes what a file means.
`migrations` brings an older document up to date, and `foreign` hands users' own objects to skops.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from prefelicit.files.models.archive import FORMAT_VERSION, read_archive, write_archive

__all__ = ["FORMAT_VERSION", "load", "save"]

# What an object of the wrong kind or shape can raise, in our code or in a library's.
_FAULTS = (
    ArithmeticError,
    AttributeError,
    ImportError,
    LookupError,
    MemoryError,
    RuntimeError,
    TypeError,
    ValueError,
)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Store `model`, which may be a pipeline or a search, at `path`.

    An earlier file stays whole unless the new one is complete. A model that could not be loaded
    again, such as one that holds a lambda, is refused with a ValueError.
    """
    from prefelicit.files.models.values import encode  # late, since it imports scikit-learn

    try:
        document = encode(model)
    except _FAULTS as error:
        raise ValueError(
            f"This model cannot be saved ({error}). Its functions and classes must be defined at "
            "the top of a module, and it may hold no lambda and no pandas object."
        ) from error
    write_archive(document, Path(path).expanduser())


def load(path: str | os.PathLike[str], *, trusted: Iterable[type | str] = ()) -> Any:
    """Return the model that `save` stored at `path`. Nothing is unpickled.

    Only a fixed list of types is built: ours, and scikit-learn's estimators and their parts.
    `trusted` adds classes or functions of your own, as objects or by their full names.
    """
    from prefelicit.files.models.foreign import untrusted_types
    from prefelicit.files.models.migrations import upgrade
    from prefelicit.files.models.values import decode

    listed = [trusted] if isinstance(trusted, str | type) else trusted
    names = {own if isinstance(own, str) else f"{own.__module__}.{own.__name__}" for own in listed}
    version, document = read_archive(path)
    try:
        document = upgrade(document, version)
        if not (strangers := sorted(untrusted_types(document) - names)):
            return decode(document)
    except _FAULTS as error:
        cause = f"{error} is missing." if isinstance(error, KeyError) else error
        raise ValueError(f"{path} cannot be loaded: {cause}") from error
    raise ValueError(
        f"{path} holds types that are not trusted: {', '.join(strangers)}. If you trust the "
        f"file, load it in Python with prefelicit.load(path, trusted={strangers})."
    )
