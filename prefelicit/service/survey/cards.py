"""Two options as cards, with the differences between their features marked."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.service.survey.items import SurveyItems
from prefelicit.service.survey.keys import SurveyKeys
from prefelicit.service.survey.media import MediaFile


@dataclass(frozen=True)
class CardRow:
    """A feature. A number has the length of its bar, and its excess over the other card's."""

    name: str
    text: str
    is_same: bool
    share: float | None = None
    excess: str = ""


@dataclass(frozen=True)
class Card:
    """All that a page may say of an option. `media` lists each file's kind and alias."""

    letter: str
    name: str
    alt: str
    media: list[tuple[str, str]]
    passages: list[str]
    rows: list[CardRow]


class CardMaker:
    def __init__(self, items: SurveyItems, keys: SurveyKeys) -> None:
        self._items, self._keys = items, keys
        self._values = {name: column.to_dict() for name, column in items.features.items()}
        self._ranges = {
            # Bars start at zero, so that their lengths compare as the numbers do.
            name: (min(column.min(), 0), max(column.max(), 0))
            for name, column in items.features.items()
            if column.dtype.kind in "iuf" and np.isfinite(column.dropna()).all()
        }
        self._decimals = {name: _decimals(items.features[name]) for name in self._ranges}
        # An alias changes with its file, so browsers may keep what they have loaded.
        self.files: dict[str, MediaFile] = {
            keys.alias(name, label, file.digest): file
            for name, files in items.media.items()
            for label, file in files.items()
            if file.kind != "text"
        }

    def pair(self, a: str, b: str) -> list[Card]:
        return [self._card("A", a, b), self._card("B", b, a)]

    def _card(self, letter: str, label: str, other: str) -> Card:
        items = self._items
        files = {name: files[label] for name, files in items.media.items() if label in files}
        return Card(
            letter,
            label if items.shows_names else "",
            items.alts.get(label, ""),
            [
                (file.kind, self._keys.alias(name, label, file.digest))
                for name, file in files.items()
                if file.kind != "text"
            ],
            [file.passage for file in files.values() if file.kind == "text"]
            + [str(text) for text in items.passages.loc[label].dropna()],
            [self._row(name, each[label], each[other]) for name, each in self._values.items()],
        )

    def _row(self, name: str, value: Any, other: Any) -> CardRow:
        if name not in self._ranges or pd.isna(value):
            return CardRow(
                feature_title(name), cell_words(value), cell_words(value) == cell_words(other)
            )
        (low, high), decimals = self._ranges[name], self._decimals[name]
        is_more = pd.notna(other) and value > other
        return CardRow(
            feature_title(name),
            cell_words(value, decimals),
            pd.notna(other) and value == other,
            (value - low) / (high - low or 1),
            f"+{cell_words(value - other, decimals)}" if is_more else "",
        )


def feature_title(header: str) -> str:
    """Return a header as a label.

    >>> feature_title("walk_time (min)"), feature_title("pH")
    ('Walk time (min)', 'pH')
    """
    words = header.replace("_", " ")
    return words[:1].upper() + words[1:] if words[:2].islower() else words


def cell_words(value: Any, decimals: int | None = None) -> str:
    """Return a value as a participant reads it.

    >>> cell_words(2.5, 2), cell_words(12000.0), cell_words(1999), cell_words(True)
    ('2.50', '12,000', '1999', 'yes')
    """
    if pd.isna(value):
        return "not known"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, int | float | np.number):
        return str(value)
    commas = "," if abs(float(value)) >= 10_000 else ""  # a year has none
    return format(value, f"z{commas}.10g" if decimals is None else f"z{commas}.{decimals}f")


def _decimals(column: pd.Series) -> int:
    """Return the decimals that a column was written with, but at most five significant digits."""
    values = column.dropna().to_numpy(float)
    most = max(4 - int(np.floor(np.log10(np.ptp(values) or np.abs(values).max() or 1))), 0)
    exact = (places for places in range(most) if (values.round(places) == values).all())
    return next(exact, most)
