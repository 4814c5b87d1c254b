"""Which screened candidates enter a draft, and which of its columns leave."""

from collections.abc import Collection
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from prefelicit.bases.adaptive.columns import SHAPE, Atom, Column, describe
from prefelicit.bases.adaptive.draft import Draft
from prefelicit.bases.adaptive.shapes import Shape
from prefelicit.core.arrays import Floats
from prefelicit.core.variances import SpikeAndSlab

T = TypeVar("T")

# Degrees of freedom, from 0 to 1, that a column needs to enter, to stay, and to stand unshrunk.
_ADMIT_FREEDOM, _KEEP_FREEDOM, UNSHRUNK_FREEDOM = 0.05, 0.015, 0.5
# A draft of so few columns, and no tastes, is cheap to refit. It asks only this share of those.
_CHEAP_COLUMNS, _LENIENCY = 150, 0.35
# Values of z² that are significant among so many candidates, whatever the prior expects.
_SIGNIFICANT_COLUMN, SIGNIFICANT_SHAPE = 11.0, 14.0
# A shape is tried if its z² is this share of its rival's, and of the best shape's.
_NEAR_SHARE = 0.3
_RIVALS, _FINALISTS = 40, 3


class Screened(NamedTuple, Generic[T]):
    candidates: list[T]
    information: Floats
    z2: Floats


class Admission(NamedTuple):
    columns: list[Column]
    variances: Floats  # effective, to start from
    gains: Floats  # about how many nats each promises


def choose_columns(draft: Draft, screened: Screened[Column], room: int) -> Admission:
    """Return the columns that the prior expects to matter, and pool the others as rejected."""
    columns, information, z2 = screened
    if not columns:
        return Admission([], np.empty(0), np.empty(0))
    priors = draft.priors(columns)
    expected = SpikeAndSlab.of(information, z2, *draft.tuner.mixture(priors))
    freedom = expected.inclusion * expected.shrinkage
    significant = z2 > max(_SIGNIFICANT_COLUMN, 0.05 * z2.max())
    least = _ADMIT_FREEDOM * _leniency(draft, int((freedom > _LENIENCY * _ADMIT_FREEDOM).sum()))
    priority = np.where(significant, z2, (freedom > least) * freedom * (1 + z2) / 2)
    chosen = np.argsort(-priority)[: min(room, np.count_nonzero(priority))]
    rejected = np.setdiff1d(np.flatnonzero(z2 < _SIGNIFICANT_COLUMN), chosen)
    draft.tuner.count_rejected([priors[k] for k in rejected], information[rejected], z2[rejected])
    gains = (np.maximum(freedom * (z2 - 1), 0) + significant * (z2 - _SIGNIFICANT_COLUMN)) / 2
    variances = np.maximum(expected.variances, significant / information)
    return Admission([columns[k] for k in chosen], variances[chosen], gains[chosen])


def admit_shape(draft: Draft, shapes: Screened[Shape], columns: Screened[Column]) -> float:
    """Refine the best shape of each of a few kinds, and add the winner; return its gain.

    It must gain about as much as its rival, the best plain column in the same variables.
    """
    rivals = [
        (columns.z2[k], set(describe(columns.candidates[k], draft.variables, draft.shapes)[1]))
        for k in np.argsort(-columns.z2)[:_RIVALS]
    ]
    bar = max(SIGNIFICANT_SHAPE, _NEAR_SHARE * shapes.z2.max(initial=0))
    bar = max(bar, _NEAR_SHARE**2 * columns.z2.max(initial=0))
    finalists: dict[tuple[str, bool], tuple[Shape, float]] = {}
    for k in np.argsort(-shapes.z2)[: np.count_nonzero(shapes.z2 > bar)]:
        shape = shapes.candidates[k]
        own = shape.variables(len(draft.variables))
        rival = next((z2 for z2, inputs in rivals if inputs <= own), 0.0)
        if shapes.z2[k] > _NEAR_SHARE * rival:
            finalists.setdefault((shape.kind, len(own) > 1), (shape, rival))
    winner, best = None, 0.0
    for shape, rival in list(finalists.values())[:_FINALISTS]:
        trial, gain = draft.try_shape(shape)
        if (gain := gain - _price(shape)) > max(best, rival / 2 - 4):
            winner, best = trial, gain
    if winner is not None:
        draft.adopt(winner)
    return best


def prune(draft: Draft, permanent: Collection[Column], least_freedom: float | None = None) -> float:
    """Drop idle columns, and the shape that least earns its price; return what that saves."""
    least_freedom = least_freedom or _KEEP_FREEDOM * _leniency(draft)
    mean, covariance = draft.posterior.mean, draft.posterior.covariance
    fitted = draft.columns[: len(mean)]  # those admitted since the last refit are not judged
    idle = (draft.posterior.freedom < least_freedom) & [each not in permanent for each in fitted]
    weakest, saving = np.zeros_like(idle), 0.0
    for number in sorted({column[-1].source for column in fitted if column[-1].kind == SHAPE}):
        uses = np.array([column[-1] == Atom(SHAPE, number) for column in fitted])
        wald = mean[uses] @ np.linalg.solve(covariance[np.ix_(uses, uses)], mean[uses])
        if (shortfall := _price(draft.shapes[number]) - wald / 2) > saving:
            weakest, saving = uses, shortfall
    if saving:
        # Condition on the shape's coefficients being zero, so that the others make up for it.
        shared, coef = covariance[:, weakest], draft.coef[: len(mean)]
        coef -= shared @ np.linalg.solve(shared[weakest], coef[weakest])
    draft.keep(np.r_[~idle & ~weakest, np.ones(len(draft.columns) - len(mean), dtype=bool)])
    return saving


def _leniency(draft: Draft, n_more: int = 0) -> float:
    is_cheap = not draft.is_personal and len(draft.columns) + n_more <= _CHEAP_COLUMNS
    return _LENIENCY if is_cheap else 1.0


def _price(shape: Shape) -> float:
    """Return the nats that a shape must gain to pay for being picked and for its parameters."""
    return 3 + 1.5 * shape.freedom
