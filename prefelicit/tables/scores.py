"""A panel's file, whether it has one row per score or is a sheet of projects by experts."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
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
from prefelicit.tables.missing_codes import find_codes, gap_words, is_code
from prefelicit.tables.roles import find_roles, suggested_columns
from prefelicit.tables.summaries import experts_columns
from prefelicit.tables.unusable import leave_out
from prefelicit.tables.vocabulary import SUMMARIES, is_label_header

_MIN_SCORES = 20  # among fewer scores, one may stand apart by chance
_MIN_ROWS = 8  # among fewer rows, two experts' scores may never repeat by chance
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
    missing: Sequence[str],
    tell: Tell,
) -> pd.DataFrame:
    """Return the columns expert, project, score and perhaps author, indexed by the file's rows.

    Parameters
    ----------
    read : returns the file's table, given `read_table`'s `text`, `used` and `gaps`. A sheet is
        read twice, since only its headers show which columns hold scores.
    named : the column that the user named for each of the four roles, or None.
    missing : the numbers and words that stand for no score.
    """
    names = {role: name or role for role, name in named.items()}

    def without_ignored(text: list[Any], used: list[str] | None) -> pd.DataFrame:
        table = read(text=text, used=used, gaps=gap_words(missing))
        return table.drop(columns=[find_column(table, name, Setting("ignore")) for name in ignore])

    labels = [names["expert"], names["project"], names["author"], *ignore]
    table = without_ignored(labels, [names["score"]])
    headers = find_roles(table.columns, named, optional=named)
    if "expert" in headers or named["score"]:
        required = {role: role for role in _NEEDED} | headers
        headers = find_roles(table.columns, dict(sorted(required.items())))
        return _from_rows(table, headers, missing, tell)
    usual = {role: suggested_columns(table.columns, role) for role in _NEEDED}
    if not named["project"] and all(len(found) == 1 for found in usual.values()):
        guessed = {role: found[0] for role, found in usual.items()}
        return read_scores(read, {**named, **guessed}, ignore, missing, tell)
    headers.pop("score", None)
    if "project" not in headers:
        first = next((name for name in table if name not in headers.values()), table.columns[0])
        if not _is_an_experts(table, first):
            headers["project"] = first
    if "project" in headers:
        _check_one_row_each(table[headers["project"]])
    table = without_ignored([*labels, headers.get("project")], None)
    return _from_sheet(table, headers, missing, tell)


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
    if len(find_codes(values)):
        return  # the estimator refuses these, and names them all
    ordered = np.sort(values)
    spare = max(1, len(values) // 50)
    low, high = ordered[spare], ordered[-1 - spare]
    reach = 3 * max(high - low, 2)
    # A heavy tail thins out gradually. A typo follows a jump.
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


def _from_rows(
    table: pd.DataFrame, headers: Mapping[str, str], missing: Sequence[str], tell: Tell
) -> pd.DataFrame:
    scores = table[list(headers.values())].set_axis(list(headers), axis=1)
    faults = {"no score": scores["score"].isna() | is_code(scores["score"], missing)}
    faults |= {f"no {role}": scores[role].isna() for role in ("expert", "project")}
    # A jury seldom scores every project, and an unpivoted sheet has a row for each empty cell.
    return leave_out(scores, faults, tell, expected=["no score"])


def _is_an_experts(table: pd.DataFrame, first: str) -> bool:
    """Whether a sheet's first column holds scores like the rest, so that none names the projects.

    Its header must then be one of a series, such as 1, 2, 3 or J1, J2, J3, or its numbers must
    repeat as no ids of projects and experts could.
    """
    column, rest = table[first], table.drop(columns=first).select_dtypes("number")
    if not first or column.dtype.kind not in "if" or rest.empty or is_label_header(first):
        return False
    if len(column) > 2 and column.iloc[0] in (0, 1) and (column.diff().iloc[1:] == 1).all():
        return False
    is_among_them = rest.min(axis=None) <= column.median() <= rest.max(axis=None)
    if column.is_unique and not is_among_them:
        return False
    if len({re.sub(r"\d+$", "", name) for name in [first, *rest]}) == 1:
        _refuse_rows_of_scores(table)
        return True
    has_roles = any(suggested_columns(table.columns, role) for role in _NEEDED)
    is_all_scores = is_among_them and rest.shape[1] == table.shape[1] - 1 and not has_roles
    # Ids of a project and an expert would pair off once in some two columns.
    if is_all_scores and all(table.duplicated([*pair]).any() for pair in combinations(table, 2)):
        return True
    if column.is_unique and not column.is_monotonic_increasing:
        raise InputError(
            f"The numbers in column {first!r} may name the projects, or be an expert's scores. "
            "Name the projects' column with ",
            Setting("project"),
            ", adding one if there is none.",
            column=first,
        )
    return False


def _refuse_rows_of_scores(table: pd.DataFrame) -> None:
    """Refuse numbers whose first two columns pair off as experts and projects do."""
    ids = table.iloc[:, :2]
    if len(table) < _MIN_ROWS or table.shape[1] not in (3, 4) or ids.duplicated().any():
        return
    n_distinct = ids.nunique()
    is_sorted = any(column.is_monotonic_increasing for _, column in ids.items())
    if (n_distinct < len(table)).all() and (is_sorted or n_distinct.min() * 4 <= len(table)):
        raise InputError("The first two columns look like ids, and not scores. ", *_LONG_FORM)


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


def _from_sheet(
    table: pd.DataFrame, headers: Mapping[str, str], missing: Sequence[str], tell: Tell
) -> pd.DataFrame:
    ids = table[list(headers.values())].set_axis(list(headers), axis=1)
    rest = table.drop(columns=list(headers.values()))
    if "project" not in ids:
        tell("No column names the projects, so they are numbered from 1.")
        ids = ids.assign(project=np.arange(1, len(ids) + 1))
    cells = rest.select_dtypes(["number", "bool"]).astype(float)
    cells = cells.apply(lambda column: column.mask(is_code(column, missing)))
    cells = cells.dropna(axis=1, how="all")
    summary_rows = ids["project"].map(header_key).isin(SUMMARIES)
    for row, name in ids["project"][summary_rows].items():
        tell(f"Left out row {row}, {name!r}, as a summary.")
    cells = experts_columns(cells[~summary_rows])
    if left_out := [str(name) for name in rest if name not in cells]:
        tell(f"Left out columns that hold no expert's scores: {', '.join(left_out)}.")
    if cells.shape[1] < 2:
        raise InputError("A sheet needs columns of scores by two experts or more. ", *_LONG_FORM)
    _check_one_scale(cells)
    faults = {
        "no score": cells.isna().all(axis=1),
        "no project": ids["project"][cells.index].isna(),
    }
    cells = leave_out(cells, faults, tell, expected=["no score"])
    rows, columns = np.nonzero(cells.notna().to_numpy())
    scores = ids.loc[cells.index[rows]]
    return scores.assign(expert=cells.columns[columns], score=cells.to_numpy()[rows, columns])


def _check_one_scale(cells: pd.DataFrame) -> None:
    """Refuse a column, such as a budget or a year, whose numbers are nowhere near the rest."""
    if len(find_codes(cells.to_numpy())):
        return  # the estimator refuses these, and names them all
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
