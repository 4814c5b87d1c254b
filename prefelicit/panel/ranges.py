"""The finite sets that the joint MAP searches, from the estimator's arguments."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.panel.jury import Jury
from prefelicit.panel.scale import Scale

MAX_VALUES = 101
_N_CANDIDATES = 12


@dataclass(frozen=True)
class SearchRanges:
    """The values that each unknown may take. All but `experts` are in steps of the scale."""

    authors: Floats
    experts: Floats
    p: Floats
    q: Floats


def read_ranges(
    jury: Jury, scale: Scale, author_levels: Any, expert_levels: Any, p: Any, q: Any
) -> SearchRanges:
    """Check the arguments, and fill in what was left as None.

    The joint maximum is degenerate as a spread tends to 0: every project then copies its author
    or one expert. So by default p is at least half the standard deviation of a project's scores,
    and the best expert's spread at least a third of it.
    """
    if scale.top >= MAX_VALUES:
        raise ValueError(
            f"method='map' takes a scale of at most {MAX_VALUES} marks, and this one has "
            f"{scale.top + 1:,}. Round the scores, or use the default method."
        )
    experts = _between(expert_levels, 1.0, "expert_levels")
    if experts[0] <= 0:
        raise ValueError(f"expert_levels must be positive, not {expert_levels!r}.")
    ends = (scale.low, scale.high) if author_levels is None else author_levels
    authors = scale.to_steps(_between(ends, scale.step, "author_levels"))
    within = jury.rough_spreads()[1]
    least_p, least_q = max(within / 2, 0.5), max(within / 3, 0.3) * experts[-1]
    return SearchRanges(
        authors,
        experts,
        _candidates(p, least_p, max(scale.top, 2 * least_p), scale.step, "p"),
        _candidates(q, least_q, 6 * least_q, scale.step, "q"),
    )


def _between(ends: Any, step: float, name: str) -> Floats:
    values = _numbers(ends)
    if values.shape != (2,) or not 0 <= (values[1] - values[0]) / step < MAX_VALUES:
        raise ValueError(
            f"{name} must be (lowest, highest), with at most {MAX_VALUES} levels, not {ends!r}."
        )
    return np.arange(values[0], values[1] + step * 1e-6, step)


def _candidates(given: Any, least: float, most: float, step: float, name: str) -> Floats:
    if given is None:
        return np.geomspace(least, most, _N_CANDIDATES)
    values = _numbers(given)
    if values.ndim != 1 or not 0 < len(values) <= MAX_VALUES or (values <= 0).any():
        raise ValueError(
            f"{name} must be None, a positive number or a list of up to {MAX_VALUES}, "
            f"not {given!r}."
        )
    return values / step


def _numbers(given: Any) -> Floats:
    """Return `given` as finite numbers, or an empty array if it is anything else."""
    try:
        values = np.atleast_1d(np.asarray(given, float))
    except (TypeError, ValueError):
        return np.empty(0)
    return values if np.isfinite(values).all() else np.empty(0)
