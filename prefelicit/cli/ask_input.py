"""The options that `prefelicit ask` reads: what names them, and what the elicitor may see."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from prefelicit.cli.inputs import read_input
from prefelicit.cli.output import say
from prefelicit.files import find_column, match_columns
from prefelicit.tables.ids import id_text
from prefelicit.tables.times import holds_times
from prefelicit.tables.vocabulary import is_id_header

_USUAL_NAMES = ["option", "name", "item", "title", "label", "id"]


@dataclass(frozen=True)
class Options:
    table: pd.DataFrame  # as in the file
    shown: pd.DataFrame  # to the person, by label
    known: pd.DataFrame  # to the elicitor, by label
    user: str | None


def read_options(
    path: str, model: Any, option: str | None, ignore: Sequence[str], user: str | None
) -> Options:
    features = getattr(model, "features_", [])
    names = [*features, *getattr(model, "context_", [])]
    user_column = getattr(model, "user", None) or "user"
    labels = [option, user_column, *ignore, *(name for name in _USUAL_NAMES if name not in names)]
    labels += getattr(model, "categories_", [])
    table = read_input(path, text=labels, used=None if model is None else names)
    ignored = [find_column(table, name, "--ignore") for name in ignore]
    needed = [find_column(table, name, "a feature of the model") for name in features]
    if clash := set(ignored) & set(needed):
        raise ValueError(f"The model needs the column {min(clash)!r}, so it cannot be ignored.")
    header = find_column(table, option, "--option") if option else _find_names(table, needed)
    index = _labels(table, header)
    known = table.drop(columns=[*ignored, *[header] * (header not in needed)], errors="ignore")
    known = match_columns(known, [*names, user_column]).set_axis(index)
    if model is None:
        # What was read as text is a category, even if its levels are digits.
        known = known.astype({n: "category" for n, c in known.items() if _holds_codes(c)})
    if user is None and user_column in known and known[user_column].nunique() == 1:
        user = id_text(known[user_column].dropna().iloc[0])
    if user is not None:
        known[user_column] = user = _checked(user, model)
    shown = table.set_axis(index)
    if header is None:
        shown.insert(0, "option", index, allow_duplicates=True)
    return Options(table, shown, known, user)


def _find_names(table: pd.DataFrame, needed: list[str]) -> str | None:
    """Return the column that names the options, if one does."""
    spelled = zip(match_columns(table, _USUAL_NAMES).columns, table.columns, strict=True)
    usual = {name: header for name, header in spelled if name in _USUAL_NAMES}
    headers = [usual[name] for name in _USUAL_NAMES if name in usual]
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
        raise ValueError(f"Row {column.isna().idxmax()} has no name in the column {header!r}.")
    if not column.is_unique:
        name = column[column.duplicated()].iloc[0]
        first, second = column.index[column == name][:2]
        raise ValueError(f"Rows {first} and {second} are both named {name!r}. Rename one of them.")
    return pd.Index(column.map(id_text).to_list())


def _holds_codes(column: pd.Series) -> bool:
    return _holds_labels(column) and not column.is_unique


def _holds_labels(column: pd.Series) -> bool:
    return column.dtype.kind == "O" and not holds_times(column)


def _checked(user: str, model: Any) -> str:
    if not (user := user.strip()):
        raise ValueError("--user is empty. Give an id, or leave the flag out.")
    if len(getattr(model, "users_", [])):
        known = user in model.users_
        say(f"Starting from {f'what the model knows of {user}' if known else 'the population'}.")
    return user
