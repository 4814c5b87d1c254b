"""Noticing that an array's columns are not a's features and then b's.

A scaler or an ensemble hands on a table's columns without their names. The answers still show
which are twins, since they follow the differences of twins and not those of other columns.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Ints
from prefelicit.tables.errors import InputError

ADVICE = (
    "Behind a scaler or an imputer, keep the columns' names with "
    '.set_output(transform="pandas"). Otherwise pass a DataFrame'
)
_ROWS_READ = 5_000
_LEAST_CENTRED = 10  # rows, among which every mean is not 0 by chance
_MOST_CONTEXT = 6  # columns
_DEVIANCE = 12.0  # by which another order must beat the usual one
_LEAST_EXPLAINED = 0.15  # below which the utility is too far from linear for least squares to judge
_SHARE_OF_GAP = 0.8  # to the fit without pairing, which another order must close


def refuse_misplaced_twins(values: Floats, grades: Floats) -> None:
    """Refuse an array whose answers follow another pairing of its columns, and not the usual one.

    Each pairing is scored by least squares of the signs on its differences. The sums of true twins
    explain much less.
    """
    n_rows, width = min(len(values), _ROWS_READ), values.shape[1]
    if width < 4 or n_rows < 4 * width:
        return
    rows = np.linspace(0, len(values) - 1, n_rows).astype(int)
    columns, signs = _centred(values[rows]), _centred(np.sign(grades[rows]))
    if not signs.any():
        return

    def explained(inputs: Floats) -> float:
        """Return the adjusted R²."""
        inputs = inputs / np.abs(inputs).max(axis=0, initial=np.finfo(float).tiny)
        gram, moments = inputs.T @ inputs, inputs.T @ signs
        fitted = moments @ np.linalg.solve(gram + 1e-6 * np.eye(len(gram)), moments)
        return 1 - (1 - fitted / (signs @ signs)) * (n_rows - 1) / (n_rows - 1 - len(gram))

    usual, unpaired = explained(np.subtract(*np.hsplit(columns, 2))), explained(columns)
    needed = max(
        usual + _SHARE_OF_GAP * (unpaired - usual),
        1 - (1 - usual) * np.exp(-_DEVIANCE / n_rows),
        _LEAST_EXPLAINED,
    )
    if unpaired < needed:
        return
    for a, b in _other_pairings(width):
        first, second = columns[:, a], columns[:, b]
        if (fit := explained(first - second)) > needed and explained(first + second) < fit / 2:
            raise InputError(
                "An array holds a's features, then b's, but the answers suggest that the columns "
                f"{a[0]} and {b[0]} of X are one feature. {ADVICE}, or reorder the columns."
            )


def refuse_centred_winners(a: Sequence[pd.Series], b: Sequence[pd.Series], grades: Floats) -> None:
    """Refuse features that were centred column by column, if one side holds all the winners.

    All that such rows teach is how the sides differ on average, which centring erases.
    """
    if len(grades) < _LEAST_CENTRED or abs(np.sign(grades).sum()) < len(grades):
        return
    if all(
        column.dtype.kind == "f" and abs(column.mean()) < 1e-6 * column.std() for column in (*a, *b)
    ):
        raise InputError(
            "One side always wins, and each column has been centred, which erases what tells "
            "winners from losers. Leave the scaler out: the model scales both sides alike."
        )


def _other_pairings(width: int) -> Iterator[tuple[Ints, Ints]]:
    """Yield the columns of a and of b: side by side or in two blocks, with context around them."""
    for n_context in range(0, min(_MOST_CONTEXT, width - 2) + 1, 2):
        features = np.arange((width - n_context) // 2)
        for before, between in product(range(n_context + 1), repeat=2):
            if not between:
                yield before + 2 * features, before + 2 * features + 1
            if n_context and before + between <= n_context:
                yield before + features, before + between + len(features) + features


def _centred(values: Floats) -> Floats:
    """Subtract each column's mean, and put gaps at 0."""
    known = np.isfinite(values)
    means = np.where(known, values, 0).sum(axis=0) / known.sum(axis=0).clip(min=1)
    return np.where(known, values - means, 0)
