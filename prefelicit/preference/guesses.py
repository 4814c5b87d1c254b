"""Naming what a prediction has to guess: gaps and values unlike any in training."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Mask
from prefelicit.tables.burdens import is_burden
from prefelicit.tables.encoding import UNSEEN, Variable
from prefelicit.tables.errors import InputError, Part, Row, join_parts

Guessing = Literal["warn", "refuse", "average"]

_FAR_WIDTHS = 3
_OTHER_UNIT = 20


@dataclass(frozen=True)
class Guess:
    """The cells of one column that training says nothing about.

    Attributes
    ----------
    kind : "gap", or "range" for values far beyond the training range.
    count, row : how many cells there are, and the first one's row.
    value, low, high : for "range", that cell's number and the training range.
    """

    column: str
    kind: Literal["gap", "range"]
    count: int
    row: Row
    value: float | None = None
    low: float | None = None
    high: float | None = None

    def parts(self) -> list[Part]:
        plural = "s" * (self.count > 1)
        if self.kind == "gap":
            fault = f"gap{plural} where training had none ("
        else:
            fault = (
                f"value{plural} far beyond the training range of {self.low:g} to {self.high:g}, "
                f"perhaps a code or in another unit ({self.value:g} in "
            )
        return [
            f"{self.column!r} has {self.count:,} {fault}",
            self.row,
            ", ..." * bool(plural),
            ")",
        ]


class GuessWarning(UserWarning):
    """A prediction rests on `guesses`."""

    def __init__(self, guesses: Sequence[Guess]) -> None:
        super().__init__(guesses)
        self.guesses = list(guesses)

    def __str__(self) -> str:
        return join_parts(_sentence("The model had to guess", self.guesses))


class GuessError(InputError):
    """A prediction would rest on `guesses`, and the caller asked for none."""

    guesses: list[Guess]


def report_guesses(guesses: list[Guess], mode: Guessing) -> None:
    if mode not in get_args(Guessing):
        raise ValueError(f"guesses must be 'warn', 'refuse' or 'average', not {mode!r}.")
    if guesses and mode == "refuse":
        error = GuessError(*_sentence("The model would have to guess", guesses))
        error.column, error.guesses = guesses[0].column, guesses
        raise error
    if guesses and mode == "warn":
        warnings.warn(GuessWarning(guesses), stacklevel=5)


def unforeseen_gaps(
    variables: Sequence[Variable], columns: Sequence[pd.Series], encoded: Floats
) -> dict[int, Mask]:
    """Return where each variable has gaps, if it has some and training had none."""
    # A gap is encoded as the average, so few columns need a second look.
    averages = np.array([UNSEEN if each.levels else each.mean for each in variables])
    gaps = {}
    for index in np.flatnonzero((encoded == averages[:, None]).any(axis=1)).tolist():
        variable = variables[index]
        had_gaps = any(each.marks_gaps and each.column == variable.column for each in variables)
        if not (had_gaps or variable.is_constant):
            blank = columns[index].isna().to_numpy() & (encoded[index] == averages[index])
            if blank.any():
                gaps[index] = blank
    return gaps


def find_guesses(
    variables: Sequence[Variable],
    columns: Sequence[pd.Series],
    encoded: Floats,
    gaps: dict[int, Mask],
    offered: Mask | None = None,
) -> list[Guess]:
    """Return the guesses among the offered options, given each variable's column."""
    counted = np.ones(encoded.shape[1], dtype=bool) if offered is None else offered
    guesses = []
    for index, blank in gaps.items():
        if len(rows := np.flatnonzero(blank & counted)):
            column = columns[index]
            guesses.append(Guess(str(column.name), "gap", len(rows), _row(column, rows[0])))
    for index in _beyond_range(variables, encoded):
        variable, column = variables[index], columns[index]
        known = counted & ~gaps[index] if index in gaps else counted
        if len(rows := np.flatnonzero(_is_far(variable, encoded[index], known))):
            numbers = variable.low + variable.span * np.array([encoded[index, rows[0]], 0, 1])
            first = _row(column, rows[0])
            guesses.append(Guess(str(column.name), "range", len(rows), first, *numbers.tolist()))
    return guesses


def has_far_values(variables: Sequence[Variable], encoded: Floats) -> bool:
    """Whether `find_guesses` would name any value of options that have no gaps."""
    known = np.ones(encoded.shape[1], dtype=bool)
    beyond = _beyond_range(variables, encoded)
    return any(_is_far(variables[index], encoded[index], known).any() for index in beyond)


def _beyond_range(variables: Sequence[Variable], encoded: Floats) -> list[int]:
    """Return the numbers that leave their training range."""
    beyond = np.flatnonzero(((encoded < 0) | (encoded > 1)).any(axis=1)).tolist()
    return [at for at in beyond if not (variables[at].levels or variables[at].is_constant)]


def _is_far(variable: Variable, scaled: Floats, known: Mask) -> Mask:
    far = known & (np.abs(scaled - 0.5) > 0.5 + _FAR_WIDTHS)
    if variable.low < 0:
        return far
    # A smaller unit can stay near a range with a long tail, and a larger one always does. Either
    # shows in most of the values at once.
    mean = variable.low + variable.mean * variable.span
    numbers = variable.low + scaled * variable.span
    ratios = numbers / mean
    positive, negative = known & (ratios > 1e-9), known & (ratios < -1e-9)
    if negative.any() and _is_one_code(numbers[negative]) and is_burden(variable.column):
        far |= negative  # it would win
    # A rare toll is always far above its mean, which is nearly all zeros.
    too_large = positive & (scaled > 1 + (variable.low == 0)) & (ratios > _OTHER_UNIT)
    too_small = positive & (scaled < 0) & (ratios < 1 / _OTHER_UNIT)
    for odd, among in ((too_large, positive), (too_small, known)):
        if 2 * np.count_nonzero(odd) > np.count_nonzero(among):
            far |= odd
    return far


def _is_one_code(numbers: Floats) -> bool:
    """Whether all are the same whole number, such as -1 for "unknown"."""
    return bool(np.allclose(numbers, numbers[0].round()))


def _row(column: pd.Series, position: np.integer) -> Row:
    return Row(column.index[position], column.index.name)


def _sentence(opening: str, guesses: Sequence[Guess]) -> list[Part]:
    parts: list[Part] = [opening]
    for number, guess in enumerate(guesses):
        parts += ["; " if number else ": ", *guess.parts()]
    return [*parts, "."]
