"""A panel's file, whether it has one row per score or is a sheet of projects by experts."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.tables.errors import (
    InputError,
    Position,
    Row,
    Setting,
    Tell,
    listed,
)
from prefelicit.tables.headers import find_column, header_key
from prefelicit.tables.ids import warn_of_near_twins
from prefelicit.tables.roles import find_roles
from prefelicit.tables.vocabulary import SUMMARIES, USUAL_HEADERS

_MIN_SCORES = 20  # among fewer scores, one may stand apart by chance
_NEEDED = ("expert", "project", "score")
_LONG_FORM = (
    "If each row is one score, name the columns with ",
    *listed([*map(Setting, _NEEDED)], "and"),
    ".",
)


def read_scores(
    read: Callable[..., pd.DataFrame],
    named: Mapping[str, str | None],
    ignore: Sequence[str],
    tell: Tell,
) -> pd.DataFrame:
    """Return the columns expert, project, score and perhaps author, indexed by the file's rows.

    Parameters
    ----------
    read : returns the file's table, given `read_table`'s `text` and `used`. A sheet is read twice,
        since only its headers show which columns hold scores.
    named : the column that the user named for each of the four roles, or None.
    """
    names = {role: name or role for role, name in named.items()}

    def without_ignored(text: list[Any], used: list[str] | None) -> pd.DataFrame:
        table = read(text=text, used=used)
        return table.drop(columns=[find_column(table, name, Setting("ignore")) for name in ignore])

    labels = [names["expert"], names["project"], names["author"], *ignore]
    table = without_ignored(labels, [names["score"]])
    headers = find_roles(table.columns, named, optional=named)
    if "expert" in headers or named["score"]:
        required = {role: role for role in _NEEDED} | headers
        return _from_rows(table, find_roles(table.columns, dict(sorted(required.items()))), tell)
    headers.pop("score", None)
    others = (name for name in table.columns if name not in headers.values())
    project = headers.setdefault("project", next(others, table.columns[0]))
    _check_one_row_each(table[project])
    return _from_sheet(without_ignored([*labels, project], None), headers, tell)


def locate_in_file(error: InputError, scores: pd.DataFrame) -> InputError:
    """Name the file's rows in an error and, for a score in a sheet, its expert's column too."""
    located = error.located(scores.index)
    positions = [row.number for row in error.rows if isinstance(row, Position)]
    if scores.index.is_unique or error.column != "score" or not positions:
        return located
    return located.prefixed(f"Column {scores['expert'].iloc[positions[0]]!r}: ")


def check_typing(scores: pd.DataFrame, scale_is_stated: bool) -> None:
    """Warn of one id in two spellings, and refuse a score that is far from all the rest."""
    for role in scores.columns.drop("score"):
        warn_of_near_twins(map(str, scores[role].dropna().unique()), f"The list of {role}s")
    values = pd.to_numeric(scores["score"], errors="coerce").to_numpy(float)
    if scale_is_stated or len(values) < _MIN_SCORES or not np.isfinite(values).all():
        return
    ordered = np.sort(values)
    spare = max(1, len(values) // 50)
    low, high = ordered[spare], ordered[-1 - spare]
    reach = 3 * max(high - low, 2)
    # A heavy tail thins out gradually. A typo, or a code such as 999 for no score, follows a jump.
    jumps = np.flatnonzero(np.diff(ordered) > reach)
    if len(jumps) and low < high:
        stray = ordered[0] if jumps[0] < spare else ordered[-1]
        raise InputError(
            f"The score {stray:g} at ",
            Position(int(np.argmax(values == stray))),
            f" is far from the rest, most of which run from {low:g} to {high:g}. Mend it or leave "
            "its cell empty; if it is right, state the lowest and highest marks with ",
            Setting("scale"),
            ".",
            column="score",
        )


def _from_rows(table: pd.DataFrame, headers: Mapping[str, str], tell: Tell) -> pd.DataFrame:
    scores = table[list(headers.values())].set_axis(list(headers), axis=1)
    blank = scores["score"].isna()
    if blank.any():
        tell(f"Left out {blank.sum():,} rows with no score, the first at row {blank.idxmax()}.")
    return scores[~blank]


def _check_one_row_each(projects: pd.Series) -> None:
    repeats = projects.index[projects.duplicated() & projects.notna()]
    if len(repeats):
        repeated = projects[repeats[0]]
        rows = [Row((projects == repeated).idxmax()), Row(repeats[0])]
        raise InputError(
            "There is no column 'expert', and this is no sheet with a row per project: column "
            f"{projects.name!r} has {str(repeated)!r} at ",
            *listed(rows, "and"),
            ". ",
            *_LONG_FORM,
            column=projects.name,
        )


def _from_sheet(table: pd.DataFrame, headers: Mapping[str, str], tell: Tell) -> pd.DataFrame:
    ids = table[list(headers.values())].set_axis(list(headers), axis=1)
    rest = table.drop(columns=list(headers.values()))
    cells = rest.select_dtypes(["number", "bool"]).dropna(axis=1, how="all").astype(float)
    summary_rows = ids["project"].map(header_key).isin(SUMMARIES)
    for row, name in ids["project"][summary_rows].items():
        tell(f"Left out row {row}, {name!r}, as a summary.")
    cells = cells[~summary_rows]
    cells = cells.drop(columns=[name for name in cells if _is_label(cells[name])])
    cells = cells.drop(columns=_totals(cells))
    if left_out := [str(name) for name in rest if name not in cells]:
        tell(f"Left out columns that hold no expert's scores: {', '.join(left_out)}.")
    if cells.shape[1] < 2:
        raise InputError("A sheet needs columns of scores by two experts or more. ", *_LONG_FORM)
    _check_one_scale(cells)
    if (unscored := cells.isna().all(axis=1)).any():
        tell(f"Left out {unscored.sum():,} projects with no score, first row {unscored.idxmax()}.")
    rows, columns = np.nonzero(cells.notna().to_numpy())
    scores = ids.loc[cells.index[rows]]
    return scores.assign(expert=cells.columns[columns], score=cells.to_numpy()[rows, columns])


def _is_label(column: pd.Series) -> bool:
    """Whether a column is named as a summary, or only numbers the rows."""
    counts_up = len(column) > 5 and (column.diff().iloc[1:] == 1).all()
    return bool(counts_up) or header_key(column.name) in (*SUMMARIES, *USUAL_HEADERS["standing"])


def _totals(cells: pd.DataFrame) -> list[str]:
    """Return the columns that are the others' sum or rounded mean, whatever they are named."""
    if len(cells) < 4 or cells.shape[1] < 3:
        return []
    total, count = cells.sum(axis=1), cells.count(axis=1)
    found = []
    for name, column in cells.items():
        others = total - column
        is_mean = np.allclose(column, others / (count - 1), rtol=0, atol=0.051)
        # A unanimous expert also equals the others' mean. A computed mean has values of its own.
        own_marks = is_mean and not column.isin(cells.drop(columns=name).to_numpy().ravel()).all()
        if own_marks or np.allclose(column, others):
            found.append(str(name))
    return found


def _check_one_scale(cells: pd.DataFrame) -> None:
    """Refuse a column, such as a budget or a year, whose numbers are nowhere near the rest."""
    middles = cells.median()
    width = (cells.max() - cells.min()).median()
    strays = (middles - middles.median()).abs() > 4 * max(width, 2, abs(middles.median()) / 4)
    if strays.any():
        name = strays.idxmax()
        raise InputError(
            f"Column {name!r} is on another scale than the rest: its median is {middles[name]:g}. "
            "If it holds no expert's scores, leave it out with ",
            Setting("ignore"),
            ".",
            column=name,
        )
