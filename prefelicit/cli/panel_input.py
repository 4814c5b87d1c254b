"""Reading a panel's file, whether it has one row per score or is a sheet of projects by experts."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import click
import numpy as np
import pandas as pd

from prefelicit.cli.inputs import naming_rows, read_input
from prefelicit.cli.output import say
from prefelicit.files import find_column, match_columns
from prefelicit.files.columns import warn_of_near_twins
from prefelicit.tables.headers import header_key

_SUMMARY_ROWS = {"total", "sum", "mean", "average", "avg", "median"}
_SUMMARY_COLUMNS = _SUMMARY_ROWS | {"rank", "place", "score"}
_FEWEST_TELLING = 20  # among fewer scores, one may stand apart by chance
_LONG_FORM = "If each row is one score, name the columns with --expert, --project and --score."


def read_scores(data: str, flags: Mapping[str, str | None], ignore: Sequence[str]) -> pd.DataFrame:
    """Return the columns expert, project, score and perhaps author, indexed by the file's rows."""
    piped = click.open_file("-", "rb").read() if data == "-" else None
    names = {role: flag or role for role, flag in flags.items()}

    def read(text: list[Any], used: list[str] | None) -> pd.DataFrame:
        table = read_input(data if piped is None else BytesIO(piped), text=text, used=used)
        return table.drop(columns=[find_column(table, name, "--ignore") for name in ignore])

    labels = [names["expert"], names["project"], names["author"], *ignore]
    table = read(labels, [names["score"]])
    present = match_columns(table, names.values()).columns
    roles = [role for role in names if flags[role] or names[role] in present]
    if "expert" in roles or flags["score"]:
        roles = sorted({"expert", "project", "score", *roles})
        return _from_rows(table, {r: find_column(table, names[r], f"--{r}") for r in roles})
    headers = {role: find_column(table, names[role], f"--{role}") for role in roles}
    headers.pop("score", None)
    others = (name for name in table.columns if name not in headers.values())
    project = headers.setdefault("project", next(others, table.columns[0]))
    _check_one_row_each(table[project])
    return _from_sheet(read([*labels, project], None), headers)


def check_typing(scores: pd.DataFrame, scale_is_stated: bool) -> None:
    """Warn of one id in two spellings, and refuse a score that is far from all the rest."""
    for role in scores.columns.drop("score"):
        warn_of_near_twins(map(str, scores[role].dropna().unique()), f"The list of {role}s")
    values = pd.to_numeric(scores["score"], errors="coerce").to_numpy(float)
    if scale_is_stated or len(values) < _FEWEST_TELLING or not np.isfinite(values).all():
        return
    ordered = np.sort(values)
    spare = max(1, len(values) // 50)
    low, high = ordered[spare], ordered[-1 - spare]
    reach = 3 * max(high - low, 2)
    # A long tail has steps on the way out. A slip, or a code such as 999 for no score, has none.
    jumps = np.flatnonzero(np.diff(ordered) > reach)
    if len(jumps) and low < high:
        stray = ordered[0] if jumps[0] < spare else ordered[-1]
        raise ValueError(
            f"The score {stray:g} at position {np.argmax(values == stray)} is far from the rest, "
            f"most of which run from {low:g} to {high:g}. Mend it or leave its cell empty; if it "
            "is right, state the scale with --scale LOW HIGH."
        )


@contextmanager
def naming_cells(scores: pd.DataFrame) -> Iterator[None]:
    """As `naming_rows`, and where a row holds several scores, name the expert's column too."""
    try:
        with naming_rows(scores):
            yield
    except ValueError as error:
        _, found, rest = str(error.__cause__).partition(" at position ")
        if scores.index.is_unique or not found or not str(error).startswith("The score "):
            raise
        expert = scores["expert"].iloc[int(rest.split()[0])]
        raise ValueError(f"Column {expert!r}: {error}") from error


def _from_rows(table: pd.DataFrame, headers: Mapping[str, str]) -> pd.DataFrame:
    if len(set(headers.values())) < len(headers):
        raise ValueError("--expert, --project, --author and --score must name different columns.")
    scores = table[list(headers.values())].set_axis(list(headers), axis=1)
    blank = scores["score"].isna()
    if blank.any():
        say(f"Left out {blank.sum():,} rows with no score, the first at row {blank.idxmax()}.")
    return scores[~blank]


def _check_one_row_each(projects: pd.Series) -> None:
    repeats = projects.index[projects.duplicated() & projects.notna()]
    if len(repeats):
        repeated = projects[repeats[0]]
        raise ValueError(
            f"There is no column 'expert', and this is no sheet with a row per project: column "
            f"{projects.name!r} has {str(repeated)!r} at rows {(projects == repeated).idxmax()} "
            f"and {repeats[0]}. {_LONG_FORM}"
        )


def _from_sheet(table: pd.DataFrame, headers: Mapping[str, str]) -> pd.DataFrame:
    ids = table[list(headers.values())].set_axis(list(headers), axis=1)
    rest = table.drop(columns=list(headers.values()))
    cells = rest.select_dtypes(["number", "bool"]).dropna(axis=1, how="all").astype(float)
    summary_rows = ids["project"].map(header_key).isin(_SUMMARY_ROWS)
    for row, name in ids["project"][summary_rows].items():
        say(f"Left out row {row}, {name!r}, as a summary.")
    cells = cells[~summary_rows]
    cells = cells.drop(columns=[name for name in cells if _is_label(cells[name])])
    cells = cells.drop(columns=_totals(cells))
    if left_out := [str(name) for name in rest if name not in cells]:
        say(f"Left out columns that hold no expert's scores: {', '.join(left_out)}.")
    if cells.shape[1] < 2:
        raise ValueError(f"A sheet needs columns of scores by two experts or more. {_LONG_FORM}")
    _check_one_scale(cells)
    if (unscored := cells.isna().all(axis=1)).any():
        say(f"Left out {unscored.sum():,} projects with no score, first row {unscored.idxmax()}.")
    rows, columns = np.nonzero(cells.notna().to_numpy())
    scores = ids.loc[cells.index[rows]]
    return scores.assign(expert=cells.columns[columns], score=cells.to_numpy()[rows, columns])


def _is_label(column: pd.Series) -> bool:
    """Whether a column is named as a summary, or only numbers the rows."""
    counts_up = len(column) > 5 and (column.diff().iloc[1:] == 1).all()
    return bool(counts_up) or header_key(column.name) in _SUMMARY_COLUMNS


def _totals(cells: pd.DataFrame) -> list[str]:
    """Return the columns that are the others' sum or rounded mean, whatever they are named."""
    if len(cells) < 4 or cells.shape[1] < 3:
        return []
    total, count = cells.sum(axis=1), cells.count(axis=1)
    found = []
    for name, column in cells.items():
        others = total - column
        is_mean = np.allclose(column, others / (count - 1), rtol=0, atol=0.051)
        # An expert who agrees with all the rest also equals their mean, but uses the same marks.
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
        raise ValueError(
            f"Column {name!r} is on another scale than the rest: its median is {middles[name]:g}. "
            "If it holds no expert's scores, leave it out with --ignore."
        )
