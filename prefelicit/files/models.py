"""Saving and loading models.

A model file is a skops archive with one more member, which states the format's version.
"""

import io
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from prefelicit import __version__
from prefelicit.files.atomic import atomic_write
from prefelicit.files.trust import TRUSTED_TYPES, check_trees

FORMAT_VERSION = 1
_STAMP = "prefelicit.json"
_MOVED = {
    "preference.adaptive": "bases.adaptive",
    "preference.fixed": "bases.fixed",
    "prep.bases": "bases.named",
    "prep.columns": "tables.pairs",
    "prep.difference": "bases.difference",
    "prep.encoding": "tables.encoding",
    "prep.metrics": "evaluation.metrics",
    "prep.splitters": "evaluation.splitters",
}


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Store `model`, which may be a pipeline or a search, at `path`.

    An earlier file stays whole unless the new one is complete. A model that could not be loaded
    again, such as one that holds a lambda, is refused with a ValueError.
    """
    import skops.io

    from prefelicit.files.packing import packed

    archive = io.BytesIO()
    try:
        skops.io.dump(packed(model), archive)
        found = skops.io.get_untrusted_types(file=archive)
        if not TRUSTED_TYPES.issuperset(found):
            skops.io.load(archive, trusted=found)  # only a trial shows that a stranger comes back
    except (AttributeError, ImportError, TypeError, ValueError) as error:
        raise ValueError(
            f"This model cannot be saved ({error}). Its functions and classes must be defined at "
            "the top of a module, and it may hold no lambda and no pandas object."
        ) from error
    with ZipFile(archive, "a") as members:
        members.writestr(_STAMP, json.dumps({"format": FORMAT_VERSION, "release": __version__}))
    with atomic_write(Path(path).expanduser()) as file:
        file.write(archive.getbuffer())


def load(path: str | os.PathLike[str], *, trusted: Iterable[type | str] = ()) -> Any:
    """Return the model that `save` stored at `path`. Nothing is unpickled.

    Only a fixed list of types is built: ours, and scikit-learn's estimators and their parts.
    `trusted` adds classes or functions of your own, as objects or by their full names.
    """
    listed = [trusted] if isinstance(trusted, str | type) else trusted
    names = [own if isinstance(own, str) else f"{own.__module__}.{own.__name__}" for own in listed]
    archive = io.BytesIO(Path(path).expanduser().read_bytes())
    _check_format(archive, path)
    archive = _with_todays_modules(archive, path)

    import skops.io
    from skops.io.exceptions import UntrustedTypesFoundException

    allowed = TRUSTED_TYPES.union(names)
    try:
        model = skops.io.load(archive, trusted=sorted(allowed))
        check_trees(model)
    except UntrustedTypesFoundException:
        strangers = sorted(set(skops.io.get_untrusted_types(file=archive)) - allowed)
        raise ValueError(
            f"{path} holds types that are not trusted: {', '.join(strangers)}. If you trust the "
            f"file, load it in Python with prefelicit.load(path, trusted={strangers})."
        ) from None
    except BadZipFile:
        raise _damaged(path) from None
    except (AttributeError, ImportError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"{path} cannot be loaded: {error}") from error
    return model


def _check_format(archive: io.BytesIO, path: str | os.PathLike[str]) -> None:
    foreign = ValueError(
        f"{path} is not a prefelicit model. Make one with `prefelicit train` or prefelicit.save."
    )
    if not b"PK\x03\x04".startswith(archive.read(4)):
        raise foreign
    try:
        with ZipFile(archive) as members:
            stamp = json.loads(members.read(_STAMP)) if _STAMP in members.namelist() else None
        is_newer = stamp is not None and stamp["format"] > FORMAT_VERSION
    except (BadZipFile, EOFError, LookupError, RuntimeError, TypeError, ValueError):
        raise _damaged(path) from None
    if stamp is None:
        raise foreign
    if is_newer:
        raise ValueError(
            f"{path} has the newer format {stamp['format']}, and prefelicit {__version__} reads "
            f"up to format {FORMAT_VERSION}. Upgrade prefelicit to open it."
        )


def _damaged(path: str | os.PathLike[str]) -> ValueError:
    return ValueError(f"{path} is cut short or damaged. Copy it again, or train the model again.")


def _with_todays_modules(archive: io.BytesIO, path: str | os.PathLike[str]) -> io.BytesIO:
    renamed = io.BytesIO()
    try:
        with ZipFile(archive) as old, ZipFile(renamed, "w") as new:
            for name in old.namelist():
                content = old.read(name)
                for before, after in _MOVED.items() if name == "schema.json" else ():
                    content = content.replace(
                        f'"prefelicit.{before}'.encode(), f'"prefelicit.{after}'.encode()
                    )
                new.writestr(name, content)
    except BadZipFile:
        raise _damaged(path) from None
    return renamed
