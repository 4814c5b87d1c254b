"""The files that the options name, which are the only ones served."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from prefelicit.tables.errors import InputError, Part, Row, Setting

MAX_PASSAGE = 200_000  # bytes of a text file
_SAMPLED = 2**20

# Our own list, and not the machine's: nothing here may be a page that runs in our origin.
TYPES = {
    **{f".{name}": f"image/{name}" for name in ("avif", "bmp", "gif", "jpeg", "png", "webp")},
    **{f".{name}": f"audio/{name}" for name in ("aac", "flac", "ogg", "wav")},
    **{f".{name}": f"video/{name}" for name in ("mp4", "webm")},
    ".jpg": "image/jpeg",
    ".svg": "image/svg+xml",
    ".m4a": "audio/mp4",
    ".mp3": "audio/mpeg",
    ".opus": "audio/ogg",
    ".mov": "video/quicktime",
    ".txt": "text/plain",
}


@dataclass(frozen=True)
class MediaFile:
    """A file's real path and its type. A text file is read once, into `passage`."""

    path: Path
    type: str
    passage: str = ""

    @property
    def kind(self) -> str:
        return self.type.partition("/")[0]

    def is_in_place(self) -> bool:
        """Whether the file is still there, and has not become a link to another."""
        return self.path.is_file() and self.path.resolve() == self.path

    @cached_property
    def digest(self) -> str:
        """A digest of the size and both ends, since videos can take minutes to read."""
        size = self.path.stat().st_size
        with self.path.open("rb") as file:
            start = file.read(_SAMPLED)
            file.seek(max(size - _SAMPLED, len(start)))
            return hashlib.sha256(start + file.read() + str(size).encode()).hexdigest()


def names_media(column: pd.Series) -> bool:
    """Whether most of a column's values end as a media file's name does."""
    values = column.dropna()
    return (
        sum(Path(str(value).strip()).suffix.lower() in TYPES for value in values) > len(values) / 2
    )


def find_media(column: pd.Series, folder: Path) -> list[MediaFile | None]:
    """Return the file that each row names, or None for a gap."""
    folder = folder.resolve()
    return [
        None if pd.isna(name) else _find(str(name).strip(), folder, Row(row), str(column.name))
        for row, name in column.items()
    ]


def _find(name: str, folder: Path, row: Row, header: str) -> MediaFile:
    def fault(*problem: Part) -> InputError:
        return InputError(f"{header!r} in ", row, f" names {name!r}, ", *problem, column=header)

    if "://" in name:
        advice = "Save the file beside the options, or ", Setting("ignore", header), "."
        raise fault("but the pages load nothing from other hosts. ", *advice)
    if (kind := TYPES.get(Path(name).suffix.lower())) is None:
        raise fault(f"which cannot be shown. These can: {' '.join(sorted(TYPES))}.")
    path = (folder / name.replace("\\", "/")).resolve()
    advice = "Name the files' folder with ", Setting("media_folder"), "."
    if not path.is_relative_to(folder):
        raise fault(f"which leads outside {folder}. ", *advice)
    if not path.is_file():
        raise fault(f"which is not a file in {folder}. ", *advice)
    if kind != "text/plain":
        return MediaFile(path, kind)
    if path.stat().st_size > MAX_PASSAGE:
        raise fault(f"which is longer than {MAX_PASSAGE:,} bytes.")
    try:
        return MediaFile(path, kind, path.read_text(encoding="utf-8-sig").strip())
    except UnicodeDecodeError:
        raise fault("which is not in UTF-8. Save it so.") from None
