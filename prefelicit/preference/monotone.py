"""Keeping the utility monotone in chosen features: for every user, context and value.

Monotone features never interact with each other, so each has its own curve, given the other
variables and the user. The fit constrains those curves at a sample of options. At prediction each
curve is rebuilt from its steps between fixed knots, and any step the wrong way counts as flat.
That makes the promise exact, also for tastes and contexts that the fit never saw.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.core.pairs import EncodedPairs
from prefelicit.core.threads import row_blocks
from prefelicit.tables.encoding import Variable

_QUANTILE_KNOTS, _EVEN_KNOTS = 25, 9
_CONSTRAINED_PAIRS = 20
_BLOCK_ROWS = 2_048


@dataclass
class Monotone:
    indices: list[int]  # of the variables
    signs: list[int]
    knots: list[Floats]  # from 0 to 1

    @classmethod
    def of(
        cls, signs: Mapping[str, int], variables: list[Variable], data: EncodedPairs, straight: bool
    ) -> "Monotone":
        """`straight` says that the basis is linear, so that two knots are enough."""
        numbers = {
            each.column: index
            for index, each in enumerate(variables)
            if each.levels is None and not each.is_context and not each.marks_gaps
        }
        for name, sign in signs.items():
            if name not in numbers:
                raise ValueError(
                    f"monotonic names {name!r}, which is not a numeric feature that differs "
                    f"between options. Those are: {', '.join(numbers)}."
                )
            if sign not in (-1, 0, 1):
                raise ValueError(
                    f"monotonic[{name!r}] must be 1 (more is better) or -1, not {sign!r}."
                )
        names = [name for name in numbers if signs.get(name)]
        indices = [numbers[name] for name in names]
        knots = [np.array([0.0, 1.0]) if straight else _knots(data, index) for index in indices]
        return cls(indices, [int(signs[name]) for name in names], knots)

    def limits(self, lift: Callable[[Floats], Floats], data: EncodedPairs) -> Floats:
        """Return A such that A @ coef >= 0 makes the curves monotone at a sample of options."""
        sample = data.sample(_CONSTRAINED_PAIRS)
        options = np.hstack([sample.a, sample.b])
        steps = []
        for index, sign, knots in zip(self.indices, self.signs, self.knots, strict=True):
            lifted = lift(_swept(options, index, knots))
            steps.append(
                sign * np.diff(lifted.reshape(len(lifted), -1, len(knots))).reshape(len(lifted), -1)
            )
        rows = np.unique(np.hstack(steps).T.round(12), axis=0)
        return rows[rows.any(axis=1)]

    def utility(
        self, raw: Callable[[Floats, Floats], Floats], options: Floats, tastes: Floats
    ) -> Floats:
        """Return `raw(options, tastes)` with every step the wrong way made flat."""
        blocks = row_blocks(len(tastes), _BLOCK_ROWS)
        # Rounding keeps the last bits of a matrix product from breaking a tie the wrong way.
        return np.concatenate(
            [self._utility(raw, options[:, rows], tastes[rows]) for rows in blocks]
        ).round(10)

    def _utility(
        self, raw: Callable[[Floats, Floats], Floats], options: Floats, tastes: Floats
    ) -> Floats:
        held = options.copy()
        held[self.indices] = [[knots[len(knots) // 2]] for knots in self.knots]
        total = raw(held, tastes)
        for index, sign, inner in zip(self.indices, self.signs, self.knots, strict=True):
            # The utility is straight beyond the range, so one more knot a side gives its slope.
            knots = np.r_[-1, inner, 2]
            values = raw(_swept(held, index, knots), np.repeat(tastes, len(knots), axis=0))
            steps = sign * np.maximum(sign * np.diff(values.reshape(-1, len(knots))), 0)
            low, high = np.r_[-np.inf, np.zeros(len(inner))], np.r_[np.ones(len(inner)), np.inf]
            passed = np.clip((options[index, :, None] - knots[:-1]) / np.diff(knots), low, high)
            total += (steps * (passed - (knots[:-1] < held[index, 0]))).sum(axis=1)
        return total


def _swept(options: Floats, index: int, knots: Floats) -> Floats:
    """Repeat each option with one variable set to each knot in turn."""
    swept = np.repeat(options, len(knots), axis=1)
    swept[index] = np.tile(knots, options.shape[1])
    return swept


def _knots(data: EncodedPairs, index: int) -> Floats:
    values = np.r_[data.a[index], data.b[index]].round(12)
    distinct = np.unique(np.r_[0, values, 1])
    if len(distinct) <= _QUANTILE_KNOTS + _EVEN_KNOTS:
        return distinct
    shares = (np.arange(_QUANTILE_KNOTS) + 0.503) / _QUANTILE_KNOTS
    quantiles = np.quantile(values, shares, weights=np.tile(data.counts, 2), method="inverted_cdf")
    return np.union1d(quantiles, np.linspace(0, 1, _EVEN_KNOTS))
