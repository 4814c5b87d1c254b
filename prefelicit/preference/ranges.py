"""Extrapolation: beyond the training range, a utility continues along its linear trend."""

from dataclasses import dataclass

import numpy as np

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.pairs import EncodedPairs
from prefelicit.tables.encoding import Variable, indicators

_TREND_LEVELS = 20
_MOST_ROWS = 200_000


@dataclass
class Ranges:
    numbers: Ints  # the variables that are numbers, whose training range is [0, 1]
    trends: Floats  # (outputs, numbers)

    @classmethod
    def fit(cls, variables: list[Variable], data: EncodedPairs, margins: list[Floats]) -> "Ranges":
        """Take each trend from the linear model nearest to each row of some fitted margins."""
        numbers = np.flatnonzero([variable.levels is None for variable in variables])
        rows = slice(None, None, 1 + len(data) // _MOST_ROWS)
        columns = [data.a[numbers, rows] - data.b[numbers, rows]]
        for index, variable in enumerate(variables):
            if variable.shares is not None and not variable.is_context:
                shares = variable.shares[:_TREND_LEVELS]
                a, b = (
                    indicators(side[index, rows], np.arange(len(shares)), shares)
                    for side in (data.a, data.b)
                )
                columns.append(a - b)
        linear = np.concatenate(columns)
        weighted = linear * data.counts[rows]
        targets = np.hstack([weighted @ np.atleast_2d(each).T[rows] for each in margins])
        slopes: np.ndarray = np.linalg.lstsq(weighted @ linear.T, targets, rcond=1e-12)[0]
        return cls(numbers, slopes[: len(numbers)].T)

    def clip(self, options: Floats) -> Floats:
        inside = options.copy()
        inside[self.numbers] = options[self.numbers].clip(0, 1)
        return inside

    def beyond(self, options: Floats, inside: Floats) -> Floats:
        return self.trends @ (options[self.numbers] - inside[self.numbers])
