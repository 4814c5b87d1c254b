"""The grade of one answer, as a caller gives it."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

MAX_GRADE = 10


def read_grade(grade: Any) -> int | None:
    """Return a signed whole number, or None for a skip."""
    if grade is None or grade is pd.NA:
        return None
    if isinstance(grade, bool | np.bool_):
        return 1 if grade else -1
    if not (isinstance(grade, Real) and abs(float(grade)) <= MAX_GRADE and grade % 1 == 0):
        raise ValueError(
            f"A grade is a whole number from -{MAX_GRADE} to {MAX_GRADE}, where positive prefers "
            f"a and 0 is a tie, or None for a skip; not {grade!r}."
        )
    return int(float(grade))
