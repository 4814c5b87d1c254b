"""Reading a table of scores into a `Jury`, with an error that names the row at fault."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Ints
from prefelicit.panel.jury import Jury
from prefelicit.panel.scale import Scale, find_scale, read_scale
from prefelicit.tables.errors import (
    InputError,
    Position,
    Setting,
    listed,
)
from prefelicit.tables.frames import as_pandas, refuse_repeated_headers
from prefelicit.tables.headers import missing_columns
from prefelicit.tables.ids import encode_ids
from prefelicit.tables.missing_codes import refuse_codes
from prefelicit.tables.roles import find_roles

ROLES = ("expert", "project", "author")


@dataclass(frozen=True)
class Ids:
    """The distinct ids of one role, as sorted texts, and whether they came as whole numbers."""

    role: str
    texts: list[str]
    are_numbers: bool

    def __len__(self) -> int:
        return len(self.texts)

    def index(self) -> pd.Index:
        return pd.Index([*map(int, self.texts)] if self.are_numbers else self.texts, name=self.role)

    def find(self, column: pd.Series) -> Ints:
        """Return each value's position among the ids, or -1 for a gap or a new id."""
        codes, texts = encode_ids(column)
        return np.append(pd.Index(self.texts, object).get_indexer(texts), -1)[codes]


def id_columns(X: Any) -> dict[str, pd.Series]:
    """Return the experts, projects and authors of `X`; the authors are gaps if it has none."""
    X = as_pandas(X)
    if isinstance(X, dict):
        X = pd.DataFrame(X)
    elif not isinstance(X, pd.DataFrame):
        rows = X if isinstance(X, np.ndarray) else np.array(X, dtype=object)
        if rows.ndim != 2 or rows.shape[1] not in (2, 3):
            raise ValueError(
                f"X must have the columns expert, project and, optionally, author; its shape is "
                f"{rows.shape}."
            )
        X = pd.DataFrame(rows, columns=ROLES[: rows.shape[1]])
    refuse_repeated_headers(X.loc[:, X.columns.isin(ROLES)])
    headers = find_roles(X.columns, {}, optional=ROLES)
    if missing := [role for role in ("expert", "project") if role not in headers]:
        raise missing_columns(X.columns, missing)
    no_authors = {"author": pd.Series(np.full(len(X), np.nan))}
    return no_authors | {role: X[header] for role, header in headers.items()}


def read_panel(
    X: Any, y: Any, stated_scale: Sequence[float] | None
) -> tuple[Jury, Scale, dict[str, Ids]]:
    """Check the scores, and return them as arrays with their scale and the ids."""
    columns = id_columns(X)
    scores = _read_scores(y, len(columns["expert"]))
    (expert, experts), (project, projects), (author, authors) = (
        _encode(role, columns[role]) for role in ROLES
    )
    author_of = _one_author_each(project, author, projects, authors)
    if stated_scale is None:
        remedy = "state the lowest and highest marks with ", Setting("scale")
        refuse_codes(scores, remedy, one_digit=True)
    scale = find_scale(scores, stated_scale)
    if stated_scale is not None:
        check_scores(scores, scale, on_marks=read_scale(stated_scale)[2] is not None)
    jury = Jury(
        scale.to_steps(scores), expert, project, author_of, len(experts), len(authors), scale.top
    )
    return jury, scale, {"expert": experts, "project": projects, "author": authors}


def check_scores(scores: Floats, scale: Scale, on_marks: bool) -> None:
    """Refuse a score beyond the scale's ends or, with `on_marks`, between its marks."""
    inside = (scores >= scale.low) & (scores <= scale.high)
    valid = scale.is_mark(scores) & (np.abs(scores - scores.clip(scale.low, scale.high)) < 1e-9)
    if not (valid := valid if on_marks else inside).all():
        row = int(np.argmin(valid))
        steps = f" in steps of {scale.step:g}" * on_marks
        raise InputError(
            f"The score {scores[row]:.10g} at ",
            Position(row),
            f" is off the scale, which runs from {scale.low:g} to {scale.high:g}{steps}.",
            column="score",
        )


def _read_scores(y: Any, n_rows: int) -> Floats:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    given = np.asarray(y)
    if given.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"X has {n_rows} rows, but the scores have shape {given.shape}.")
    if not n_rows:
        raise ValueError("There are no scores.")
    given = given.ravel()
    scores = pd.to_numeric(pd.Series(given), errors="coerce").to_numpy(float, na_value=np.nan)
    if not np.isfinite(scores).all():
        row = int(np.argmin(np.isfinite(scores)))
        if pd.isna(given[row]):
            score, fault = "The score", "is missing (NaN). Leave that row out"
        else:
            score, fault = f"The score {str(given[row])!r}", "is not a finite number"
        raise InputError(f"{score} at ", Position(row), f" {fault}.", column="score")
    return scores


def _encode(role: str, column: pd.Series) -> tuple[Ints, Ids]:
    codes, texts = encode_ids(column)
    blank = np.array([not text.strip() for text in texts] + [True])
    codes = np.where(blank, -1, np.cumsum(~blank) - 1)[codes]
    texts = [text for text, skip in zip(texts, blank, strict=False) if not skip]
    if role != "author" and codes.min() < 0:
        row = Position(int(np.argmin(codes)))
        raise InputError(f"The {role} is missing at ", row, ".", column=role)
    kind = pd.api.types.infer_dtype(np.asarray(column.dropna().unique()))
    are_numbers = kind in ("integer", "floating") and all(
        text.removeprefix("-").isdecimal() for text in texts
    )
    return codes, Ids(role, texts, are_numbers)


def _one_author_each(project: Ints, author: Ints, projects: Ids, authors: Ids) -> Ints:
    """Return each project's author. One row that names the author is enough."""
    named = np.flatnonzero(author >= 0)
    first = named[~pd.Index(project[named]).duplicated()]
    author_of = np.full(len(projects), -1)
    author_of[project[first]] = author[first]
    clashes = named[author[named] != author_of[project[named]]]
    if len(clashes):
        row = clashes[0]
        earlier = first[project[first] == project[row]][0]
        raise InputError(
            f"Project {projects.texts[project[row]]!r} has two authors, "
            f"{authors.texts[author[earlier]]!r} and {authors.texts[author[row]]!r}, at ",
            *listed([Position(int(earlier)), Position(int(row))], "and"),
            ". Give a team one name, or different projects different ids.",
            column="author",
        )
    anonymous = author_of < 0
    author_of[anonymous] = len(authors) + np.arange(anonymous.sum())
    return author_of
