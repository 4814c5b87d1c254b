"""Graded outcomes inside scikit-learn's tools, which take them for unordered classes.

`cross_val_predict`, voting, stacking and bagging replace each grade by its place among the sorted
grades, 0 to k. Nothing in such a `y` says so, and so `scale` must list the grades.
"""

import traceback
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from prefelicit.core.arrays import Floats
from prefelicit.tables.errors import InputError, Part, Setting

_MANY_STANDARD_ERRORS = 4


def listed_grades(scale: Any) -> Floats | None:
    """Return the grades that `scale` lists, ascending, or None if it names a kind of scale."""
    if isinstance(scale, str) and scale in ("auto", "signed", "binary"):
        return None
    grades = np.atleast_1d(scale)
    if grades.dtype.kind in "if":
        grades = np.unique(grades).astype(float)
        if len(grades) > 1 and (grades == -grades[::-1]).all():
            return grades
    raise ValueError(
        "scale must be 'auto', 'signed', 'binary' or a list of grades that is symmetric about 0, "
        f"such as [-1, 0, 1], not {scale!r}."
    )


def are_places(labels: ArrayLike, listed: Floats) -> bool:
    """Whether the labels are the places of the listed grades. All must occur, to fix the middle.

    >>> are_places([2, 0, 1], np.array([-1, 0, 1])), are_places([0, 1], np.array([-1, 0, 1]))
    (True, False)
    """
    return np.array_equal(np.unique(np.asarray(labels, dtype=float)), np.arange(len(listed)))


def as_recoded(grades: np.ndarray, y: ArrayLike, scale: Any) -> np.ndarray:
    """Return `classes_`: the grades, or their places if that is how `y` held them."""
    listed = listed_grades(scale)
    if listed is None or not are_places(y, listed):
        return grades
    return np.searchsorted(listed, grades)


def may_be_recoded(labels: Floats) -> bool:
    top = labels.max(initial=0)
    return bool(labels.min(initial=0) == 0 and 2 <= top == len(np.unique(labels.round())) - 1)


def advise_listing(labels: Floats) -> list[Part]:
    half, has_ties = divmod(int(labels.max()) + 1, 2)
    grades = [grade for grade in range(-half, half + 1) if grade or has_ties]
    return [
        "If they run from b's best to a's best, as cross_val_predict, voting, stacking and bagging "
        "recode grades, pass ",
        Setting("scale", grades),
        ".",
    ]


def refuse_recoded(model: Any, X: Any, y: ArrayLike) -> None:
    """Refuse a fit with scale="signed" whose ties mirror a's largest wins, and so are b's."""
    if not isinstance(model.scale, str) or model.scale != "signed":
        return
    if not may_be_recoded(labels := np.asarray(y, dtype=float).ravel()):
        return
    margins = model.decision_function(X)
    ties, wins = margins[labels == 0], margins[labels == labels.max()]
    noise = _MANY_STANDARD_ERRORS * margins.std() / np.sqrt(len(ties))
    if -ties.mean() > max(noise, wins.mean() / 2):
        raise InputError(
            f"y holds 0 to {labels.max():g}, and its zeros behave as wins for b, not as ties. ",
            *advise_listing(labels),
        )


def offers_margins(model: Any) -> bool:
    """Whether a model shows its `decision_function` to the code that asks for it.

    `CalibratedClassifierCV` prefers that method, and takes one margin for the score of the first of
    several classes, which then gets all the probability. It has no tag or argument to choose
    `predict_proba`, so a graded model can only hide its margins from it.
    """
    if len(getattr(model, "classes_", ())) <= 2 and np.size(model.scale) <= 2:
        return True
    callers = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None))
    return "sklearn.calibration" not in callers
