"""A document of plain values as a zip file.

`prefelicit.json` states the format's version, and `model.json` holds the document. An array or a
string of bytes is a member of its own, for which the JSON has {"$member": its name}. JSON has no
infinity or NaN, so those are written as {"$float": "inf"} and so on.
"""

import io
import json
import math
import os
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from prefelicit import __version__
from prefelicit.files.atomic import atomic_write

FORMAT_VERSION = 2
_STAMP, _DOCUMENT = "prefelicit.json", "model.json"
_FIRST_NAME = 30  # the byte at which a zip file names its first member
_DAMAGE = (
    *(BadZipFile, EOFError, zlib.error, RuntimeError),  # of the zip
    *(LookupError, MemoryError, TypeError, ValueError),  # of a member
)


def write_archive(document: Any, path: Path) -> None:
    content = io.BytesIO()
    with ZipFile(content, "w") as members:
        members.writestr(_STAMP, json.dumps({"format": FORMAT_VERSION, "release": __version__}))
        members.writestr(_DOCUMENT, json.dumps(_as_json(document, members), allow_nan=False))
    with atomic_write(path) as file:
        file.write(content.getbuffer())


def read_archive(path: str | os.PathLike[str]) -> tuple[int, Any]:
    """Return the format's version and the document. That of format 1 is its members, by name."""
    content = Path(path).expanduser().read_bytes()
    version, document = None, None
    try:
        if b"PK\x03\x04".startswith(content[:4]):
            with ZipFile(io.BytesIO(content)) as members:
                version, document = _read_members(members)
    except _DAMAGE:
        raise ValueError(
            f"{path} is cut short or damaged. Copy it again, or train the model again."
        ) from None
    if version is None:
        raise ValueError(
            f"{path} is not a prefelicit model. Make one with `prefelicit train` or "
            "prefelicit.save."
        )
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has the newer format {version}, and prefelicit {__version__} reads "
            f"up to format {FORMAT_VERSION}. Upgrade prefelicit to open it."
        )
    return version, document


def holds_model(path: Path) -> bool:
    """Whether a file is one of our models, of any format, or the start of one that is cut short."""
    try:
        with ZipFile(path) as members:
            return _STAMP in members.namelist()
    except _DAMAGE:
        with path.open("rb") as file:
            start = file.read(_FIRST_NAME + len(_STAMP))
        return start[_FIRST_NAME:] == _STAMP.encode()


def _as_json(value: Any, members: ZipFile) -> Any:
    if isinstance(value, dict):
        return {name: _as_json(item, members) for name, item in value.items()}
    if isinstance(value, list):
        return [item if type(item) is str else _as_json(item, members) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if isinstance(value, bytes):
        members.writestr(name := f"{len(members.filelist)}.bin", value)
        return {"$member": name}
    if isinstance(value, np.ndarray):
        with members.open(name := f"{len(members.filelist)}.npy", "w", force_zip64=True) as file:
            np.save(file, value, allow_pickle=False)
        return {"$member": name}
    return value


def _read_members(members: ZipFile) -> tuple[int | None, Any]:
    def resolved(entry: dict[str, Any]) -> Any:
        if "$float" in entry:
            return float(entry["$float"])
        if "$member" in entry:
            content = members.read(entry["$member"])
            return read_array(content) if str(entry["$member"]).endswith(".npy") else content
        return entry

    if _STAMP not in members.namelist():
        return None, None
    version = json.loads(members.read(_STAMP))["format"]
    if type(version) is not int or version < 1:
        raise ValueError("The version is no whole number from 1 up.")
    if version > FORMAT_VERSION:
        return version, None
    if version == 1:
        return version, {name: members.read(name) for name in members.namelist()}
    return version, json.loads(members.read(_DOCUMENT), object_hook=resolved)


def read_array(content: bytes) -> np.ndarray:
    return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
