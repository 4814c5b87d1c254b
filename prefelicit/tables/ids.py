"""Ids as text, so that 7, 7.0 and "7" name the same thing whichever format each came in."""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from prefelicit.core.arrays import Ints
from prefelicit.tables.codes import factorize_known

_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9]\d*))(\.0)?")


def id_text(value: Any) -> str:
    """Return the spelling by which an id is matched. Text stays as typed.

    >>> id_text(7.0), id_text(7), id_text("007")
    ('7', '7', '007')
    """
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def label_key(text: str) -> str:
    """Return what spellings of one label have in common, if they differ in case or spacing.

    >>> label_key(" Night  BUS") == label_key("night bus")
    True
    """
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def encode_ids(values: Any) -> tuple[Ints, list[str]]:
    """Return each value's position among the sorted distinct ids (-1 for a gap), and those ids.

    >>> encode_ids(np.array(["b", 7, None, "7"], dtype=object))
    (array([ 1,  0, -1,  0]), ['7', 'b'])
    """
    codes, distinct = factorize_known(values)
    return _renumber(codes, [id_text(value) for value in distinct])


def read_ids(values: Any, known: np.ndarray | None = None) -> tuple[Ints, list[str]]:
    """As `encode_ids`, but as a file's ids are read: spaces around one go, and a blank is a gap.

    `known` holds a fitted model's ids, sorted. They keep their spelling, and a whole number finds
    its id with or without the ".0" that a column of floats leaves.

    >>> read_ids(np.array([" 7", "7.0", "", "8.0"]), known=np.array(["7"]))
    (array([ 0,  0, -1,  1]), ['7', '8.0'])
    """
    codes, distinct = factorize_known(values)
    typed = [id_text(value) for value in distinct]
    if known is None or not len(known):
        return _renumber(codes, [text.strip() or None for text in typed])
    texts: list[str | None] = [*typed]
    new = np.flatnonzero(locate_ids(typed, known) < 0)
    if not len(new):
        return _renumber(codes, texts)
    stripped = [typed[code].strip() for code in new]
    others = [_other_spelling(text) for text in stripped]
    respelled = (locate_ids(stripped, known) < 0) & (locate_ids(others, known) >= 0)
    for code, text, other, use_other in zip(new, stripped, others, respelled, strict=True):
        texts[code] = other if use_other else text or None
    return _renumber(codes, texts)


def locate_ids(ids: list[str], known: np.ndarray) -> Ints:
    """Return the position of each id among the sorted `known`, or -1."""
    if not ids or not len(known):
        return np.full(len(ids), -1)
    wanted = np.array(ids)
    places = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
    return np.where(known[places] == wanted, places, -1)


def warn_of_near_twins(labels: Iterable[str], place: str) -> None:
    """Warn of the first two labels that differ only in case, spacing, width or a final stop."""
    seen: dict[str, str] = {}
    for label in labels:
        key = label_key(unicodedata.normalize("NFKC", label)).rstrip(".")
        if (twin := seen.setdefault(key, label)) != label:
            warnings.warn(
                f"{place} holds both {twin!r} and {label!r}, which count as two labels.",
                stacklevel=2,
            )
            return


def _other_spelling(text: str) -> str:
    """Turn "7" into "7.0" and back. Any other text stays."""
    number = _WHOLE_NUMBER.fullmatch(text)
    return text if not number else number[1] if number[2] else f"{text}.0"


def _renumber(codes: Ints, texts: Sequence[str | None]) -> tuple[Ints, list[str]]:
    """Merge the codes that share a text, and sort them by it. None is a gap."""
    ids = sorted({text for text in texts if text is not None})
    positions = {None: -1} | {text: position for position, text in enumerate(ids)}
    return np.array([*map(positions.__getitem__, texts), -1])[codes], ids
