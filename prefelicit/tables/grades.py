"""Reading `y` as signed grades, and sample weights, for every comparison estimator."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import column_or_1d

from prefelicit.core.arrays import Floats, Ints
from prefelicit.tables.wording import first_few

MAX_GRADE_SIZES = 50


def read_grades(y: ArrayLike, scale: str = "auto") -> tuple[Floats, bool]:
    """Return `y` as signed grades, and whether it was read as "a won" (1) or "b won" (0).

    `scale` is "signed" (0 is a tie), "binary" (0 means that b won) or "auto", which refuses
    labels whose direction it would have to guess.

    >>> read_grades([1, 0, 1])
    (array([ 1., -1.,  1.]), True)
    >>> read_grades([1, 0, 2], scale="signed")
    (array([1., 0., 2.]), False)
    """
    if scale not in ("auto", "signed", "binary"):
        raise ValueError(f"scale must be 'auto', 'signed' or 'binary', not {scale!r}.")
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    labels = np.asarray(y)
    if scale == "auto" and labels.dtype.metadata:  # as_grades marks results with no negative grade
        scale = labels.dtype.metadata.get("scale", scale)
    if labels.ndim != 1:
        labels = column_or_1d(labels, warn=True)
    grades = _as_numbers(labels, "y", "Convert words with prefelicit.as_grades.")
    lowest, highest = grades.min(initial=1), grades.max(initial=0)
    binary = lowest >= 0 and highest <= 1 and bool(((grades == 0) | (grades == 1)).all())
    if binary and (scale != "signed" or labels.dtype == bool):
        return 2 * grades - 1, True
    if scale == "binary":
        raise ValueError(f"scale='binary' takes only 0 and 1, but y holds {_sample(grades)}.")
    if scale == "auto" and lowest >= 0:
        raise ValueError(
            f"Unknown label type: y holds {_sample(grades)}, which does not say which side won. "
            "Convert option numbers with prefelicit.as_grades, or pass scale='signed' if "
            "positive prefers a and 0 is a tie."
        )
    return grades, False


def grade_levels(grades: Floats) -> tuple[Ints, Floats]:
    """Number the sizes of grade that occur 1, 2, ...; return signed levels and those sizes.

    >>> grade_levels(np.array([3.0, -1.0, 0.0, -3.0]))
    (array([ 2, -1,  0, -2]), array([1., 3.]))
    """
    magnitudes = np.abs(grades)
    signs = np.sign(grades).astype(np.intp)
    top = magnitudes.max(initial=0)
    if ((magnitudes == top) | (signs == 0)).all():
        return signs, np.array([top or 1.0])
    sizes = np.unique(magnitudes[signs != 0])
    if len(sizes) > MAX_GRADE_SIZES:
        raise ValueError(
            f"Unknown label type: y looks continuous, with {len(sizes):,} sizes of grade where "
            f"the limit is {MAX_GRADE_SIZES}. Round it to a few grades, or take numpy.sign(y)."
        )
    return signs * (np.searchsorted(sizes, magnitudes) + 1), sizes


def read_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats | None:
    """Return one finite, non-negative weight a row, or None where no weights were given."""
    if sample_weight is None:
        return None
    given = np.asarray(sample_weight)
    if given.ndim == 0:
        given = np.full(n_rows, given)
    if given.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {given.shape}, but there are {n_rows} rows.")
    weights = _as_numbers(given, "sample_weight", "A weight counts comparisons.")
    if (weights < 0).any():
        row = int(np.argmax(weights < 0))
        raise ValueError(f"The weight at position {row} is negative ({weights[row]:g}).")
    if not weights.any():
        raise ValueError("Every weight is zero, so there is nothing to learn from.")
    return weights


def _as_numbers(values: np.ndarray, name: str, advice: str) -> Floats:
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}.")
    try:
        numbers = values.astype(float)
    except (TypeError, ValueError):
        row = next(row for row, value in enumerate(values) if not _is_number(value))
        raise ValueError(
            f"Unknown label type: {name} holds {str(values[row])!r} at position {row}, which is "
            f"not a number. {advice}"
        ) from None
    if not np.isfinite(numbers).all():
        row = int(np.argmin(np.isfinite(numbers)))
        found = "NaN" if np.isnan(numbers[row]) else "infinity"
        raise ValueError(f"Input {name} contains {found} at position {row}.")
    return numbers


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


def _sample(grades: Floats) -> str:
    distinct = np.unique(grades)
    return first_few((f"{grade:g}" for grade in distinct), 6)
