"""Each monotonic feature's curve, as steps between knots that may not go the wrong way.

Given the user and the free variables, the utility is

    base + Σ_features curve(x) + joint columns,

where a joint column holds two or more monotonic features. A curve is straight between its knots.
Each step is made at least as steep as a small floor, plus the most that the joint columns can pull
the other way. That makes the promise exact, also for tastes and contexts that no fit has seen.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

import numpy as np

from prefelicit.core.arrays import Floats, Ints

# Logits over a feature's training range. It parts an option from its worse copy, and no more.
LEAST_SLOPE = 0.01

Reason = Literal["stated", "header", "data"]


class Direction(NamedTuple):
    variable: int
    sign: int  # 1 if more is better
    reason: Reason
    knots: Floats  # from 0 to 1


class Segments(NamedTuple):
    """The t intervals between knots, of every feature in turn. Each field has shape (t, 1)."""

    owners: Ints  # positions among the directions
    starts: Floats
    lengths: Floats
    signs: Floats
    below: Floats  # 1 before the middle knot, from which a curve is measured


@dataclass
class Monotone:
    directions: list[Direction]
    least_slope: float = LEAST_SLOPE

    @cached_property
    def variables(self) -> Ints:
        return np.array([each.variable for each in self.directions])

    @cached_property
    def signs(self) -> Floats:
        return np.array([[each.sign] for each in self.directions], float)

    @cached_property
    def middles(self) -> Floats:
        return np.array([[each.knots[len(each.knots) // 2]] for each in self.directions])

    @cached_property
    def segments(self) -> Segments:
        knots = [each.knots for each in self.directions]
        owners = np.repeat(np.arange(len(knots)), [len(each) - 1 for each in knots])
        starts = np.concatenate([each[:-1] for each in knots])[:, None]
        lengths = np.concatenate([np.diff(each) for each in knots])[:, None]
        below = (starts < self.middles[owners]).astype(float)
        return Segments(owners[:, None], starts, lengths, self.signs[owners], below)

    def at_middle(self, options: Floats) -> Floats:
        """Return the options with every monotonic feature at its middle knot."""
        held = options.copy()
        held[self.variables] = self.middles
        return held

    def crossed(self, options: Floats) -> Floats:
        """Return shape (t, n): each segment's signed share between the middle and an option."""
        segments = self.segments
        shares = options[self.variables[segments.owners[:, 0]]] - segments.starts
        shares /= segments.lengths
        shares.clip(0, 1, out=shares)
        shares -= segments.below
        return shares

    def mend_steps(self, steps: Floats, pull: Floats | float) -> Floats:
        segments = self.segments
        floors = pull + self.least_slope * segments.lengths
        return segments.signs * np.maximum(segments.signs * steps, floors)

    def mend_slopes(self, slopes: Floats) -> Floats:
        """As `mend_steps`, for (features, n) slopes where nothing pulls against them."""
        return self.signs * np.maximum(self.signs * slopes, self.least_slope)

    def curves(self, steps: Floats, pull: Floats | float, crossed: Floats) -> Floats:
        """Return shape (features, n): each curve of mended steps, less what covers the pull.

        Each of these keeps the directions, and so does the utility without them.
        """
        return self._members @ ((steps - self.segments.signs * pull) * crossed)

    @cached_property
    def _members(self) -> Floats:
        return 1.0 * (np.arange(len(self.directions))[:, None] == self.segments.owners.T)


class Split(NamedTuple):
    """The utility of n options, taken apart."""

    rest: Floats  # (n,): the base and the joint columns
    steps: Floats  # (t, n)
    pull: Floats | float  # (t, n): the most that joint columns can take from each step


class Splitter(Protocol):
    def split(self, options: Floats, coef: Floats, crossed: Floats) -> tuple[Floats, Split]:
        """Return the lifted options, and their utility under (k, n) coefficients."""

    def limits(self, options: Floats, coef: Floats) -> Floats:
        """Return (t, n, k) A: where A @ w ≥ 0, the steps at these options need no mending.

        That holds for w whose joint coefficients have the signs of `coef`.
        """
