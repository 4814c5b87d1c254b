"""The outcome column of a file with twin features, whose labels may repeat the twins' marks."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from prefelicit.tables.errors import InputError
from prefelicit.tables.ids import label_key
from prefelicit.tables.outcome_direction import refuse_reversed
from prefelicit.tables.outcomes import ANSWER_WORDS, read_outcomes, result_sign
from prefelicit.tables.twins import Sides
from prefelicit.tables.wording import first_few

_MEANINGS_SHOWN = 7


def read_outcome_column(
    outcomes: pd.Series,
    sides: Sides,
    names: Sequence[pd.Series] = (),
    answers: Sequence[str] = (),
    scale: str = "auto",
) -> np.ndarray:
    """Return signed grades. `names` holds the labels of option a and option b, if there are any."""
    if answers:
        return read_outcomes(outcomes, options=answers)
    labels = list(outcomes.unique())
    words = set(map(label_key, labels))
    if scale == "auto":
        ours = str(outcomes.name).casefold() == "outcome" or not names
        if ours and words <= {*ANSWER_WORDS.values()} and sides.a.strip("_").casefold() != "b":
            return read_outcomes(outcomes, options=ANSWER_WORDS.values())
        if not (names and outcomes.isin(pd.concat(names)).all()):
            outcomes = outcomes.map(_as_sides(labels, sides))
            if result_sign(outcomes.name, outcomes.unique(), sides.a, sides.b) < 0:
                return -read_outcomes(outcomes)
    try:
        return read_outcomes(outcomes, *names, scale=scale)
    except InputError as error:
        raise error.prefixed(f"Column {outcomes.name!r}: ") from None


def check_direction(
    outcomes: pd.Series, grades: np.ndarray, twins: Mapping[str, Sequence[pd.Series]]
) -> None:
    """Refuse outcomes whose 1 was taken for a's win, if the features show that it is b's."""
    if not (outcomes.to_numpy(dtype=object) == np.where(grades > 0, "1", "0")).all():
        return
    differences = {
        name: sides[0].astype(float) - sides[1].astype(float)
        for name, sides in twins.items()
        if len(sides) == 2 and all(side.dtype.kind in "fiub" for side in sides)
    }
    if differences:
        refuse_reversed(pd.DataFrame(differences), grades, outcomes.name)


def describe_outcomes(outcomes: pd.Series, grades: np.ndarray) -> str:
    """Say what each label was taken to mean.

    >>> describe_outcomes(pd.Series(["2", "1"]), np.array([-1, 1]))
    '1 = a won, 2 = b won'
    """
    meanings = pd.DataFrame({"label": outcomes.to_numpy(), "grade": grades}).drop_duplicates()
    if not meanings["label"].is_unique:
        return "the winner's name"
    graded = not np.isin(grades, (-1, 0, 1)).all()
    shown = [
        f"{label} = {'tie' if grade == 0 else 'a won' if grade > 0 else 'b won'}"
        + (f" by {abs(grade):g}" if graded and grade else "")
        for label, grade in meanings.sort_values("grade", ascending=False).itertuples(index=False)
    ]
    return first_few(shown, _MEANINGS_SHOWN)


def _as_sides(labels: list[str], sides: Sides) -> dict[str, str]:
    """Spell labels that repeat the headers' marks, such as choice1 for tt1, as "a" and "b"."""
    usual = Sides(sides.a.strip("_.- ").casefold(), sides.b.strip("_.- ").casefold())
    named, stems = {}, set()
    for label in labels:
        for side, mark in (("a", usual.a), ("b", usual.b)):
            stem = usual.stem(label, mark) if re.search("[A-Za-z]", label) else None
            if stem or label.casefold() == mark:
                named[label] = side
                stems.add((stem or "").casefold())
    others = [label for label in labels if label not in named]
    # Beside other numbers, a 1 is a score or a grade, and not the name of a side.
    if len(stems) != 1 or any(re.search(r"\d", label) for label in others):
        named = {}
    return {label: named.get(label, label) for label in labels}
