"""A file of comparisons between named items: by outcome, by winner and loser, or by two scores."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.tables.errors import (
    InputError,
    Row,
    Setting,
    Tell,
    listed,
)
from prefelicit.tables.headers import MAX_NAMES_SHOWN, find_column, header_key
from prefelicit.tables.matrix import is_matrix
from prefelicit.tables.outcomes import ANSWER_WORDS, read_outcomes
from prefelicit.tables.roles import find_roles, suggested_columns, suggested_items
from prefelicit.tables.vocabulary import ITEM_PAIRS, USUAL_HEADERS
from prefelicit.tables.wording import first_few

_ROLES = ("a", "b", "outcome", "winner", "loser", "score_a", "score_b")


@dataclass(frozen=True)
class Matches:
    """The arguments of `PairedComparisonModel.fit`, with `y` as signed grades."""

    X: pd.DataFrame
    y: np.ndarray
    weights: pd.Series | np.ndarray | None = None
    judges: pd.Series | None = None


@dataclass(frozen=True)
class MatchColumns:
    """The columns that the user named, and how to read the outcomes; docs/ratings.md has each."""

    a: str | None = None
    b: str | None = None
    outcome: str | None = None
    winner: str | None = None
    loser: str | None = None
    judge: str | None = None
    score_a: str | None = None
    score_b: str | None = None
    weight: str | None = None
    side: Sequence[str] = ()
    margin: Sequence[float] = ()
    options: Sequence[str] | None = None
    scale: str | None = None

    def reading(self) -> dict[str, Any]:
        """Return the arguments of `read_table` that keep ids as typed and spare unused columns."""
        labels = [self.a, self.b, self.outcome, self.winner, self.loser, self.judge]
        numbers = [self.score_a, self.score_b, self.weight, *self.side]
        usual = [*chain(*ITEM_PAIRS), *USUAL_HEADERS["outcome"], "loser"]
        taken = {header_key(name) for name in numbers if name}
        text = [*labels, *(name for name in usual if name not in taken)]
        return {"text": text, "used": [*labels, *numbers]}


def holds_matrix(table: pd.DataFrame, named: MatchColumns) -> bool:
    """Whether a table is a matrix, with nothing to suggest a row for each comparison."""
    if any(getattr(named, field.name) for field in fields(named)):
        return False
    has_outcomes = any(suggested_columns(table.columns, role) for role in ("outcome", "loser"))
    return not has_outcomes and is_matrix(table)


def read_matches(table: pd.DataFrame, named: MatchColumns, tell: Tell) -> Matches:
    headers = _find_columns(table, named)
    options = named.options
    if not options and not named.scale and _is_answer_file(table, headers):
        table = table.dropna(subset="outcome")  # skipped questions
        options = list(ANSWER_WORDS.values())
    columns = {role: table[header] for role, header in headers.items()}
    if "loser" in columns:
        a, b, y = columns["winner"], columns["loser"], np.ones(len(table))
    else:
        a, b = columns["a"], columns["b"]
        if "score_a" in columns:
            y = _from_scores(columns["score_a"], columns["score_b"], named.margin)
        else:
            outcomes = columns["outcome" if "outcome" in columns else "winner"]
            y = read_outcomes(outcomes, a, b, options=options, scale=named.scale or "auto")
        counts = [f"{(np.sign(y) == sign).sum():,}" for sign in (1, -1, 0)]
        tell(f"Rows won by {a.name}: {counts[0]}; by {b.name}: {counts[1]}; tied: {counts[2]}.")
    if not named.weight:
        warn_of_unused_weights(table, tell)
    sides = [table[find_column(table, name, Setting("side"))] for name in named.side]
    weights = _numbers(columns["weight"]) if named.weight else None
    return Matches(pd.concat([a, b, *sides], axis=1), y, weights, columns.get("judge"))


def warn_of_unused_weights(table: pd.DataFrame, tell: Tell) -> None:
    for header in suggested_columns(table.columns, "weight"):
        advice = Setting("weight", header)
        tell(f"Warning: each row counts once. To use {header!r}, add ", advice, ".")


def _find_columns(table: pd.DataFrame, named: MatchColumns) -> dict[str, str]:
    """Return the header of each role. One that is not named is guessed, if only one guess fits."""
    roles = {role: getattr(named, role) for role in _ROLES}
    if not named.loser:
        pairs = suggested_items(table.columns)
        outcomes = suggested_columns(table.columns, "outcome")
        told = named.outcome or named.score_a
        only_winner = outcomes and outcomes == suggested_columns(table.columns, "winner")
        if not named.a and len(pairs) == 1:
            roles["a"], roles["b"] = pairs[0]
        elif not (named.a or told) and only_winner and suggested_columns(table.columns, "loser"):
            roles |= {"winner": named.winner or "winner", "loser": "loser"}
        if not told and not roles["winner"] and len(outcomes) == 1:
            roles["outcome"] = outcomes[0]
    has_items = roles["a"] or roles["loser"]
    if not has_items or not (roles["outcome"] or roles["winner"] or roles["score_a"]):
        raise InputError(
            "Name the columns with ",
            *listed([Setting("a"), Setting("b"), Setting("outcome")], "and"),
            " (or ",
            *listed([Setting("score_a"), Setting("score_b")], "and"),
            "), or with ",
            *listed([Setting("winner"), Setting("loser")], "and"),
            ", or for rankings with ",
            *listed([Setting("query"), Setting("item"), Setting("rank")], "and"),
            f"; a matrix must be square. The columns are: {first_few(table, MAX_NAMES_SHOWN)}.",
        )
    headers = find_roles(table.columns, roles)
    # These two may share a column with another role: errors can be clustered by item a.
    for role in ("weight", "judge"):
        headers |= find_roles(table.columns, {role: getattr(named, role)})
    return headers


def _is_answer_file(table: pd.DataFrame, headers: dict[str, str]) -> bool:
    """Whether these are the columns and words of a file that `prefelicit ask` wrote."""
    if [headers.get(role) for role in ("outcome", "a", "b")] != ["outcome", "option_a", "option_b"]:
        return False
    return table["outcome"].dropna().isin(ANSWER_WORDS.values()).all()


def _numbers(column: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    if not np.isfinite(numbers).all():
        name, row = column.name, Row(np.isfinite(numbers).idxmin())
        raise InputError("A number is missing in ", row, f" of {name!r}.", column=name)
    return numbers


def _from_scores(a: pd.Series, b: pd.Series, margins: Sequence[float]) -> np.ndarray:
    lead = (_numbers(a) - _numbers(b)).to_numpy()
    # Rounding keeps 0.3 - 0.1 from falling short of a margin of 0.2.
    return np.sign(lead) * (1 + np.searchsorted(sorted(margins), np.abs(lead).round(10), "right"))
