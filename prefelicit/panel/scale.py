"""The scale that scores are given on: its ends and its step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prefelicit.core.arrays import Floats

# A scale with more marks is treated as continuous.
MAX_MARKS = 21
_FINEST_STEP = 1e-3  # of the scale's length
_ROUNDING = 1e-6  # of a step


@dataclass(frozen=True)
class Scale:
    """Marks from `low` to `high`, `step` apart. The models work in steps above `low`."""

    low: float
    high: float
    step: float

    @property
    def top(self) -> int:
        """The highest mark, in steps."""
        return round((self.high - self.low) / self.step)

    def to_steps(self, scores: Floats) -> Floats:
        return (scores - self.low) / self.step

    def from_steps(self, steps: Floats) -> Floats:
        return self.low + self.step * steps

    def is_mark(self, scores: Floats) -> np.ndarray:
        steps = self.to_steps(scores)
        return np.abs(steps - np.rint(steps)) < 100 * _ROUNDING


def read_scale(stated: Sequence[float]) -> tuple[float, float, float | None]:
    """Return the ends and the step, if any, of a scale given as (low, high[, step])."""
    try:
        low, high, *rest = numbers = [float(number) for number in stated]
    except (TypeError, ValueError):
        numbers = []
    if isinstance(stated, str) or len(numbers) not in (2, 3) or not np.isfinite(numbers).all():
        raise ValueError(f"scale must be (low, high) or (low, high, step), not {stated!r}.")
    if low >= high:
        raise ValueError(f"The scale must run from low to high, not from {low:g} to {high:g}.")
    if rest and not (0 < rest[0] <= high - low and Scale(low, high, rest[0]).is_mark(high)):  # type: ignore[arg-type]
        raise ValueError(f"Steps of {rest[0]:g} do not lead from {low:g} to {high:g}.")
    return low, high, rest[0] if rest else None


def find_scale(scores: Floats, stated: Sequence[float] | None = None) -> Scale:
    """Complete the stated scale, or infer all of it, from the scores.

    >>> find_scale(np.array([1.5, 3.0, 5.0]))
    Scale(low=1.5, high=5.0, step=0.5)
    >>> find_scale(np.array([7.0, 52.0, 96.0]))
    Scale(low=0.0, high=100.0, step=1.0)
    """
    values = np.unique(scores)
    if stated is not None:
        low, high, step = read_scale(stated)
        step = step or _common_step(np.unique([low, high, *values]))
    elif len(values) == 1:
        low, high, step = values[0] - 1, values[0] + 1, 1.0
    else:
        low, high, step = values[0], values[-1], _common_step(values)
        if (high - low) / step > MAX_MARKS - 0.5:
            # On a fine scale the extreme scores are seldom its ends; round numbers usually are.
            unit = 10 ** np.floor(np.log10(high - low))
            low = np.floor(low / unit + _ROUNDING) * unit
            high = np.ceil(high / unit - _ROUNDING) * unit
    step = (high - low) / round((high - low) / max(step, _FINEST_STEP * (high - low)))
    return Scale(float(low), float(high), float(step))


def _common_step(values: Floats) -> float:
    """Return the longest step that reaches every one of the sorted, distinct values."""
    length = values[-1] - values[0]
    shares = (values[:1002] - values[0]) / length
    for n_steps in range(len(values) - 1, round(1 / _FINEST_STEP)):
        if np.abs(shares * n_steps - np.rint(shares * n_steps)).max() < 10 * _ROUNDING:
            step = length / n_steps
            if (values != np.rint(values)).any():
                return step
            # Few whole scores share a large step by chance (1, 3 and 5; or 62 and 85).
            if length <= 10:
                return 1.0
            return float(math.gcd(round(step), 10)) if len(values) <= 3 else step
    return _FINEST_STEP * length
