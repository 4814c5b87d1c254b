"""The pull of a place in a list, which is learned beside the utility and then kept out of it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats
from prefelicit.core.pairs import EncodedPairs
from prefelicit.tables.encoding import UNSEEN, Variable
from prefelicit.tables.errors import InputError

# The first places have an effect each. Later ones share theirs, in ever longer runs.
_SINGLE_PLACES, _GROWTH = 10, 1.25


@dataclass
class Positions:
    starts: Floats  # (runs,) the first position of each run
    effects: Floats  # (runs,) in logits, about 0 on average

    @classmethod
    def among(cls, sides: Floats) -> "Positions":
        """Return runs for the (2, n) positions of a and b, with no effects yet."""
        distinct = np.unique(sides[~np.isnan(sides)])
        if len(distinct) < 2:
            raise ValueError("The position must take at least two values.")
        later = _SINGLE_PLACES * _GROWTH ** np.arange(np.log(len(distinct)) / np.log(_GROWTH))
        places = np.r_[np.arange(_SINGLE_PLACES), later.astype(int)]
        starts = distinct[places[places < len(distinct)]]
        return cls(starts, np.zeros(len(starts)))

    def codes(self, sides: Floats) -> Floats:
        runs = np.searchsorted(self.starts, sides, side="right").clip(min=1) - 1
        return np.where(np.isnan(sides), UNSEEN, runs).astype(float)

    def variable(self, name: str, sides: Floats) -> Variable:
        """Return the category that the fit sees."""
        codes = self.codes(sides)
        counts = np.bincount(codes[codes != UNSEEN].astype(int))
        levels = [f"{start:g}" for start in self.starts]
        return Variable(name, False, levels=levels, shares=counts / counts.sum(), is_position=True)

    def offsets(self, sides: Floats) -> Floats:
        """Return each position's effect. A gap has none."""
        return np.append(self.effects, 0)[self.codes(sides).astype(int)]


def read_positions(columns: list[pd.Series]) -> Floats:
    """Return shape (2, n) from the columns of a and b."""
    sides = np.array(
        [pd.to_numeric(each.astype(object), errors="coerce") for each in columns], float
    )
    for column, numbers in zip(columns, sides, strict=True):
        if (faulty := ~np.isfinite(numbers) & column.notna().to_numpy()).any():
            value = column.iloc[faulty.argmax()]
            message = f"A position is a number, but column {column.name!r} holds {value!r}."
            raise InputError(message, column=column.name)
    return sides


def with_variable(data: EncodedPairs, sides: Floats) -> EncodedPairs:
    """Append one more variable, given its (2, n) values for a and b."""
    return replace(data, a=np.vstack([data.a, sides[0]]), b=np.vstack([data.b, sides[1]]))
