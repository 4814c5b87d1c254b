"""An options file as a participant meets it: names, features, passages and media."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from prefelicit.service.survey.media import MediaFile, find_media, names_media
from prefelicit.tables.errors import InputError, Setting
from prefelicit.tables.headers import find_column
from prefelicit.tables.ids import id_text
from prefelicit.tables.option_names import OptionColumns, name_options
from prefelicit.tables.vocabulary import is_id_header

_LONGEST_LABEL = 80  # longer text is a passage


@dataclass(frozen=True)
class Presentation:
    """What the organiser says about showing the options; docs/surveys.md has each."""

    folder: Path = Path()
    media: Sequence[str] = ()
    alt: str | None = None
    hide_names: bool = False


@dataclass(frozen=True)
class SurveyItems:
    """Every table is indexed by the options' labels.

    Attributes
    ----------
    known : the columns that a model may read, under its own names.
    features, passages : the short cells, and the long texts, that the cards show.
    context : what is the same for every option, and a model's context.
    media : by column, each option's file.
    alts : each option's description for a screen reader.
    """

    known: pd.DataFrame
    features: pd.DataFrame
    passages: pd.DataFrame
    context: pd.Series
    media: dict[str, dict[str, MediaFile]]
    alts: dict[str, str]
    shows_names: bool

    @classmethod
    def of(cls, table: pd.DataFrame, columns: OptionColumns, display: Presentation) -> Self:
        if len(table) < 2:
            raise ValueError(f"A question needs at least 2 options, but there are {len(table)}.")
        files = [find_column(table, name, Setting("media")) for name in display.media]
        alt = find_column(table, display.alt, Setting("alt")) if display.alt else None
        options = name_options(table, columns, None)
        labels = options.known.index
        rest = options.known.drop(columns=[columns.user, alt], errors="ignore")
        ignored = [find_column(table, name, Setting("ignore")) for name in columns.ignore]
        naming = [name for name in table if table[name].map(id_text).tolist() == labels.tolist()]
        files += [name for name in table if name not in ignored and names_media(table[name])]
        media = {
            name: {
                label: file
                for label, file in zip(labels, find_media(table[name], display.folder), strict=True)
                if file
            }
            for name in dict.fromkeys(files)
        }

        used = [*columns.features, *columns.context]
        # A copy of the names, or an id, would give hidden names away.
        ids = [name for name in rest if is_id_header(name) and not _is_long(rest[name])]
        spare = [name for name in (*naming, *ids) if name not in used]
        rest = rest.drop(columns=[*files, *spare], errors="ignore").dropna(axis=1, how="all")
        shows_names = bool(naming) and not (
            display.hide_names or {*naming} & {*files, *ignored, alt}
        )
        if shows_names and _is_long(labels.to_series()):
            rest, shows_names = rest.assign(**{naming[0]: labels}), False
        context = [name for name in columns.context if name in rest]
        passages = [name for name in rest if name not in used and _is_long(rest[name])]
        items = cls(
            options.known.drop(columns=columns.user, errors="ignore"),
            rest.drop(columns=[*passages, *context]),
            rest[passages],
            rest[context].iloc[0],
            media,
            table[alt].set_axis(labels).dropna().astype(str).to_dict() if alt else {},
            shows_names,
        )
        if not items.shown_columns:
            advice = "Add features, text or media files, or leave out ", Setting("hide_names"), "."
            raise InputError("The cards would show nothing. ", *advice)
        return items

    @property
    def labels(self) -> list[str]:
        return self.known.index.tolist()

    @property
    def shown_columns(self) -> list[str]:
        return [*["the names"] * self.shows_names, *self.media, *self.passages, *self.features]

    def digest(self) -> str:
        """Return a digest of the names and of what is shown, whatever the order of the rows."""
        cells = pd.concat([self.features, self.passages], axis=1).astype(object).map(id_text)
        for name, files in self.media.items():
            digests = {label: file.digest for label, file in files.items()}
            cells[name] = [digests.get(label) for label in self.labels]
        rows = {label: [*map(str, row)] for label, *row in cells.sort_index(axis=1).itertuples()}
        content = [sorted(cells.columns), rows, self.context.map(id_text).to_dict()]
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _is_long(column: pd.Series) -> bool:
    return any(isinstance(value, str) and len(value) > _LONGEST_LABEL for value in column)
