"""A file of options to ask about: which column names them, and which describe them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from prefelicit.tables.errors import (
    InputError,
    Row,
    Setting,
    listed,
)
from prefelicit.tables.headers import find_column, match_columns
from prefelicit.tables.ids import id_text
from prefelicit.tables.roles import suggested_columns
from prefelicit.tables.times import holds_times
from prefelicit.tables.vocabulary import USUAL_HEADERS, is_id_header


@dataclass(frozen=True)
class NamedOptions:
    """Two views of a table, each indexed by the options' names."""

    shown: pd.DataFrame  # to the person
    known: pd.DataFrame  # to the elicitor
    user: str | None


@dataclass(frozen=True)
class OptionColumns:
    """What the user and a trained model, if there is one, say about the columns."""

    option: str | None = None
    ignore: Sequence[str] = ()
    user: str = "user"
    features: Sequence[str] = ()
    context: Sequence[str] = ()
    categories: Sequence[str] = ()

    def reading(self) -> dict[str, Any]:
        """Return the arguments of `read_table` that keep names as typed."""
        used = [*self.features, *self.context]
        usual = [name for name in USUAL_HEADERS["option"] if name not in used]
        labels = [self.option, self.user, *self.ignore, *usual, *self.categories]
        return {"text": labels, "used": used or None}


def name_options(table: pd.DataFrame, columns: OptionColumns, user: str | None) -> NamedOptions:
    """Label the options. The person is `user`, or else the only one that the table names."""
    ignored = [find_column(table, name, Setting("ignore")) for name in columns.ignore]
    needed = [find_column(table, name, "a feature of the model") for name in columns.features]
    if clash := set(ignored) & set(needed):
        raise ValueError(f"The model needs the column {min(clash)!r}, so it cannot be ignored.")
    header: str | None
    if columns.option:
        header = find_column(table, columns.option, Setting("option"))
    else:
        header = _find_names(table, needed)
    index = _labels(table, header)
    known = table.drop(columns=[*ignored, *[header] * (header not in needed)], errors="ignore")
    known = match_columns(known, [*columns.features, *columns.context, columns.user])
    known = known.set_axis(index)
    if not columns.features:
        # What was read as text is a category, even if its levels are digits.
        known = known.astype({n: "category" for n, c in known.items() if _holds_codes(c)})
    if user is None and columns.user in known and known[columns.user].nunique() == 1:
        user = id_text(known[columns.user].dropna().iloc[0])
    if user is not None:
        known[columns.user] = user
    shown = table.set_axis(index)
    if header is None:
        shown.insert(0, "option", index, allow_duplicates=True)
    return NamedOptions(shown, known, user)


def _find_names(table: pd.DataFrame, needed: list[str]) -> str | None:
    """Return the column that names the options, if one does."""
    headers = suggested_columns(table.columns, "option")
    headers += [name for name, column in table.items() if _holds_labels(column)]
    headers += [name for name in table if is_id_header(name)]
    for header in headers:
        column = table[header]
        alone = table.shape[1] == 1
        if header not in needed and (alone or (column.is_unique and not column.hasnans)):
            return header
    return None


def _labels(table: pd.DataFrame, header: str | None) -> pd.Index:
    if header is None:
        return pd.Index([f"row {number}" for number in table.index])
    column = table[header]
    if column.hasnans:
        row = Row(column.isna().idxmax())
        raise InputError(f"The column {header!r} has no name in ", row, ".", column=header)
    if not column.is_unique:
        name = column[column.duplicated()].iloc[0]
        rows = listed([*map(Row, column.index[column == name][:2])], "and")
        raise InputError(
            "The options in ",
            *rows,
            f" are both named {name!r}. Rename one of them.",
            column=header,
        )
    return pd.Index(column.map(id_text).to_list())


def _holds_codes(column: pd.Series) -> bool:
    return _holds_labels(column) and not column.is_unique


def _holds_labels(column: pd.Series) -> bool:
    return column.dtype.kind == "O" and not holds_times(column)
