"""Outcomes as people write them (words, option numbers, the winner's name) to signed grades."""

import re
from collections.abc import Hashable, Iterable
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats
from prefelicit.tables.errors import InputError, Row, Setting
from prefelicit.tables.ids import id_text, label_key
from prefelicit.tables.outcome_direction import own_words, scores_b
from prefelicit.tables.stray_codes import refuse_stray_codes
from prefelicit.tables.wording import first_few

_SIDES = [
    ("a", "b"),
    ("left", "right"),
    ("first", "second"),
    ("1", "2"),
    ("model a", "model b"),
    ("option a", "option b"),
    ("option 1", "option 2"),
]
_RESULTS = [("true", "false"), ("win", "loss"), ("won", "lost"), ("w", "l"), ("1-0", "0-1")]
# Which of these is a depends on the headers of the two item columns.
_NAMED_SIDES = [("home", "away"), ("h", "a"), ("white", "black")]
_TIES = ["tie", "tied", "draw", "drawn", "equal", "same", "tie bothbad", "both bad", "1/2-1/2"]

ANSWER_WORDS = {2: "a by far", 1: "a", 0: "tie", -1: "b", -2: "b by far"}
"""How our own files spell grades. Digits would not do: 1 and 0 alone mean "a won" and "b won"."""


def as_grades(
    outcomes: Any,
    a: Any = None,
    b: Any = None,
    *,
    options: Iterable[Any] | None = None,
    scale: str = "auto",
    one_sided: bool = False,
) -> np.ndarray:
    """Return outcomes as signed grades: positive prefers a, negative prefers b, 0 is a tie.

    Letter case and stray spaces do not matter. An outcome that is missing or unknown is an error
    that names its row: by its index label in a Series, else by its position.

    Parameters
    ----------
    outcomes : one of these kinds, for the whole column.

        - Words: a/b, left/right, first/second, model_a/model_b, win/loss, 1-0/0-1, tie, draw.
        - Option numbers: 1 for a and 2 for b.
        - a's score: True/False, 1/0, or 1/0.5/0. It is b's if the columns' names say so, as
          `away_win` does beside `home` and `away`.
        - Signed grades, where some are negative.
        - The winner's own name, or a word for a tie, where `a` and `b` are given.
    a, b : the names of the two sides, each a column or one name for all rows.
    options : every possible answer, from the best for a to the best for b. The middle one of an
        odd number is a tie. Use it for Likert scales and for words of your own.
    scale : "signed" takes numbers as signed grades even if none is negative; "binary" takes only
        1 (a won) and 0 (b won); "names" takes only winners' names and ties.
    one_sided : allow ties where b never won. They give only 1 and 0, which an estimator reads as
        "a won" and "b won" unless it has `scale="signed"`, so by default they are refused.

    Examples
    --------
    >>> as_grades(["Left", "tie ", "right"])
    array([ 1,  0, -1])
    >>> as_grades([1, 2, 2])
    array([ 1, -1, -1])
    >>> as_grades([1, 3, 4], options=[1, 2, 3, 4, 5])
    array([ 2,  0, -1])
    >>> as_grades(["Peru", "draw"], a=["Chile", "Peru"], b=["Peru", "Chile"])
    array([-1,  0])
    """
    grades = read_outcomes(outcomes, a, b, options=options, scale=scale)
    if not (one_sided or scale == "signed" or grades.all()) and np.isin(grades, (0, 1)).all():
        raise InputError(
            "No outcome is a win for b, so an estimator would read the ties, which are 0, as b's "
            "wins. Pass ",
            Setting("one_sided", True),
            " here, and ",
            Setting("scale", "signed"),
            " to the estimator.",
        )
    return grades


def read_outcomes(
    outcomes: Any,
    a: Any = None,
    b: Any = None,
    *,
    options: Iterable[Any] | None = None,
    scale: str = "auto",
) -> np.ndarray:
    """As `as_grades`, for a caller that goes on to state that the grades are signed."""
    if scale not in ("auto", "signed", "binary", "names"):
        raise ValueError(f"scale must be 'auto', 'signed', 'binary' or 'names', not {scale!r}.")
    if (a is None) != (b is None) or (scale == "names" and a is None):
        raise ValueError("To read winners' names, give both a and b.")
    column = _column(outcomes)
    codes, texts = _distinct(column)
    blank = np.array([not text for text in texts] + [True])[codes]
    if blank.any():
        place = Row(column.index[blank.argmax()])
        raise InputError("The outcome in ", place, " is missing.", column=column.name)

    if options is not None:
        grades, expected = _by_options(texts, list(options))
        grades = grades[codes]
    elif scale in ("signed", "binary"):
        numbers = _numbers(texts)
        expected = "a signed number"
        if scale == "binary":
            numbers, expected = _look_up(texts, {"1": 1, "true": 1, "0": -1, "false": -1}), "1 or 0"
        grades = numbers[codes]
    else:
        grades = _read(column, codes, texts, a, b, names_only=scale == "names")
        expected = "a, b, left, right, model_a, model_b, tie, draw or a signed grade"
        if a is not None:
            expected = "the name of one of that row's two sides, or else all to be " + expected
    unknown = np.isnan(grades)
    if unknown.any():
        row = int(unknown.argmax())
        raise InputError(
            f"Unknown outcome {texts[codes[row]]!r} in ",
            Row(column.index[row]),
            f". Expected {expected}. Other answers can be listed with ",
            Setting("options"),
            ".",
            column=column.name,
        )
    if options is None and scale == "auto" and a is not None:
        grades = grades * result_sign(column.name, texts, _header(a), _header(b))
    whole = grades.astype(np.int64) if np.abs(grades).max(initial=0) < 2**53 else grades
    return whole if (whole == grades).all() else grades


def result_sign(header: Hashable, labels: Iterable[str], a: Hashable, b: Hashable) -> int:
    """Return -1 for results, such as 1 and 0, whose header makes them b's, as `away_win` does."""
    results = {"1", "0.5", "0", "d", *_TIES, *chain(*_RESULTS)}
    words = set(map(_words, labels))
    return -1 if words <= results and scores_b(header, a, b) else 1


def _read(
    column: pd.Series, codes: np.ndarray, texts: list[str], a: Any, b: Any, *, names_only: bool
) -> Floats:
    """Return the one reading that fits every row, or else the reading that fits the most."""
    vocabulary, unclear = _by_vocabulary(texts, _orientation(a, b))
    grades = np.full(len(codes), np.nan) if names_only else vocabulary[codes]
    if a is not None:
        names = _by_names(codes, texts, a, b)
        gaps, name_gaps = np.isnan(grades).sum(), np.isnan(names).sum()
        if not gaps and not name_gaps and (names != grades).any():
            row = int((names != grades).argmax())
            raise InputError(
                f"The outcome {texts[codes[row]]!r} in ",
                Row(column.index[row]),
                " could be a side or an item's name. Pass ",
                Setting("scale", "names"),
                ", or list the sides with ",
                Setting("options"),
                ".",
                column=column.name,
            )
        if names_only or name_gaps == 0 or (name_gaps < gaps and 2 * name_gaps <= len(codes)):
            return names
    numbers = _numbers(texts)
    if np.all(vocabulary == numbers, where=~np.isnan(numbers)):  # read as signed grades
        try:
            refuse_stray_codes(numbers, codes, column.name)
        except InputError as error:
            raise error.located(column.index) from None
    if unclear:
        raise InputError(
            f"The outcomes {first_few(sorted(texts), 7)} do not say which side won. List the "
            "possible answers with ",
            Setting("options"),
            ", from the best for a to the best for b, or pass ",
            Setting("scale", "signed"),
            " if positive prefers a and 0 is a tie.",
            column=column.name,
        )
    return grades


def _by_vocabulary(texts: list[str], orientation: dict[str, int]) -> tuple[Floats, bool]:
    """Return each distinct text's grade, and whether the texts leave the direction open."""
    numbers = _numbers(texts)
    words = {_words(text) for text in texts}
    side_words = {word for pair in _SIDES for word in pair if not word.isdigit()}
    seen = set() if words & side_words else set(numbers[~np.isnan(numbers)].tolist())
    ties = dict.fromkeys(_TIES, 0)
    if seen and (min(seen) < 0 or any(text.startswith("+") for text in texts)):
        return np.where(np.isnan(numbers), _look_up(texts, ties), numbers), False
    if seen and seen <= {0, 0.5, 1} and (seen != {1} or len(texts) == 1):
        return np.where(np.isnan(numbers), _look_up(texts, ties), 2 * numbers - 1), False
    if not seen <= {1, 2} and np.isfinite(numbers).mean() > 0.5:
        return np.full(len(texts), np.nan), True
    if words & {"home", "away", "h", "white", "black"}:
        pairs, sign = _NAMED_SIDES, orientation.get("home", 0)
        if not sign:
            return np.full(len(texts), np.nan), True
    else:
        pairs, sign = _SIDES, orientation.get("side", 1)
    # A lone letter is a tie only in the codes that are known to use it: 1/X/2, W/D/L and H/D/A.
    if words & {"1", "2"} and words <= {"1", "x", "2"}:
        ties["x"] = 0
    if words & {"w", "l", "h"}:
        ties["d"] = 0
    meanings = dict(ties)
    for (first, second), grade in [*((p, sign) for p in pairs), *((p, 1) for p in _RESULTS)]:
        meanings |= {first: grade, second: -grade}
    return _look_up(texts, meanings), False


def _orientation(a: Any, b: Any) -> dict[str, int]:
    """Return -1 for a kind of side where the columns' names say that a is the second of it."""
    first, second = own_words(_header(a), _header(b))
    found = {}
    for kind, pairs in (("side", _SIDES), ("home", _NAMED_SIDES)):
        for one, other in pairs:
            if one in first and other in second:
                found[kind] = 1
            elif one in second and other in first:
                found[kind] = -1
    return found


def _by_names(codes: np.ndarray, texts: list[str], a: Any, b: Any) -> Floats:
    sides = []
    for side in (a, b):
        if np.ndim(side) == 0:
            sides.append((np.zeros(1, dtype=np.intp), [id_text(side).strip()]))
        elif len(side) != len(codes):
            raise ValueError(f"There are {len(codes)} outcomes but {len(side)} names of a side.")
        else:
            sides.append(_distinct(_column(side)))
    grades = _look_up(texts, dict.fromkeys(_TIES, 0))[codes]
    # The exact spelling comes last, so it decides between items that differ only in case.
    for spelling in (label_key, str):
        known = {text: code for code, text in enumerate(map(spelling, texts))}
        winners = np.array([known[spelling(text)] for text in texts], dtype=np.intp)[codes]
        is_a, is_b = (
            np.array([known.get(spelling(name), -1) for name in names] + [-1])[rows] == winners
            for rows, names in sides
        )
        grades = np.where(is_a != is_b, np.where(is_a, 1.0, -1.0), grades)
    return grades


def _by_options(texts: list[str], options: list[Any]) -> tuple[Floats, str]:
    keys = [_option_key(id_text(option)) for option in options]
    if len(set(keys)) < max(len(keys), 2):
        raise ValueError(f"options must be two or more different answers, not {options}.")
    half = len(keys) // 2
    levels = [level for level in range(half, -half - 1, -1) if level or len(keys) % 2]
    meanings = dict(zip(keys, levels, strict=True))
    grades = np.array([meanings.get(_option_key(text), np.nan) for text in texts], dtype=float)
    return grades, "one of " + ", ".join(map(id_text, options))


def _header(side: Any) -> Hashable:
    return getattr(side, "name", "")


def _column(values: Any) -> pd.Series:
    if isinstance(values, pd.Series):
        return values
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        return values.iloc[:, 0]
    is_array = hasattr(values, "dtype")
    if np.ndim(values if is_array else np.asarray(values, dtype=object)) != 1:
        raise ValueError("Outcomes and names must each be one column.")
    return pd.Series(values, dtype=None if is_array else object)


def _distinct(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    codes, values = pd.factorize(column)
    return codes, [id_text(value).strip() for value in values.tolist()]


def _look_up(texts: list[str], meanings: dict[str, int]) -> Floats:
    return np.array([meanings.get(_words(text), np.nan) for text in texts], dtype=float)


def _numbers(texts: list[str]) -> Floats:
    plain = pd.Series([text.replace("−", "-") for text in texts], dtype=object)
    numbers = pd.to_numeric(plain, errors="coerce").to_numpy(dtype=float)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _option_key(text: str) -> str:
    return label_key(re.sub(r"^\+?(-?\d+)(\.0*)?$", r"\1", text))


def _words(text: str) -> str:
    """Return text without case or separators, so that "Model_A" is "model a"."""
    key = _option_key(text).replace("½", "1/2")
    return label_key(re.sub(r"(?<=[a-z])-|[_()]", " ", key))
