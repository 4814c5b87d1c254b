"""Whose win a 1 stands for, in a column of outcomes that names no side."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats
from prefelicit.tables.burdens import is_burden
from prefelicit.tables.errors import InputError, Setting
from prefelicit.tables.vocabulary import header_words
from prefelicit.tables.wording import first_few

_VERDICT = re.compile(
    "wins?|won|winner|chose|chosen|chooses?|picked|prefer(s|red)?|selected|better"
)
_PICK = re.compile("choice|chosen|select(ed|ion)|pick(ed)?|winner|answer|response|label|alt")
_ROWS_READ, _LEAST_ROWS = 5_000, 30
_CLEAR_T = 3


def own_words(a: Hashable, b: Hashable) -> tuple[set[str], set[str]]:
    """Return the words by which each of two headers differs from the other.

    >>> own_words("HomeTeam", "AwayTeam"), own_words("player1", "player2")
    (({'home'}, {'away'}), ({'1'}, {'2'}))
    """
    first, second = _split(a), _split(b)
    return first - second, second - first


def scores_b(outcome: Hashable, a: Hashable, b: Hashable) -> bool:
    """Whether the outcomes' header says that they are b's results, given the sides' headers.

    >>> [scores_b(header, "home", "away") for header in ("away_win", "home_win", "away_form")]
    [True, False, False]
    """
    words, (of_a, of_b) = _split(outcome), own_words(a, b)
    return bool(words & of_b) and not words & of_a and any(map(_VERDICT.fullmatch, words))


def refuse_reversed(differences: pd.DataFrame, grades: Floats, outcome: Hashable) -> None:
    """Refuse outcomes of 1 and 0 by which the dearer and slower option clearly wins.

    Their 1 then counts the options from 0. `differences` holds a's numbers less b's.
    """
    rows = np.linspace(0, len(grades) - 1, min(len(grades), _ROWS_READ)).astype(int)
    table = differences.iloc[rows].fillna(0)
    table = table.loc[:, table.std() > 0]
    burdens = np.array([is_burden(name) for name in table], dtype=bool)
    # One price may be a mark of quality. It suffices only under a header that suits a position.
    least = 1 if _PICK.fullmatch(header_words(str(outcome))) else 2
    if burdens.sum() < least or len(table) < _LEAST_ROWS + table.shape[1]:
        return
    inputs = (table / table.std()).to_numpy()
    inverse = np.linalg.pinv(inputs.T @ inputs, hermitian=True)
    coef = inverse @ inputs.T @ grades[rows]
    errors = np.std(grades[rows] - inputs @ coef) * np.sqrt(inverse.diagonal())
    rising = burdens & (coef > _CLEAR_T * errors)
    if rising.sum() >= least and (coef > -errors)[burdens].all():
        raise InputError(
            f"If 1 in {outcome!r} means that the first option won, people prefer more of "
            f"{first_few(map(repr, table.columns[rising]))}. Pass ",
            Setting("answers", "0,1"),
            " if 0 names the first option, or ",
            Setting("answers", "1,0"),
            " if 1 does.",
            column=outcome,
        )


def _split(header: Hashable) -> set[str]:
    return set(re.findall(r"home|away|[a-z]+|\d+", header_words(str(header))))
