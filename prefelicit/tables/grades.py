"""What an answer means: `y` as signed grades on a scale, for every comparison estimator.

A *grade* is positive where a won, negative where b won and 0 for a tie. Its *level* is its signed
rank among the scale's sizes of win, which is all that a likelihood sees. Its *label* is how `y`
spelled it: the grade itself, or 1 and 0 on a binary scale, or its place in a list (see `recoding`).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike
from sklearn.utils.validation import column_or_1d

from prefelicit.core.arrays import Floats, Ints
from prefelicit.tables.errors import InputError, Position, Setting
from prefelicit.tables.recoding import advise_listing, are_places, listed_grades, may_be_recoded
from prefelicit.tables.stray_codes import refuse_stray_codes
from prefelicit.tables.wording import first_few

MAX_GRADE_SIZES = 50
# Beyond this and the fitted scale, a number is more likely a code for "no answer" than a grade.
_LARGEST_NEW_GRADE = 10
# With this many each of 0 and 1 and no -1, it is hardly by chance that b never won.
_MANY_ANSWERS = 15

Scale = str | Sequence[float]
"""What a user states of `y`: "auto", "signed", "binary", or the grades that it holds."""


@dataclass(frozen=True)
class GradeScale:
    """The grades that exist, and how `y` labels them.

    >>> scale = GradeScale.of([3, 0, -1])
    >>> scale.grades, scale.levels(np.array([-3, 1]))
    (array([-3., -1.,  0.,  1.,  3.]), array([-2,  1]))
    """

    sizes: Floats  # of a win, ascending
    ties: bool
    binary: bool = False  # whether the labels are 1 for "a won" and 0 for "b won"
    listed: Floats | None = None  # where the labels are places in this list of grades

    @classmethod
    def of(cls, classes: ArrayLike, stated: Scale = "auto") -> Self:
        """Return the scale of a fitted model's `classes_`, given its `scale`."""
        listed, labels = listed_grades(stated), np.asarray(classes)
        if listed is not None and labels.min() >= 0 and labels.dtype != bool:
            return replace(cls.spanning(listed[labels.astype(int)]), listed=listed)
        return cls.spanning(*read_grades(labels))

    @classmethod
    def spanning(cls, grades: Floats, binary: bool = False) -> Self:
        """Return the smallest symmetric scale that holds `grades`."""
        sizes = np.sort(pd.unique(np.abs(grades)))
        wins = sizes[sizes > 0]
        if len(wins) > MAX_GRADE_SIZES:
            raise ValueError(
                f"Unknown label type: y looks continuous, with {len(wins):,} sizes of grade where "
                f"the limit is {MAX_GRADE_SIZES}. Round it to a few grades, or take numpy.sign(y)."
            )
        return cls(wins if len(wins) else np.ones(1), len(wins) < len(sizes), binary)

    @property
    def grades(self) -> Floats:
        """Every grade, ascending, as in the columns of `predict_proba`."""
        return np.concatenate([-self.sizes[::-1], [0.0] * self.ties, self.sizes])

    def labels(self, dtype: DTypeLike) -> np.ndarray:
        """Return `classes_`: the label of each grade, in the type of `y` where that can hold it."""
        dtype, grades = np.dtype(dtype), self.grades
        if self.binary:
            return np.array([0, 1], dtype=dtype if dtype.kind in "biuf" else int)
        return grades if dtype.kind == "f" or (grades % 1).any() else grades.astype(int)

    def levels(self, grades: Floats) -> Ints:
        """Return signed levels. A win of another size takes the next size down, or the mildest."""
        signs = np.sign(grades).astype(np.intp)
        if len(self.sizes) == 1:
            return signs
        return signs * np.searchsorted(self.sizes, np.abs(grades), side="right").clip(min=1)

    def grades_of(self, labels: ArrayLike) -> Floats:
        """Return the grades of this scale's own labels, such as a model's predictions."""
        if self.listed is not None:
            return self.listed[np.asarray(labels, dtype=int)]
        return read_grades(labels, "binary" if self.binary else "signed")[0]

    def read(self, y: ArrayLike, stated: Scale = "auto") -> "Answers":
        """Read later answers, for a model that was fitted on this scale.

        A few answers may hold no negative grade, so they cannot be left to show their own scale.
        Among only 0 and 1, 0 is a tie if this scale has ties or `stated` says so.

        >>> GradeScale.of([-1, 1]).read([1, 0]).grades, GradeScale.of([-1, 0]).read([1, 0]).grades
        (array([ 1., -1.]), array([1., 0.]))
        """
        labels, are_booleans = read_grades(y, "signed")
        if self.listed is not None and not are_booleans:
            if np.isin(labels, np.arange(len(self.listed))).all():
                return Answers(self.grades_of(labels), self)
        elif are_booleans or _states_ties(stated):
            return Answers(labels, self)
        if not np.isin(labels, self.grades).all() or self.binary:
            return Answers(read_grades(y)[0], self)
        if (
            _only_zero_and_one(labels)
            and _MANY_ANSWERS <= labels.sum() <= len(labels) - _MANY_ANSWERS
        ):
            raise _unclear_zero("set the model's ")
        return Answers(labels, self)


@dataclass(frozen=True)
class Answers:
    """Signed grades, and the scale that they are read on."""

    grades: Floats
    scale: GradeScale

    def take(self, rows: Any) -> Self:
        return replace(self, grades=self.grades[rows])

    def require_rows(self, n_rows: int) -> None:
        if len(self.grades) != n_rows:
            raise ValueError(f"X has {n_rows:,} rows, but y has {len(self.grades):,}.")

    def kendall_distance(
        self, predicted: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the share of answers whose sign is not that of the predicted label."""
        signs = np.sign(self.scale.grades_of(predicted))
        self.require_rows(len(signs))
        weights = read_weights(sample_weight, len(signs))
        return float(np.average(np.sign(self.grades) != signs, weights=weights))


def read_answers(model: Any, y: ArrayLike) -> Answers:
    """Read answers on the scale of a fitted classifier."""
    stated = getattr(model, "scale", "auto")
    return GradeScale.of(model.classes_, stated).read(y, stated)


def read_grades(
    y: ArrayLike, scale: Scale = "auto", rows: Ints | None = None
) -> tuple[Floats, bool]:
    """Return `y` as signed grades, and whether it was read as "a won" (1) or "b won" (0).

    `scale` is "signed" (0 is a tie), "binary" (0 means that b won), a list of the grades, or
    "auto", which refuses labels whose meaning it would have to guess. Where `y` holds only the
    distinct labels, `rows` has each row's place among them.

    >>> read_grades([1, 0, 1])
    (array([ 1., -1.,  1.]), True)
    >>> read_grades([1, 0, 2], scale="signed")
    (array([1., 0., 2.]), False)
    """
    listed = listed_grades(scale)
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    labels = np.asarray(y)
    if labels.ndim != 1:
        labels = column_or_1d(labels, warn=True)
    grades = _as_numbers(labels, "y", "Convert words with prefelicit.as_grades.")
    if listed is not None:
        return _on_list(2 * grades - 1 if labels.dtype == bool else grades, listed), False
    if _only_zero_and_one(grades) and (scale != "signed" or labels.dtype == bool):
        return 2 * grades - 1, True
    if scale == "binary":
        raise ValueError(f"scale='binary' takes only 0 and 1, but y holds {_sample(grades)}.")
    if scale == "auto":
        if grades.min() >= 0:
            raise _no_direction(grades)
        refuse_stray_codes(grades, rows)
    return grades, False


def read_new_answers(model: Any, y: ArrayLike, stated: Scale | None = None) -> Answers:
    """Read answers that a fitted model is to learn from, on the `stated` scale or else on its own.

    A misread answer would stay in the model, so this is stricter than `GradeScale.read`.
    """
    scale = GradeScale.of(model.classes_, model.scale)
    if stated is not None and not (isinstance(stated, str) and stated == "auto"):
        answers = Answers(read_grades(y, stated)[0], scale)
    elif scale.ties and _states_ties(model.scale):
        answers = scale.read(y, model.scale)
    else:
        labels = read_grades(y, "signed")[0]
        is_own_label = scale.binary or scale.listed is not None or (scale.ties and not labels.any())
        if _only_zero_and_one(labels) and not labels.all() and not is_own_label:
            raise _unclear_zero("pass ")
        answers = scale.read(y)
    if (strays := np.abs(answers.grades) > max(_LARGEST_NEW_GRADE, scale.sizes[-1])).any():
        row = int(strays.argmax())
        raise InputError(
            f"y holds the grade {answers.grades[row]:g} at ",
            Position(row),
            f", but the model's scale ends at {scale.sizes[-1]:g}.",
        )
    return answers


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
        raise InputError("The weight at ", Position(row), f" is negative ({weights[row]:g}).")
    if not weights.any():
        raise ValueError("Every weight is zero, so there is nothing to learn from.")
    return weights


def _states_ties(stated: Scale) -> bool:
    listed = listed_grades(stated)
    return stated == "signed" if listed is None else 0 in listed


def _on_list(labels: Floats, listed: Floats) -> Floats:
    if are_places(labels, listed):
        return listed[labels.astype(int)]
    if not np.isin(labels, listed).all():
        raise ValueError(
            f"y holds {_sample(labels)}, but scale lists {_sample(listed)}. It must hold those "
            f"grades, or else every one of their places, 0 to {len(listed) - 1}."
        )
    return labels


def _only_zero_and_one(labels: Floats) -> bool:
    return bool(labels.min(initial=0) >= 0 and ((labels == 0) | (labels == 1)).all())


def _unclear_zero(how: str) -> InputError:
    return InputError(
        "y holds a 0 and no negative grade, which does not say which side won: 0 could be a tie "
        f"or a win for b. For a tie, {how}",
        Setting("scale", "signed"),
        ". For a win for b, give y as booleans.",
    )


def _no_direction(labels: Floats) -> InputError:
    return InputError(
        f"Unknown label type: y holds {_sample(labels)}, which does not say which side won. ",
        *(
            [*advise_listing(labels), " Otherwise convert"]
            if may_be_recoded(labels)
            else ["Convert"]
        ),
        " option numbers with prefelicit.as_grades, or pass ",
        Setting("scale", "signed"),
        " if positive prefers a and 0 is a tie.",
    )


def _as_numbers(values: np.ndarray, name: str, advice: str) -> Floats:
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}.")
    try:
        numbers = values.astype(float)
    except (TypeError, ValueError):
        row = next(row for row, value in enumerate(values) if not _is_number(value))
        raise InputError(
            f"Unknown label type: {name} holds {str(values[row])!r} at ",
            Position(row),
            f", which is not a number. {advice}",
        ) from None
    if not np.isfinite(numbers).all():
        row = int(np.argmin(np.isfinite(numbers)))
        found = "NaN" if np.isnan(numbers[row]) else "infinity"
        raise InputError(f"Input {name} contains {found} at ", Position(row), ".")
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
