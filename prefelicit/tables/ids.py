"""Ids as text, so that 7, 7.0 and "7" name the same thing whichever format each came in."""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Ints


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
    codes, distinct = pd.factorize(values)
    texts = [id_text(value) for value in distinct.tolist()]
    ids = sorted(set(texts))
    positions = {text: position for position, text in enumerate(ids)}
    return np.array([*map(positions.__getitem__, texts), -1])[codes], ids
