"""The columns of a panel's sheet that describe the projects or sum up the experts' scores."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from prefelicit.tables.headers import header_key
from prefelicit.tables.vocabulary import SUMMARIES, USUAL_HEADERS

_DESCRIPTIONS = ("round", "heat", "group", "category", "track", "session", "order", "year")
# Max and SD may also be an expert's name or initials, so the values must agree too.
_STATISTIC = re.compile(
    r"\b(min(imum)?|max(imum)?|low(est)?|high(est)?|range|spread|sd|std|st ?dev|var(iance)?|n|num|"
    rf"count|votes|reviews|ratings|final|result|overall|mos|{'|'.join(SUMMARIES)})\b"
)
_LEAST_ROWS, _ROUNDING = 4, 0.051


def experts_columns(cells: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that are neither labels nor computed from the others."""
    cells = cells.drop(columns=[name for name in cells if _is_label(cells[name])])
    if len(cells) < _LEAST_ROWS:
        return cells
    # Several summaries may follow the scores, so each is first set against the columns before it.
    kept: list[str] = []
    for name in cells:
        if not _is_computed(cells[name], cells[kept]):
            kept.append(name)
    cells = cells[kept]
    return cells[[name for name in kept if not _is_computed(cells[name], cells.drop(columns=name))]]


def _is_label(column: pd.Series) -> bool:
    """Whether a column is named as a summary or a description, or only numbers the rows."""
    counts_up = len(column) > 5 and (column.diff().iloc[1:] == 1).all()
    labels = (*SUMMARIES, *USUAL_HEADERS["standing"], *_DESCRIPTIONS)
    return bool(counts_up) or header_key(column.name) in labels


def _is_computed(column: pd.Series, others: pd.DataFrame) -> bool:
    """Whether a column is the others' sum or a rounded statistic of theirs."""
    rows = column.notna()
    if others.shape[1] < 2 or rows.sum() < _LEAST_ROWS:
        return False
    column, others = column[rows], others[rows]
    if np.allclose(column, others.sum(axis=1)):
        return True
    # A unanimous expert also equals the others' mean. A computed one has values of its own.
    is_named = bool(_STATISTIC.search(header_key(column.name)))
    if not is_named and np.isin(column.unique(), others.to_numpy()).all():
        return False
    return any(np.allclose(column, each, rtol=0, atol=_ROUNDING) for each in _statistics(others))


def _statistics(scores: pd.DataFrame) -> Iterator[pd.Series]:
    low, high, count = scores.min(axis=1), scores.max(axis=1), scores.count(axis=1)
    trimmed = scores.sum(axis=1) - low - high
    yield from (scores.mean(axis=1), scores.median(axis=1), low, high, high - low, count)
    yield from (trimmed, trimmed / (count - 2))
    for ddof in (0, 1):
        variance = scores.var(axis=1, ddof=ddof).fillna(0)
        yield from (variance, variance**0.5)
